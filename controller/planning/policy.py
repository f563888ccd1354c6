"""The choices that a user makes about forwarding."""

import re
from dataclasses import dataclass

from cellring.controller.own_routing.function import OwnRouting
from cellring.controller.planning.rings import rings
from cellring.controller.planning.tunnels import MAX_PATHS
from cellring.errors import InputError, unknown
from cellring.options import Option, declare
from cellring.topologies import Fabric, Network

ROUTINGS = ("shortest", "native", "multipath", "ecmp")
BROADCASTS = ("ring", "rings=K", "hierarchical", "tree")
MAX_RINGS = 8
MAX_MULTIPATH = 160  # servers: every path of every pair has rules of its own
MAX_OWN_ROUTING = 512  # servers: the function is called for every pair, after every fault


@dataclass(frozen=True)
class Policy:
    """How cellring's own controller forwards."""

    routing: str = declare(
        "shortest",
        Option("shortest (default), native, multipath, ecmp, or FILE.py:FUNCTION.", "R", ROUTINGS),
    )
    """One of `ROUTINGS`. A function, `FILE.py:NAME` or `MODULE:NAME` becomes an `OwnRouting`."""
    broadcast: str = declare(
        "ring",
        Option(
            "ring (default), rings=K, hierarchical or tree.",
            "B",
            ("ring", "rings=2", "hierarchical", "tree"),
        ),
    )
    protection: bool = declare(True, Option(help_for_no="Install no detours."))
    """Whether bridges hold ways round faults. If not, frames are lost until the repair."""

    def __post_init__(self) -> None:
        if not isinstance(self.protection, bool):
            raise InputError(f"protection must be True or False, not {self.protection!r}")
        if not isinstance(self.routing, str) or ":" in self.routing or self.has_own_routing:
            object.__setattr__(self, "routing", OwnRouting.of(self.routing))
        elif self.routing.endswith(".py"):
            raise InputError(f"name the routing function too, as in {self.routing}:route")
        elif self.routing not in ROUTINGS:
            raise unknown("routing", self.routing, ROUTINGS)
        if self.broadcast.startswith("rings="):
            if not re.fullmatch(f"rings=[1-{MAX_RINGS}]", self.broadcast):
                raise InputError(f"{self.broadcast}: K must be 1 to {MAX_RINGS}, as in rings=2")
        elif self.broadcast not in BROADCASTS:
            raise unknown("broadcast mode", self.broadcast, BROADCASTS)

    @property
    def has_own_routing(self) -> bool:
        return isinstance(self.routing, OwnRouting)

    @property
    def rings(self) -> int:
        """How many rings carry broadcasts: none if trees do."""
        if self.broadcast.startswith("rings="):
            return int(self.broadcast.removeprefix("rings="))
        return 1 if self.broadcast == "ring" else 0

    @property
    def planned_rings(self) -> int:
        """Under tree broadcast, protection still needs one ring, for unicast to ride."""
        return max(1, self.rings) if self.protection else self.rings

    @property
    def paths_per_tunnel(self) -> int:
        return MAX_PATHS if self.protection else 1

    def require_fit(self, fabric: Fabric) -> None:
        """Refuse a mode that does not apply to this fabric."""
        if self.routing == "native" and not fabric.native_routing:
            raise InputError(f"{fabric.spec} has no native routing: use shortest or multipath")
        if self.routing == "multipath":
            fabric.require_at_most(MAX_MULTIPATH, "multipath routing")
        if self.has_own_routing:
            fabric.require_at_most(MAX_OWN_ROUTING, "a routing function")
        if self.rings > 1:
            rings(Network(fabric), 1, self.rings)  # refuses a fabric that has no cycle
        if self.broadcast == "hierarchical" and not fabric.has_hierarchy:
            raise InputError(
                "hierarchical broadcast needs a whole DCell of level 1 or more, "
                f"not {fabric.spec}: use ring or tree"
            )
