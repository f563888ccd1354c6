"""The fewest cables whose loss separates two nodes of a graph."""

import random
from collections.abc import Collection

from cellring.topologies.algorithms.disjoint import Arc, add_flow, to_root
from cellring.topologies.algorithms.traversal import Adjacency


def cable_connectivity(cabling: Adjacency, routers: int) -> int:
    """The fewest cables whose loss separates two of the first `routers` nodes of a connected graph.

    The routers are merged one by one. Any cut has a first router on its far side, which it
    separates from all those merged before, so one flow for each router is enough.

    >>> cable_connectivity([[1, 2], [0, 2], [0, 1, 3, 4], [2, 4], [2, 3]], routers=5)
    2
    """
    fewest = min(map(len, cabling[:routers]))
    order = list(range(routers))
    random.Random(0).shuffle(order)  # so that in a long graph, a merged router is soon always near
    merged: set[int] = set()
    merged_or_next_to_one: set[int] = set()
    for router in order:
        if fewest == 1:
            break
        # Each such neighbour gives a path of its own, and in a dense graph that settles it.
        if merged and len(merged_or_next_to_one.intersection(cabling[router])) < fewest:
            fewest = _count_paths(cabling, router, merged, limit=fewest)
        merged.add(router)
        merged_or_next_to_one.update([router], cabling[router])
    return fewest


def _count_paths(cabling: Adjacency, source: int, targets: set[int], limit: int) -> int:
    """How many paths to the targets share no cable, up to `limit`."""
    used: set[Arc] = set()
    for found in range(limit):
        path = _path_to_any(cabling, source, targets, used)
        if path is None:
            return found
        add_flow(used, path)
    return limit


def _path_to_any(
    cabling: Adjacency, source: int, targets: set[int], used: Collection[Arc]
) -> list[int] | None:
    parents = {source: source}
    queue = [source]
    for node in queue:
        for other in cabling[node]:
            if other not in parents and (node, other) not in used:
                parents[other] = node
                if other in targets:
                    return to_root(parents, other)[::-1]
                queue.append(other)
    return None
