"""Routes on which a router shares the flows for one destination over several next hops."""

import numpy as np

from cellring.topologies import Network
from cellring.topologies.algorithms.distances import Matrix, distance_matrix
from cellring.topologies.algorithms.weighted import cheapest_steps

Hops = tuple[int, ...]


class HopSets:
    """The next hops from each router to each server. They start empty, which means no route."""

    def __init__(self, routers: int, servers: int) -> None:
        self.table: Matrix = np.zeros((routers, servers), dtype=np.int32)
        """Equal sets have equal numbers, so that a row can be shrunk into prefixes."""
        self._sets: list[Hops] = [()]
        self._numbers: dict[Hops, int] = {(): 0}

    def number(self, hops: Hops) -> int:
        """What stands for these hops in `table`."""
        if hops not in self._numbers:
            self._numbers[hops] = len(self._sets)
            self._sets.append(hops)
        return self._numbers[hops]

    def towards(self, router: int, target: int) -> Hops:
        return self._sets[self.table.item(router, target)]


def equal_cost_hops(network: Network) -> HopSets:
    """Every next hop that is on a shortest route, or where cables have weights, a lightest one.

    >>> from cellring.topologies import parse_spec
    >>> equal_cost_hops(Network(parse_spec("hypercube,3"))).towards(0b000, 0b101)
    (1, 4)
    """
    fabric = network.fabric
    hop_sets = HopSets(fabric.routers, fabric.servers)
    if fabric.is_weighted:
        for target in range(fabric.servers):
            for router, steps in cheapest_steps(target, network.hop_costs).items():
                hop_sets.table[router, target] = hop_sets.number(tuple(sorted(steps)))
        return hop_sets

    distance = distance_matrix(network.cabling, range(fabric.servers), fabric.routers)
    for router, adjacent in enumerate(network.adjacency):
        if adjacent:
            neighbours = np.sort(adjacent)
            is_closer = distance[neighbours] < distance[router]
            patterns, pattern_of = np.unique(is_closer.T, axis=0, return_inverse=True)
            numbers = [hop_sets.number(tuple(neighbours[each].tolist())) for each in patterns]
            hop_sets.table[router] = np.take(numbers, pattern_of.ravel())
    return hop_sets
