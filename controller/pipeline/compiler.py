"""Puts the layers together: the fixed flows, tunnels, unicast, diversions and broadcast."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from cellring.controller.own_routing.function import OwnRouting
from cellring.controller.pipeline import ports
from cellring.controller.pipeline.broadcast import BroadcastCompiler
from cellring.controller.pipeline.diversions import DiversionCompiler
from cellring.controller.pipeline.layout import Tag
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.controller.pipeline.size import require_few_enough_rules
from cellring.controller.pipeline.tunnels import TunnelCompiler
from cellring.controller.pipeline.unicast import UnicastCompiler
from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.protection import Protection
from cellring.rules.values import Flows, Rules
from cellring.topologies import Cable, Fabric, Network, Ring


@dataclass(frozen=True)
class Plan:
    """How the fabric should forward, given its faults."""

    network: Network
    fingerprint: int
    rings: list[Ring]
    """One for each part of the network; none if broadcasts follow trees."""
    rules: list[Rules]
    """By node, less the few flows that name a version (see `versions`)."""
    other_rings: Sequence[Ring] = ()
    """Under `rings=K`, each part's rings after its first."""


class Compiler:
    """A plan depends on the cut cables alone; what the compiler keeps only saves it work."""

    def __init__(self, fabric: Fabric, policy: Policy = Policy()) -> None:  # noqa: B008
        require_few_enough_rules(fabric, policy)
        self.fabric, self._policy = fabric, policy
        self.tag = tag = Tag.of(fabric, max(1, policy.rings))
        self._router = Router(fabric, policy)
        routers, switches = range(fabric.routers), fabric.nodes[fabric.routers :]
        self._fixed = [ports.router_rules(fabric, tag, router) for router in routers]
        self._switches = [ports.switch_rules(fabric, tag, switch) for switch in switches]
        self._protection = Protection(fabric, policy)
        undamaged = self._protection.undamaged
        self._tunnels = TunnelCompiler(fabric, tag, undamaged.tunnels)
        hop_numbers = self._tunnels.hop_numbers
        self._diversions = DiversionCompiler(tag, hop_numbers, undamaged.bypasses)
        prefixes = Prefixes(fabric)
        self._unicast = UnicastCompiler(prefixes, tag, hop_numbers)
        self._broadcast = BroadcastCompiler(prefixes, tag)
        self.covering_matches = [
            *self._fixed[0].flows,
            *self._tunnels.covering_matches,
            *self._unicast.blocks,
            *self._diversions.covering_matches,
            *self._broadcast.covering_matches,
        ]
        """An example of each table, priority and mask that can lie beneath a narrower flow.

        Updates rely on this: the flows of lower priority than one that depends on the faults
        either match all of its frames, or none of them.
        """
        self._last_merged: dict[int, tuple[tuple[Flows, ...], Rules]] = {}
        self._identity = blake2b(repr((fabric.cables, policy)).encode(), digest_size=8)

    def compile(self, cut: frozenset[Cable] = frozenset()) -> Plan:
        network = Network(self.fabric, cut)
        routes, safeguards = self._router.routes(network), self._protection.of(network)
        tunnels = self._tunnels.compile(safeguards.tunnels)
        safety_net = safeguards.legs[0] if self._policy.protection else {}
        layers = [
            self._unicast.compile(routes, tunnels),
            tunnels.flows,
            self._diversions.along_bypasses(safeguards.bypasses),
            self._diversions.along_ring(safety_net, tunnels),
            self._broadcast.drop_from_isolated(network),
        ]
        if routes.hears_from is None:
            for lane in range(len(safeguards.legs)):
                layers.append(self._broadcast.along_rings(lane, safeguards.legs, tunnels))
        else:
            layers.append(self._broadcast.down_trees(network, routes.hears_from, tunnels))
        servers = [self._merged(*each) for each in enumerate(zip(*layers, strict=True))]
        first_rings = safeguards.rings if self._policy.rings else []
        rules = servers + self._switches
        return Plan(network, self.fingerprint(cut), first_rings, rules, safeguards.other_rings)

    @cached_property
    def undamaged(self) -> Plan | None:
        """The plan for no faults, unless that would mean running a user's routing function."""
        return None if isinstance(self._policy.routing, OwnRouting) else self.compile()

    def fingerprint(self, cut: frozenset[Cable]) -> int:
        """Names a plan in 64 bits, so that bridges can tell a new controller which they hold."""
        digest = self._identity.copy()
        digest.update(repr(sorted(cut)).encode())
        return int.from_bytes(digest.digest(), "big")

    def _merged(self, server: int, layers: tuple[Flows, ...]) -> Rules:
        """If nothing has changed, it is the last plan's object, which is quick to compare."""
        last_layers, rules = self._last_merged.get(server, ((), self._fixed[server]))
        if layers != last_layers:
            flows = layers[0] | self._fixed[server].flows
            for layer in layers[1:]:
                flows |= layer
            rules = Rules(flows, self._fixed[server].groups)
            self._last_merged[server] = layers, rules
        return rules
