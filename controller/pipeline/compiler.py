"""Puts the layers together."""

from dataclasses import dataclass
from hashlib import blake2b

from controller.pipeline import ports
from controller.pipeline.broadcast import BroadcastCompiler
from controller.pipeline.hops import HopCompiler
from controller.pipeline.layout import Tag
from controller.pipeline.prefixes import Prefixes
from controller.pipeline.unicast import UnicastCompiler
from controller.protection import Protection
from controller.rings import rings
from controller.routing import next_hops
from controller.rules import Rules
from topologies import Cable, Fabric, Network, Ring


@dataclass(frozen=True)
class Plan:
    """How the fabric should forward, given its faults."""

    network: Network
    fingerprint: int
    rings: list[Ring]
    rules: list[Rules]
    """By node, less the few flows that name a version (see `controller.versions`)."""


class Compiler:
    """A plan depends on the cut cables alone; the compiler only keeps what they never change."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self.tag = tag = Tag.of(fabric)
        servers, switches = fabric.nodes[: fabric.servers], fabric.nodes[fabric.servers :]
        self._fixed = [ports.server_rules(fabric, tag, server) for server in servers]
        self._switches = [ports.switch_rules(fabric, tag, switch) for switch in switches]
        self._hops = HopCompiler(fabric, tag, Protection(fabric))
        self._unicast = UnicastCompiler(Prefixes(fabric), tag)
        self._broadcast = BroadcastCompiler(fabric, tag)

    def compile(self, cut: frozenset[Cable] = frozenset()) -> Plan:
        network = Network(self.fabric, cut)
        hops = self._hops.compile(network)
        unicast = self._unicast.compile(next_hops(network), hops)
        plan_rings = rings(network)
        broadcast = self._broadcast.compile(network, plan_rings, hops)
        servers = [
            Rules({**routes, **fixed.flows, **paths, **relays}, fixed.groups)
            for fixed, paths, routes, relays in zip(
                self._fixed, hops.flows, unicast, broadcast, strict=True
            )
        ]
        return Plan(network, self.fingerprint(cut), plan_rings, servers + self._switches)

    def fingerprint(self, cut: frozenset[Cable]) -> int:
        """Names a plan in 64 bits, so that bridges can tell a new controller which they hold."""
        digest = blake2b(repr((self.fabric.spec, sorted(cut))).encode(), digest_size=8)
        return int.from_bytes(digest.digest(), "big")
