"""Protected hops: for each pair of neighbouring servers, paths that share no cable."""

from collections import defaultdict
from itertools import pairwise

from cellring.topologies import Cable, Fabric, Network
from cellring.topologies.algorithms.disjoint import cable_disjoint
from cellring.topologies.model.fabric import cable_between

Hop = tuple[int, int]
"""Two neighbouring servers, lower first."""

HopPaths = list[list[int]]
"""Node paths from a hop's lower server to its higher: the hop itself, then detours by length."""

# Each detour that fails at its first port nests three levels deeper, and Open vSwitch stops at 64.
MAX_PATHS = 16


def hops_of(fabric: Fabric) -> list[Hop]:
    return [(a, b) for a, near in enumerate(fabric.adjacency) for b in near if a < b]


def paths_of(network: Network, hop: Hop, limit: int = MAX_PATHS) -> HopPaths:
    """The hop and as many detours as the network allows; nothing if the hop itself is gone.

    Any cut between the two servers crosses the hop exactly once, so setting it aside first
    still leaves room for the largest possible number of detours.
    """
    if hop[1] not in network.adjacency[hop[0]]:
        return []
    direct = network.links(*hop)
    attached = network.cabling.__getitem__
    return [direct, *cable_disjoint(attached, *hop, avoiding=direct, limit=limit - 1)]


class Protection:
    """The paths of every hop in the undamaged fabric, and how faults change them."""

    def __init__(self, fabric: Fabric, limit: int = MAX_PATHS) -> None:
        network = Network(fabric)
        self._limit = limit
        self.undamaged = {hop: paths_of(network, hop, limit) for hop in hops_of(fabric)}
        self._hops_using: dict[Cable, list[Hop]] = defaultdict(list)
        for hop, paths in self.undamaged.items():
            for path in paths:
                for a, b in pairwise(path):
                    self._hops_using[cable_between(a, b)].append(hop)

    def changes(self, network: Network) -> dict[Hop, HopPaths]:
        """New paths for the hops that lost one. The rest cannot do better than they have."""
        touched = {hop for cable in network.cut for hop in self._hops_using.get(cable, ())}
        return {hop: paths_of(network, hop, self._limit) for hop in touched}
