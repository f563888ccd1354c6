"""What a lab is to be, and the error for one that cannot be."""

from dataclasses import dataclass
from os import PathLike

from cellring import units
from cellring.controller.planning.policy import Policy
from cellring.errors import CellringError, InputError, unknown

CONTROLLER = "controller"
"""Its name among the things that can fail."""

FRAMEWORKS = ("os-ken", "ryu")
DATAPATHS = ("user", "kernel")
MIN_BFD, MAX_BFD = 0.01, 60.0
MIN_BANDWIDTH = 0.1
MAX_DELAY = 0.5

_QUANTITIES = {"bfd": units.seconds, "delay": units.seconds, "bandwidth": units.megabits}


class LabError(CellringError):
    """The machine lacks something, or a lab is not in the state that a request needs."""


@dataclass(frozen=True)
class LabOptions:
    """Times and rates may also be given as on the command line, like `"100ms"`."""

    spec: str
    routing: str = "shortest"
    """`shortest`, `native` or `multipath`."""
    broadcast: str = "ring"
    """`ring`, `rings=K`, `hierarchical` or `tree`."""
    protection: bool = True
    """Whether bridges hold detours for when a cable is cut."""
    framework: str = "os-ken"
    """What the controller runs on: `os-ken` or `ryu`."""
    bfd: float | None = None
    """Seconds between BFD packets on every cable; None leaves silent failures unnoticed."""
    datapath: str = "user"
    """`user`, or `kernel` where the machine has Open vSwitch's module."""
    bandwidth: float | None = None
    """Mbit/s on each cable, each way."""
    delay: float | None = None
    """Seconds on each cable, each way."""
    controller: bool = True
    """False leaves the bridges empty."""
    rules: str | None = None
    """A folder of `ovs-ofctl` files to load, in place of any controller."""
    app: str | None = None
    """A Ryu app, by module name or path, to run in place of cellring's."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, PathLike):  # options travel, and are stored, as JSON
                object.__setattr__(self, name, str(value))
            elif isinstance(value, str) and name in _QUANTITIES:
                object.__setattr__(self, name, _QUANTITIES[name](value))
        if self.framework not in FRAMEWORKS:
            raise unknown("framework", self.framework, FRAMEWORKS)
        if self.datapath not in DATAPATHS:
            raise unknown("datapath", self.datapath, DATAPATHS)
        if self.bfd is not None and not MIN_BFD <= self.bfd <= MAX_BFD:
            raise InputError("the BFD interval must be from 10ms to 60s: try 100ms")
        if self.bandwidth is not None and self.bandwidth < MIN_BANDWIDTH:
            raise InputError("the bandwidth must be at least 100kbit")
        if self.delay is not None and not 0 <= self.delay <= MAX_DELAY:
            raise InputError("the delay on a cable must be at most 500ms")
        if self.app and not self.has_controller:
            raise InputError("an app is a controller: leave out --rules and --no-controller")
        if self.app in ("controller", "testbed", "topologies"):
            raise InputError(f"cellring has a package of that name: give the app as {self.app}.py")
        if self.policy != Policy() and not self.is_ours:
            raise InputError("routing, broadcast and protection are for cellring's own controller")

    @property
    def policy(self) -> Policy:
        return Policy(self.routing, self.broadcast, self.protection)

    @property
    def has_controller(self) -> bool:
        return self.controller and not self.rules

    @property
    def is_ours(self) -> bool:
        """Whether cellring's controller decides the rules."""
        return self.has_controller and not self.app
