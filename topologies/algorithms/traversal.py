"""Breadth-first searches that start from one or two nodes."""

from collections.abc import Callable, Collection, Sequence

from cellring.errors import InputError

Adjacency = Sequence[Sequence[int]]
"""For each node, the nodes next to it."""

Neighbours = Callable[[int], Sequence[int]]
"""The same, worked out on demand."""

MAX_SEARCHED = 2_000_000  # nodes: about ten seconds and 300 MB


def check_size(searched: int) -> None:
    if searched > MAX_SEARCHED:
        raise InputError(f"a search for paths passed {MAX_SEARCHED:,} nodes: choose a smaller size")


def without(neighbours: Neighbours, removed: Collection[int]) -> Neighbours:
    """The same graph, less some nodes. It costs little beyond the nodes that are looked at."""
    touched: set[int] = set()
    for gone in removed:
        touched.update(neighbours(gone))
    if not touched:
        return neighbours
    changed: dict[int, list[int]] = {}

    def remaining(node: int) -> Sequence[int]:
        if node not in touched:
            return neighbours(node)
        if node not in changed:
            changed[node] = [other for other in neighbours(node) if other not in removed]
        return changed[node]

    return remaining


def reachable(source: int, neighbours: Neighbours) -> set[int]:
    """The nodes that have a path from `source`, itself included."""
    reached = {source: 0}
    frontier = [source]
    while frontier:
        frontier = _expand(frontier, reached, neighbours, searched_elsewhere=0)
    return set(reached)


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


def distances_between(source: int, target: int, neighbours: Neighbours) -> dict[int, int]:
    """Hops to `target` from every node on a shortest path from `source`, and from some others.

    Empty if there is no path. The search grows from both ends, so it touches little of a huge
    fabric.
    """
    from_source, to_target = {source: 0}, {target: 0}
    source_frontier, target_frontier = [source], [target]
    meeting = from_source.keys() & to_target.keys()
    while not meeting:
        if len(target_frontier) < len(source_frontier):
            target_frontier = _expand(target_frontier, to_target, neighbours, len(from_source))
            meeting = {node for node in target_frontier if node in from_source}
        else:
            source_frontier = _expand(source_frontier, from_source, neighbours, len(to_target))
            meeting = {node for node in source_frontier if node in to_target}
        if not source_frontier or not target_frontier:
            return {}

    # Carry the distances back from where the searches met to the source.
    queue = list(meeting)
    for node in queue:
        for earlier in neighbours(node):
            if earlier not in to_target and from_source.get(earlier) == from_source[node] - 1:
                to_target[earlier] = to_target[node] + 1
                queue.append(earlier)
    return to_target


def _expand(
    frontier: list[int], distance: dict[int, int], neighbours: Neighbours, searched_elsewhere: int
) -> list[int]:
    """Add the nodes one hop beyond the frontier to `distance`, and return them."""
    reached = []
    for node in frontier:
        for neighbour in neighbours(node):
            if neighbour not in distance:
                distance[neighbour] = distance[node] + 1
                reached.append(neighbour)
        check_size(len(distance) + searched_elsewhere)
    return reached
