"""Checks what a routing function returned."""

from collections.abc import Iterable, Mapping, Set
from itertools import islice, pairwise

import networkx as nx

MAX_ITEMS = 4_096  # nodes on a path, or paths for a pair


class NotAPathError(Exception):
    """Its text says what was returned."""


def paths_in(answer: object, graph: nx.Graph, source: str, target: str) -> list[list[str]]:
    """The one or more paths that an answer holds.

    Raises:
        NotAPathError: One does not lead from `source` to `target` along the graph's edges.

    >>> paths_in(("a", "b"), nx.path_graph("ab"), "a", "b")
    [['a', 'b']]
    """
    items = _items_of(answer)
    paths = [items] if isinstance(items[0], str | int) else [*map(_items_of, items)]
    return [_checked(path, graph, source, target) for path in paths]


def _items_of(answer: object) -> list[object]:
    if isinstance(answer, str | bytes | Mapping | Set) or not isinstance(answer, Iterable):
        raise NotAPathError(f"{answer!r:.60}, which is not a list of node names")
    items = list(islice(answer, MAX_ITEMS + 1))
    if not items:
        raise NotAPathError("an empty list, although the two are connected")
    if len(items) > MAX_ITEMS:
        raise NotAPathError(f"more than {MAX_ITEMS:,} nodes or paths")
    return items


def _checked(path: list[object], graph: nx.Graph, source: str, target: str) -> list[str]:
    for node in path:
        if node not in graph:
            raise NotAPathError(f"a path with {node!r:.60}, which is not the name of a live node")
    if (path[0], path[-1]) != (source, target):
        raise NotAPathError(f"a path from {path[0]} to {path[-1]}")
    for node, onward in pairwise(path):
        if not graph.has_edge(node, onward):
            raise NotAPathError(f"a path with the step {node}-{onward}, which is no live cable")
    return [str(node) for node in path]
