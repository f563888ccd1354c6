"""Paths that share no cable, or no node either, by Ford and Fulkerson's augmenting paths."""

import sys
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from cellring.topologies.algorithms.traversal import Neighbours, check_size

Arc = tuple[int, int]


def cable_disjoint(
    attached: Neighbours, source: int, target: int, *, limit: int, avoiding: Sequence[int] = ()
) -> list[list[int]]:
    """As many node paths as there are, up to `limit`, shortest first.

    None uses a cable of the path `avoiding`.
    """
    barred = {*pairwise(avoiding), *pairwise(avoiding[::-1])}
    return _disjoint_paths(attached, source, target, limit, barred.__contains__)


def node_disjoint(attached: Neighbours, source: int, target: int, *, limit: int) -> list[list[int]]:
    """As many node paths as there are that share only their ends, up to `limit`, shortest first.

    >>> bow_tie = [[1, 2], [0, 2], [0, 1, 3, 4], [2, 4], [2, 3]]
    >>> node_disjoint(bow_tie.__getitem__, 0, 4, limit=2)
    [[0, 2, 4]]
    """
    return _split_paths(attached, source, target, limit, split_below=sys.maxsize)


def server_disjoint(
    attached: Neighbours, servers: int, source: int, target: int
) -> list[list[int]]:
    """As many server paths as there are that share no cable and no server between their ends."""
    paths = _split_paths(attached, source, target, len(attached(source)), split_below=servers)
    return sorted(([node for node in path if node < servers] for path in paths), key=len)


def shortest_path(neighbours: Neighbours, source: int, target: int) -> list[int] | None:
    """One shortest path between two different nodes, or None if there is none."""
    return _augmenting_path(neighbours, source, target, (), frozenset().__contains__)


def _split_paths(
    attached: Neighbours, source: int, target: int, limit: int, split_below: int
) -> list[list[int]]:
    """Node paths that share no cable, and no node with a number below `split_below`.

    Each such node is split into an entrance and an exit, joined by one arc, so that only one path
    can pass it. The exit keeps the node's number, and the entrance is `~node`, which is negative.
    """

    def split_neighbours(node: int) -> list[int]:
        """The far ends of the node's arcs in both directions, since a search goes both ways."""
        if node < 0:
            return [~node, *attached(~node)]
        entrances = [~far if far < split_below else far for far in attached(node)]
        if node < split_below:
            return [~node, *entrances]
        return [*entrances, *attached(node)]

    def is_barred(arc: Arc) -> bool:
        """An entrance leads only to its own exit, and nothing else leads to an exit."""
        tail, head = arc
        if tail < 0:
            return head != ~tail
        return head == ~tail or 0 <= head < split_below

    paths = _disjoint_paths(split_neighbours, source, ~target, limit, is_barred)
    without_entrances = ([node for node in path if node >= 0] for path in paths)
    return [[*path, target] for path in without_entrances]


def _disjoint_paths(
    neighbours: Neighbours, source: int, target: int, limit: int, is_barred: Callable[[Arc], bool]
) -> list[list[int]]:
    used: set[Arc] = set()
    found = 0
    while found < limit:
        path = _augmenting_path(neighbours, source, target, used, is_barred)
        if path is None:
            break
        found += 1
        add_flow(used, path)

    onward: dict[int, list[int]] = {}
    for tail, head in sorted(used):
        onward.setdefault(tail, []).append(head)
    return sorted((_take_path(onward, source, target) for _ in range(found)), key=len)


def add_flow(used: set[Arc], path: list[int]) -> None:
    """Mark the path's arcs as used."""
    for tail, head in pairwise(path):
        if (head, tail) in used:
            used.remove((head, tail))  # the two directions cancel
        else:
            used.add((tail, head))


def _augmenting_path(
    neighbours: Neighbours,
    source: int,
    target: int,
    used: Collection[Arc],
    is_barred: Callable[[Arc], bool],
) -> list[int] | None:
    """The search grows from both ends and stops where they meet, so close nodes cost little."""
    towards_source, towards_target = {source: source}, {target: target}
    source_frontier, target_frontier = [source], [target]
    while source_frontier and target_frontier:
        check_size(len(towards_source) + len(towards_target))
        reached: list[int] = []
        backward = len(target_frontier) < len(source_frontier)
        if backward:
            parents, other_search = towards_target, towards_source
            frontier, target_frontier = target_frontier, reached
        else:
            parents, other_search = towards_source, towards_target
            frontier, source_frontier = source_frontier, reached
        for node in frontier:
            for other in neighbours(node):
                if other in parents:
                    continue
                arc = (other, node) if backward else (node, other)
                # A barred arc may still be taken to cancel a use of its reverse.
                if arc in used or (is_barred(arc) and arc[::-1] not in used):
                    continue
                parents[other] = node
                if other in other_search:
                    first_half = to_root(towards_source, other)[::-1]
                    return first_half + to_root(towards_target, other)[1:]
                reached.append(other)
    return None


def to_root(parent: dict[int, int], node: int) -> list[int]:
    path = [node]
    while parent[path[-1]] != path[-1]:
        path.append(parent[path[-1]])
    return path


def _take_path(onward: dict[int, list[int]], source: int, target: int) -> list[int]:
    path, node = {source: None}, source  # as an ordered set
    while node != target:
        node = onward[node].pop()
        while node in path:  # the used arcs may form loops; a path must not
            path.popitem()
        path[node] = None
    return list(path)
