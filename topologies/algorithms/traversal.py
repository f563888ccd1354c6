"""Breadth-first searches that start from one or two nodes."""

from collections.abc import Callable, Sequence

from cellring.errors import InputError

Adjacency = Sequence[Sequence[int]]
"""For each node, the nodes next to it."""

Neighbours = Callable[[int], Sequence[int]]
"""The same, worked out on demand."""

MAX_SEARCHED = 2_000_000  # nodes: about ten seconds and 300 MB


def check_size(searched: int) -> None:
    if searched > MAX_SEARCHED:
        raise InputError(f"a search for paths passed {MAX_SEARCHED:,} nodes: choose a smaller size")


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


def corridor(source: int, target: int, neighbours: Neighbours) -> dict[int, int]:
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
            check_size(len(near) + len(far))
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
