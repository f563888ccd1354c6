"""Tables of the next router from each router (row) towards each other (column).

Each column is a tree, so one table can route unicast to that server, or read backwards carry
its broadcasts. The diagonal, and pairs with no way between them, hold NO_ROUTE.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cellring.controller.planning.single_route import TIE_BREAK_BITS, lightest_hops, tie_break
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.distances import (
    Matrix,
    Rows,
    distance_matrix,
    neighbour_columns,
)

NO_ROUTE = -1

_Option = tuple[Rows, Matrix, Matrix]
"""Some of the pairs, a neighbour for each, and that neighbour's distance in turn."""


def shortest_hops(network: Network) -> Matrix:
    return ShortestHops(network).table


class ShortestHops:
    """A network's `table` of shortest hops, from which that for more faults follows quickly."""

    def __init__(self, network: Network) -> None:
        self._network = network
        if network.fabric.is_weighted:
            self.table = _lightest_table(network)
            return
        self._routers = routers = np.arange(network.fabric.routers, dtype=np.int32)
        self._distance = distance = _distances(network)
        columns = neighbour_columns(network.adjacency)
        options = ((rows, onward[:, None], distance[onward]) for rows, onward in columns)
        self.table = _nearest(routers[:, None], routers, distance, options)

    def after(self, damaged: Network) -> Matrix:
        """Faults only lengthen routes, so a hop stays the best if it is as near as it was."""
        if damaged == self._network:
            return self.table
        if damaged.fabric.is_weighted:
            return _lightest_table(damaged)
        distance = _distances(damaged)
        stale = distance != self._distance
        stale |= stale[self.table, self._routers]
        for router, neighbours in enumerate(damaged.adjacency):
            if neighbours is not self._network.adjacency[router]:
                stale[router] |= ~np.isin(self.table[router], neighbours)
        routers, targets = np.divmod(np.flatnonzero(stale).astype(np.int32), len(stale))
        options = _options(damaged, routers, targets, distance)
        table = self.table.copy()
        table[routers, targets] = _nearest(routers, targets, distance[routers, targets], options)
        return table


def _distances(network: Network) -> Matrix:
    routers = network.fabric.routers
    return distance_matrix(network.cabling, range(routers), routers)


def _options(
    network: Network, routers: Matrix, targets: Matrix, distance: Matrix
) -> Iterator[_Option]:
    """Each pair's first neighbour, then its second, and so on while it has any."""
    rows = np.arange(len(routers))
    for nodes, neighbours in neighbour_columns(network.adjacency):
        neighbour_of = np.full(len(distance), NO_ROUTE, dtype=np.int32)
        neighbour_of[nodes] = neighbours
        rows = rows[neighbour_of[routers[rows]] != NO_ROUTE]
        onward = neighbour_of[routers[rows]]
        yield rows, onward, distance[onward, targets[rows]]


def _nearest(
    routers: Matrix, targets: Matrix, distance: Matrix, options: Iterable[_Option]
) -> Matrix:
    """For each pair, the best of the options. The pairs form a list, or a column by a row."""
    # A cost has the distance in its high bits, and the tie-break in its low ones.
    best = distance << TIE_BREAK_BITS  # only a closer neighbour can beat this
    hops = np.full_like(distance, NO_ROUTE)
    for rows, neighbour, its_distance in options:
        towards = targets[rows] if distance.ndim == 1 else targets
        cost = its_distance << TIE_BREAK_BITS | tie_break(routers[rows], neighbour, towards)
        hops[rows] = np.where(cost < best[rows], neighbour, hops[rows])
        best[rows] = np.minimum(best[rows], cost)
    return hops


def _lightest_table(network: Network) -> Matrix:
    size = network.fabric.routers
    table = np.full((size, size), NO_ROUTE, dtype=np.int32)
    for target in range(size):
        hops = lightest_hops(network, target)
        table[list(hops), target] = list(hops.values())
    return table


def family_hops(fabric: Fabric, hop: Callable[[int, int], int | None]) -> Matrix:
    """The table of one of the family's own functions, such as `native_hop`."""
    table = np.full((fabric.routers, fabric.routers), NO_ROUTE, dtype=np.int32)
    for server in range(fabric.routers):
        row = [NO_ROUTE] * fabric.routers
        for targets in fabric.treated_alike(server):
            if server in targets:
                continue
            onward = hop(server, targets.start)
            if onward is not None:
                row[targets.start : targets.stop] = [onward] * len(targets)
        table[server] = row
    return table


def where_intact(network: Network, preferred: Matrix, shortest: Matrix) -> Matrix:
    """`preferred` wherever it still leads all the way, and `shortest` elsewhere.

    A shortest hop always gets nearer, and a preferred route never leaves its tree, so the
    mixture has no loops.
    """
    usable = preferred.copy()
    for server, neighbours in enumerate(network.adjacency):
        # A server that no fault touches shares its list of neighbours with the fabric.
        if neighbours is not network.fabric.adjacency[server]:
            usable[server, ~np.isin(usable[server], neighbours)] = NO_ROUTE
    return np.where(route_lengths(usable) > 0, preferred, shortest)


def on_servers_routes(table: Matrix, servers: int) -> Matrix:
    """The table, less the entries that no route from one of the first `servers` rows uses."""
    used = np.full_like(table, NO_ROUTE)
    used[:servers] = table[:servers]
    rows, targets = np.nonzero(used != NO_ROUTE)
    while len(rows):
        onward = table[rows, targets].astype(np.intp)
        is_new = used[onward, targets] != table[onward, targets]
        rows, targets = onward[is_new], targets[is_new]
        used[rows, targets] = table[rows, targets]
    return used


def route_lengths(table: Matrix) -> Matrix:
    """Hops along the table for each pair, or -1 where it does not lead there."""
    size = len(table)
    targets = np.arange(size, dtype=np.int32)
    # Pointer jumping: each cell holds the flat index of a later cell on its route, and the jumps
    # double in length each round. A route that has ended jumps on the spot.
    ended = table == NO_ROUTE
    jump = np.where(ended, targets[:, None], table) * size + targets
    hops = (~ended).astype(np.int32)
    further = jump.take(jump)
    while not np.array_equal(further, jump):
        hops += hops.take(jump)
        jump, further = further, further.take(further)
    diagonal = targets * size + targets
    return np.where(jump == diagonal, hops, -1).astype(np.int32)
