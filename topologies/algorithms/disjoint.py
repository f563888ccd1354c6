"""Paths that share no cable, or no server either, by augmenting a unit flow."""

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
    return _max_flow(attached, source, target, limit, barred.__contains__)


def server_disjoint(
    attached: Neighbours, servers: int, source: int, target: int
) -> list[list[int]]:
    """As many server paths as there are that share no cable and no server between their ends."""

    # A server is split in two, and is entered as ~server and left as itself.
    def split(node: int) -> list[int]:
        if node < 0:
            return [~node, *attached(~node)]
        entrances = [~far if far < servers else far for far in attached(node)]
        return [~node, *entrances] if node < servers else [*entrances, *attached(node)]

    def barred(arc: Arc) -> bool:
        a, b = arc
        return b != ~a if a < 0 else b == ~a or 0 <= b < servers

    paths = _max_flow(split, source, ~target, len(attached(source)), barred)
    return sorted(([n for n in path if 0 <= n < servers] + [target] for path in paths), key=len)


def _max_flow(
    neighbours: Neighbours, source: int, target: int, limit: int, barred: Callable[[Arc], bool]
) -> list[list[int]]:
    flow: set[Arc] = set()
    found = 0
    while found < limit and (path := _augmenting_path(neighbours, source, target, flow, barred)):
        found += 1
        for a, b in pairwise(path):
            flow ^= {(b, a) if (b, a) in flow else (a, b)}

    onward: dict[int, list[int]] = {}
    for a, b in sorted(flow):
        onward.setdefault(a, []).append(b)
    return sorted((_take_path(onward, source, target) for _ in range(found)), key=len)


def _augmenting_path(
    neighbours: Neighbours,
    source: int,
    target: int,
    flow: Collection[Arc],
    barred: Callable[[Arc], bool],
) -> list[int] | None:
    """It grows from both ends and stops where they meet, so close nodes cost little."""
    parents: tuple[dict[int, int], ...] = ({source: source}, {target: target})
    fronts = [[source], [target]]
    while all(fronts):
        backward = len(fronts[1]) < len(fronts[0])
        near, far = parents[backward], parents[not backward]
        front, fronts[backward] = fronts[backward], []
        check_size(len(near) + len(far))
        for node in front:
            for other in neighbours(node):
                if other in near:
                    continue
                arc = (other, node) if backward else (node, other)
                if arc in flow or (barred(arc) and arc[::-1] not in flow):
                    continue
                near[other] = node
                if other in far:
                    return _to_root(parents[0], other)[:0:-1] + _to_root(parents[1], other)
                fronts[backward].append(other)
    return None


def _to_root(parent: dict[int, int], node: int) -> list[int]:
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
