"""Quick proofs that a connected graph has no Hamiltonian cycle."""

from collections.abc import Callable

from cellring.topologies.algorithms.hamilton.search import OutOfStepsError, search_cycle
from cellring.topologies.algorithms.traversal import Adjacency, distances_from

MAX_FORCED = 10_000  # nodes: the search's bit masks grow with the square


def obstacle(adjacency: Adjacency, name: Callable[[int], str]) -> str | None:
    """Why there can be no cycle, or None if none of the quick tests shows it."""
    for node, near in enumerate(adjacency):
        if len(near) < 2:
            return f"degree: {name(node)} has fewer than two neighbours"
    sides = unequal_sides(adjacency)
    if sides:
        return f"parity: hops alternate between sides of {sides[0]} and {sides[1]} servers"
    cut_vertex = _cut_vertex(adjacency)
    if cut_vertex is not None:
        return f"cut vertex: {name(cut_vertex)} is the only way between two groups of servers"
    if len(adjacency) <= MAX_FORCED and _forced_edges_clash(adjacency):
        return "forced edges: the hops that servers with two neighbours must use cannot all fit"
    return None


def unequal_sides(adjacency: Adjacency, start: int = 0) -> tuple[int, int] | None:
    """The sizes of the two sides, if the part that holds `start` is bipartite and they differ."""
    depth = distances_from(start, adjacency)
    if any(depth[node] == depth[other] for node in depth for other in adjacency[node]):
        return None
    odd = sum(1 for hops in depth.values() if hops % 2 == 1)
    even = len(depth) - odd
    return None if even == odd else (even, odd)


def _cut_vertex(adjacency: Adjacency) -> int | None:
    """Tarjan's low-point search. NetworkX has one, but loading it would delay a repair."""
    entered = {0: 0}
    low = {0: 0}
    stack = [(0, iter(adjacency[0]))]
    while stack:
        node, unexplored = stack[-1]
        for other in unexplored:
            if other not in entered:
                entered[other] = low[other] = len(entered)
                stack.append((other, iter(adjacency[other])))
                break
            low[node] = min(low[node], entered[other])
        else:
            stack.pop()
            parent = stack[-1][0]
            if parent == 0:  # the root is a cut vertex if its first child did not reach everything
                return 0 if len(entered) < len(adjacency) else None
            if low[node] >= entered[parent]:
                return parent
            low[parent] = min(low[parent], low[node])
    return None


def _forced_edges_clash(adjacency: Adjacency) -> bool:
    try:
        return search_cycle(adjacency, steps=0) is None
    except OutOfStepsError:
        return False
