"""Broadcast rings for a damaged fabric, as close as may be to the undamaged fabric's own.

A ring depends on the faults alone, never on the order in which they came. So a restarted
controller, and `cellring ring --fail`, arrive at the very ring that the bridges hold.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache

from controller.rotations import gaps, mend
from topologies import Fabric, InputError, Network, Ring
from topologies.fabric import Adjacency
from topologies.obstacles import obstacle
from topologies.search import OutOfStepsError, search_cycle, with_shortcut, without_shortcut
from topologies.traversal import distances_from

MAX_RING = 20_000_000  # servers: about 1 GB

# Work is counted in servers visited, not in seconds, so that results repeat. Each budget is
# a few hundredths of a second.
SHUFFLE_BUDGET = 4_000
SEARCH_BUDGET = 40_000


@lru_cache(maxsize=4)
def _undamaged_ring(fabric: Fabric) -> Ring:
    fabric.require_at_most(MAX_RING, "a ring")
    return fabric.ring()


def rings(network: Network) -> list[Ring]:
    """A ring for each part of the network that has two servers or more, largest first.

    It is a Hamiltonian cycle if one is found, else a Hamiltonian path, else a short closed walk.
    """
    undamaged = _undamaged_ring(network.fabric)
    if not network.cut:
        return [undamaged]
    return [_repaired(undamaged, network, part) for part in network.parts if len(part) > 1]


def path_between(network: Network, first: int, last: int) -> Ring | None:
    """A Hamiltonian path with the given ends through their part of the network, if one is found."""
    fabric = network.fabric
    if first == last:
        raise InputError(f"a path needs two different ends, not {fabric.name(first)} twice")
    fabric.require_at_most(MAX_RING, "a path")
    constructed = fabric.hamiltonian_path(first, last)
    if constructed and not network.cut:
        return Ring("path", constructed)
    part = next(part for part in network.parts if first in part)
    if last not in part:
        return None
    servers, adjacency = _renumbered(constructed or _undamaged_ring(fabric).order, network, part)
    ends = servers.index(first), servers.index(last)
    adjacency = with_shortcut(adjacency, *ends)
    cycle = _closed(mend(list(range(len(adjacency))), adjacency), adjacency, effort=50)
    if cycle is None:
        return None
    return Ring("path", [servers[index] for index in without_shortcut(cycle, ends[0])])


def _repaired(undamaged: Ring, network: Network, part: Collection[int]) -> Ring:
    tour = [server for server in dict.fromkeys(undamaged.order) if server in part]
    if undamaged.kind == "walk" and all(b in network.adjacency[a] for a, b in undamaged.steps()):
        return undamaged
    mended = mend(tour, network.adjacency)
    if not gaps(mended, network.adjacency):
        return Ring.closing(mended)

    servers, adjacency = _renumbered(mended, network, part)
    identity = list(range(len(servers)))
    if cycle := _closed(identity, adjacency):
        return Ring("cycle", [servers[index] for index in cycle])
    shuffles = _shuffles(tour)
    mended = mend(mended, network.adjacency, allowed_gaps=1, shuffles=shuffles)
    match gaps(mended, network.adjacency):
        case []:
            return Ring.closing(mended)
        case [at]:
            return Ring("path", mended[at:] + mended[:at])
    return Ring("walk", _short_walk(tour, network.adjacency))


def _renumbered(
    order: list[int], network: Network, part: Collection[int]
) -> tuple[list[int], Adjacency]:
    """The part's servers in the given order, and its graph with them numbered so from 0."""
    servers = [server for server in dict.fromkeys(order) if server in part]
    number = {server: index for index, server in enumerate(servers)}
    return servers, [[number[other] for other in network.adjacency[server]] for server in servers]


def _closed(tour: list[int], adjacency: Adjacency, effort: int = 1) -> list[int] | None:
    """Try harder for a cycle than plain mending does, unless there plainly is none."""
    if not gaps(tour, adjacency):
        return tour
    if obstacle(adjacency, str):
        return None
    tour = mend(tour, adjacency, shuffles=effort * _shuffles(tour))
    if not gaps(tour, adjacency):
        return tour
    steps = effort * SEARCH_BUDGET // len(tour)
    with suppress(OutOfStepsError):
        if steps > len(tour):  # fewer could not even lay one cycle
            return search_cycle(adjacency, steps)
    return None


def _shuffles(tour: list[int]) -> int:
    return min(60, 4 + SHUFFLE_BUDGET // len(tour))


def _short_walk(tour: list[int], adjacency: Adjacency) -> list[int]:
    """Shorten the tour's gaps as far as rotations can, then bridge each by a shortest path."""
    hops_from = cache(lambda server: distances_from(server, adjacency))
    tour = _with_leaves_as_side_trips(tour, adjacency)
    tour = mend(tour, adjacency, shuffles=_shuffles(tour), gap_cost=lambda a, b: hops_from(a)[b])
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
    return [
        visited
        for server in mend(core, trimmed, shuffles=_shuffles(tour) if leaves else 0)
        for visited in (server, *(other for other in adjacency[server] if other in leaves))
    ]
