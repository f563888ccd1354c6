"""Breadth-first searches that start from one or two nodes."""

from collections.abc import Callable, Sequence

from topologies.errors import InputError
from topologies.fabric import Adjacency

MAX_SEARCHED = 2_000_000  # nodes: about ten seconds and 300 MB


def distances_from(source: int, adjacency: Adjacency) -> dict[int, int]:
    """Hops from `source` to every node that it can reach."""
    distance = {source: 0}
    queue = [source]
    for node in queue:
        onward = distance[node] + 1
        for neighbour in adjacency[node]:
            if neighbour not in distance:
                distance[neighbour] = onward
                queue.append(neighbour)
    return distance


def corridor(
    source: int, target: int, neighbours: Callable[[int], Sequence[int]]
) -> dict[int, int]:
    """Hops to `target` from at least every node on a shortest path from `source`.

    Empty if there is no path. The search grows from both ends, so it touches little of a huge
    fabric.
    """
    from_source, to_target = {source: 0}, {target: 0}
    fronts = [[source], [target]]
    meeting = from_source.keys() & to_target.keys()
    while not meeting:
        side = len(fronts[1]) < len(fronts[0])
        near, far = (to_target, from_source) if side else (from_source, to_target)
        front, fronts[side] = fronts[side], []
        for node in front:
            for neighbour in neighbours(node):
                if neighbour not in near:
                    near[neighbour] = near[node] + 1
                    fronts[side].append(neighbour)
            if len(near) + len(far) > MAX_SEARCHED:
                raise InputError(
                    f"the search for a shortest path passed {MAX_SEARCHED:,} servers: "
                    "choose a smaller size"
                )
        if not fronts[side]:
            return {}
        meeting = {node for node in fronts[side] if node in far}

    queue = list(meeting)
    for node in queue:
        for earlier in neighbours(node):
            if earlier not in to_target and from_source.get(earlier) == from_source[node] - 1:
                to_target[earlier] = to_target[node] + 1
                queue.append(earlier)
    return to_target
