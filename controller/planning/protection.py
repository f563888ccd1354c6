"""Everything that lets the bridges survive faults by themselves: tunnels, skips and bypasses."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

from cellring.controller.planning.bypasses import Bypass, bypass_of
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.controller.planning.skips import Legs, are_plain, legs_along
from cellring.controller.planning.tunnels import PathFinder, Tunnel
from cellring.topologies import Cable, Fabric, Network, Ring
from cellring.topologies.algorithms.failover import Paths
from cellring.topologies.model.fabric import cable_between

_undamaged_paths: WeakKeyDictionary[Fabric, dict[int, dict[Tunnel, Paths]]] = WeakKeyDictionary()
"""By the most paths that a tunnel may have. A fabric's policies share them while it lasts."""


@dataclass(frozen=True)
class Safeguards:
    """The protection of one network."""

    tunnels: dict[Tunnel, Paths]
    """Every hop, and then the other tunnels that legs need."""
    rings: list[Ring]
    """The first ring of each part. It is there under tree broadcast too, for unicast to ride."""
    other_rings: list[Ring]
    """Under `rings=K`, the second ring of each part, then the third, and so on."""
    legs: list[Legs]
    """For the first rings, then the second, and so on."""
    bypasses: dict[int, Bypass]
    """By the server that they go round."""


class Protection:
    """Plans for the undamaged fabric once. Faults then cost only the paths that they touch.

    What a fault does not touch stays the very same object, so the compiler can keep its flows.
    """

    def __init__(self, fabric: Fabric, policy: Policy = Policy()) -> None:  # noqa: B008
        self._limit, self._ring_count = policy.paths_per_tunnel, policy.planned_rings
        self._hops = [
            Tunnel.between(server, other)
            for server, neighbours in enumerate(fabric.adjacency)
            for other in neighbours
            if server < other
        ]
        network = Network(fabric)
        bypassed = range(fabric.routers if policy.protection else 0)
        bypasses = {server: bypass_of(network, server) for server in bypassed}
        found_before = _undamaged_paths.setdefault(fabric, {}).setdefault(self._limit, {})
        finder = PathFinder(network, self._limit, found_before)
        self.undamaged = self._safeguards(finder, bypasses, [{}] * self._ring_count)
        found_before.update(self.undamaged.tunnels)
        self._plain_legs = [
            {server: legs for server, legs in legs_of.items() if are_plain(legs, finder)}
            for legs_of in self.undamaged.legs
        ]

        self._tunnels_over: dict[Cable, list[Tunnel]] = defaultdict(list)
        for tunnel, paths in self.undamaged.tunnels.items():
            for path in paths:
                for a, b in pairwise(path):
                    self._tunnels_over[cable_between(a, b)].append(tunnel)
        self._bypasses_over: dict[Cable, list[int]] = defaultdict(list)
        for server, bypass in bypasses.items():
            for walk in bypass:
                steps = pairwise(walk + walk[:1]) if len(walk) > 1 else ()
                for cable in network.cables_along(steps):
                    self._bypasses_over[cable].append(server)

    def of(self, network: Network) -> Safeguards:
        """The safeguards for the fabric with these faults."""
        if not network.cut:
            return self.undamaged
        intact, bypasses = dict(self.undamaged.tunnels), dict(self.undamaged.bypasses)
        plain_legs = [legs_of.copy() for legs_of in self._plain_legs]
        for tunnel in {each for cable in network.cut for each in self._tunnels_over.get(cable, ())}:
            del intact[tunnel]
            for legs_of in plain_legs:
                legs_of.pop(tunnel.lower, None)
                legs_of.pop(tunnel.higher, None)
        broken = {server for cable in network.cut for server in self._bypasses_over.get(cable, ())}
        for server in broken:
            bypasses[server] = bypass_of(network, server)
        return self._safeguards(PathFinder(network, self._limit, intact), bypasses, plain_legs)

    def _safeguards(
        self, finder: PathFinder, bypasses: dict[int, Bypass], known: list[Legs]
    ) -> Safeguards:
        network = finder.network
        adjacency = network.adjacency
        tunnels = {
            hop: finder.paths(hop) for hop in self._hops if hop.higher in adjacency[hop.lower]
        }
        ring_sets = [rings(network, number, self._ring_count) for number in range(self._ring_count)]
        all_legs = []
        for ring_set, known_legs in zip(ring_sets, known, strict=True):
            legs_of: Legs = {}
            for ring in ring_set:
                legs_of |= legs_along(ring, finder, known_legs)
            for legs in legs_of.values():
                for leg in legs:
                    tunnels[leg.tunnel] = finder.paths(leg.tunnel)
            all_legs.append(legs_of)
        first_rings = ring_sets[0] if ring_sets else []
        other_rings = [ring for ring_set in ring_sets[1:] for ring in ring_set]
        return Safeguards(tunnels, first_rings, other_rings, all_legs, bypasses)
