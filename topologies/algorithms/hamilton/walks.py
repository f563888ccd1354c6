"""Short closed walks, for graphs with no Hamiltonian cycle."""

import math
from functools import cache, partial

from cellring.topologies.algorithms.hamilton.obstacles import unequal_sides
from cellring.topologies.algorithms.hamilton.rotations import GapCost, mend
from cellring.topologies.algorithms.hamilton.solve import shuffles_for
from cellring.topologies.algorithms.traversal import Adjacency, distances_from

TABULATED = range(150, 5_000)  # nodes: fewer are not worth loading NumPy, and more need much memory


def short_walk(tour: list[int], adjacency: Adjacency, patience: float = math.inf) -> list[int]:
    """Shorten the tour's gaps as far as rotations can, then bridge each by a shortest path."""
    distance = _distances_in(adjacency)
    tour = mend(
        _with_leaves_as_side_trips(tour, adjacency, patience),
        adjacency,
        shuffles=shuffles_for(len(tour)),
        gap_cost=distance,
        least_cost=_least_walk(tour, adjacency),
        patience=patience,
    )
    return _bridged(tour, adjacency, distance)


def walk_through(tour: list[int], adjacency: Adjacency) -> list[int]:
    """The tour as it stands, with each gap bridged by a shortest path."""
    return _bridged(tour, adjacency, _distances_in(adjacency))


def _bridged(tour: list[int], adjacency: Adjacency, distance: GapCost) -> list[int]:
    walk = []
    for server, onward in zip(tour, tour[1:] + tour[:1], strict=True):
        walk.append(server)
        while distance(onward, walk[-1]) > 1:
            walk.append(min(adjacency[walk[-1]], key=partial(distance, onward)))
    return walk


def _distances_in(adjacency: Adjacency) -> GapCost:
    if len(adjacency) in TABULATED:
        from cellring.topologies.algorithms.distances import distance_matrix

        return distance_matrix(adjacency, range(len(adjacency))).item
    hops_from = cache(lambda server: distances_from(server, adjacency))
    return lambda server, other: hops_from(server)[other]


def _with_leaves_as_side_trips(tour: list[int], adjacency: Adjacency, patience: float) -> list[int]:
    """A server with one neighbour is best visited from there, off a tour of the others."""
    leaves = {server for server in tour if len(adjacency[server]) == 1}
    trimmed = [[other for other in near if other not in leaves] for near in adjacency]
    core = [server for server in tour if server not in leaves]
    shuffles = shuffles_for(len(tour)) if leaves else 0
    least_cost = _least_tour(core, trimmed)
    core = mend(core, trimmed, shuffles=shuffles, least_cost=least_cost, patience=patience)
    visits = []
    for server in core:
        visits.append(server)
        visits += [other for other in adjacency[server] if other in leaves]
    return visits


def _least_walk(servers: list[int], adjacency: Adjacency) -> int:
    """No closed walk has fewer hops. It must go out and back along every branch of a tree."""
    remaining = [set(near) for near in adjacency]
    branches = [server for server in servers if len(remaining[server]) == 1]
    for leaf in branches:
        if remaining[leaf]:
            stem = remaining[leaf].pop()
            remaining[stem].remove(leaf)
            if len(remaining[stem]) == 1:
                branches.append(stem)
    core = [server for server in servers if remaining[server]]
    if not core:
        return 2 * (len(servers) - 1)
    return 2 * len(branches) + _least_tour(core, [list(near) for near in remaining])


def _least_tour(servers: list[int], adjacency: Adjacency) -> int:
    """No tour costs less, if gaps cost 2 or more. Hops may have to alternate between two sides."""
    sides = unequal_sides(adjacency, servers[0]) if servers else None
    return 2 * max(sides) if sides else len(servers)
