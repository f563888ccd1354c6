"""Short closed walks, for graphs with no Hamiltonian cycle."""

from functools import cache

from cellring.topologies.algorithms.hamilton.rotations import mend
from cellring.topologies.algorithms.hamilton.solve import shuffles_for
from cellring.topologies.algorithms.traversal import Adjacency, distances_from


def short_walk(tour: list[int], adjacency: Adjacency) -> list[int]:
    """Shorten the tour's gaps as far as rotations can, then bridge each by a shortest path."""
    hops_from = cache(lambda server: distances_from(server, adjacency))
    tour = _with_leaves_as_side_trips(tour, adjacency)
    shuffles = shuffles_for(len(tour))
    tour = mend(tour, adjacency, shuffles=shuffles, gap_cost=lambda a, b: hops_from(a)[b])
    return walk_through(tour, adjacency)


def walk_through(tour: list[int], adjacency: Adjacency) -> list[int]:
    """The tour as it stands, with each gap bridged by a shortest path."""
    hops_from = cache(lambda server: distances_from(server, adjacency))
    walk = []
    for server, onward in zip(tour, tour[1:] + tour[:1], strict=True):
        walk.append(server)
        while onward not in adjacency[walk[-1]]:
            walk.append(min(adjacency[walk[-1]], key=hops_from(onward).__getitem__))
    return walk


def _with_leaves_as_side_trips(tour: list[int], adjacency: Adjacency) -> list[int]:
    """A server with one neighbour is best visited from there, off a tour of the others."""
    leaves = {server for server in tour if len(adjacency[server]) == 1}
    trimmed = [[other for other in near if other not in leaves] for near in adjacency]
    core = [server for server in tour if server not in leaves]
    shuffles = shuffles_for(len(tour)) if leaves else 0
    core = mend(core, trimmed, shuffles=shuffles)
    visits = []
    for server in core:
        visits.append(server)
        visits += [other for other in adjacency[server] if other in leaves]
    return visits
