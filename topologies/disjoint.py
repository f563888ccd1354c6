"""Paths that share no edge, by augmenting a unit flow."""

from collections.abc import Sequence
from itertools import pairwise

from topologies.fabric import Adjacency

Arc = tuple[int, int]


def disjoint_paths(
    adjacency: Adjacency, source: int, target: int, *, limit: int, avoiding: Sequence[int] = ()
) -> list[list[int]]:
    """As many edge-disjoint paths as there are, up to `limit`, shortest first.

    None uses an edge of the path `avoiding`. Each search grows from both ends and stops where
    they meet, so close nodes cost little however large the graph is.
    """
    barred = {*pairwise(avoiding), *pairwise(avoiding[::-1])}
    full = set(barred)
    found = 0
    while found < limit and (path := _augmenting_path(adjacency, source, target, full)):
        found += 1
        for a, b in pairwise(path):
            if (b, a) in full:
                full.remove((b, a))
            else:
                full.add((a, b))

    onward: dict[int, list[int]] = {}
    for a, b in sorted(full - barred):
        onward.setdefault(a, []).append(b)
    return sorted((_take_path(onward, source, target) for _ in range(found)), key=len)


def _augmenting_path(
    adjacency: Adjacency, source: int, target: int, full: set[Arc]
) -> list[int] | None:
    parents: tuple[dict[int, int], ...] = ({source: source}, {target: target})
    fronts = [[source], [target]]
    while all(fronts):
        backward = len(fronts[1]) < len(fronts[0])
        near, far = parents[backward], parents[not backward]
        front, fronts[backward] = fronts[backward], []
        for node in front:
            for other in adjacency[node]:
                if other in near or ((other, node) if backward else (node, other)) in full:
                    continue
                near[other] = node
                if other in far:
                    return _back_to_root(parents[0], other)[:0:-1] + _back_to_root(
                        parents[1], other
                    )
                fronts[backward].append(other)
    return None


def _back_to_root(parent: dict[int, int], node: int) -> list[int]:
    path = [node]
    while parent[path[-1]] != path[-1]:
        path.append(parent[path[-1]])
    return path


def _take_path(onward: dict[int, list[int]], source: int, target: int) -> list[int]:
    path = [source]
    while path[-1] != target:
        node = onward[path[-1]].pop()
        if node in path:
            del path[path.index(node) :]  # a flow may hold loops; a path must not
        path.append(node)
    return path
