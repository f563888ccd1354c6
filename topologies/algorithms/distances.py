"""Distances between many nodes at once, in NumPy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellring.topologies.algorithms.traversal import Adjacency, distances_from

Matrix = NDArray[np.int32]
Rows = NDArray[np.intp] | slice
"""Some of a matrix's rows. All of them are a slice, since indexing by that copies nothing."""

LONG_GRAPH = 200_000  # its nodes times its depth, beyond which sweeping is the quicker way


class Column(NamedTuple):
    """The j-th neighbour of each node that has so many."""

    nodes: Rows
    neighbours: Matrix


def neighbour_columns(adjacency: Adjacency) -> list[Column]:
    """Every node's first neighbour, then its second, and so on. A hub costs the others nothing."""
    degrees = np.array([len(near) for near in adjacency], dtype=np.intp)
    starts = degrees.cumsum() - degrees
    in_a_row = np.array([other for near in adjacency for other in near], dtype=np.int32)
    columns = []
    for place in range(degrees.max(initial=0)):
        nodes = np.flatnonzero(degrees > place)
        is_every_node = len(nodes) == len(adjacency)
        neighbours = in_a_row[starts[nodes] + place]
        columns.append(Column(slice(len(nodes)) if is_every_node else nodes, neighbours))
    return columns


def distance_matrix(graph: Adjacency, targets: Sequence[int], routers: int | None = None) -> Matrix:
    """Hops from every router (rows) to each target (columns), or -1 where there is no path.

    Args:
        graph: For each node, the nodes next to it.
        targets: Some of the routers.
        routers: How many of the nodes are routers, if not all. The rest are mini-switches, which
            a hop passes through. That saves listing the hops across a wide switch.

    >>> distance_matrix([[1], [0, 3], [3], [1, 2]], [0], routers=3).tolist()
    [[0], [1], [2]]
    """
    routers = len(graph) if routers is None else routers
    depths = _depths(graph)
    depth = max(depths.values())
    if len(graph) * depth > LONG_GRAPH:
        return _by_sweeping(graph, targets, routers, order=list(depths))
    return _by_searching_in_step(graph, targets, routers, most_rounds=2 * depth + 1)


def _by_searching_in_step(
    graph: Adjacency, targets: Sequence[int], routers: int, most_rounds: int
) -> Matrix:
    """All the searches advance together, one bit for each target."""
    into_routers = neighbour_columns(graph[:routers])
    into_switches = neighbour_columns(graph[routers:])
    start = np.zeros((len(graph), len(targets)), dtype=bool)
    start[targets, range(len(targets))] = True
    reached = np.packbits(start, axis=1)
    distance = np.zeros((routers, len(targets)), np.min_scalar_type(most_rounds))
    while True:
        for switches, neighbours in into_switches:
            reached[routers:][switches] |= reached[neighbours]
        grown = reached[:routers].copy()
        for nodes, neighbours in into_routers:
            grown[nodes] |= reached[neighbours]
        unreached = np.unpackbits(~reached[:routers], axis=1, count=len(targets))
        if np.array_equal(grown, reached[:routers]):
            hops = distance.astype(np.int32)
            hops[unreached.view(bool)] = -1
            return hops
        distance += unreached
        reached[:routers] = grown


def _by_sweeping(
    graph: Adjacency, targets: Sequence[int], routers: int, order: list[int]
) -> Matrix:
    """Bellman and Ford's method, on whole rows, inwards and outwards by turns.

    One sweep carries a distance any number of hops in its own direction, so a few are enough
    however long the graph is.
    """
    no_path = len(graph)
    distance = np.full((len(graph), len(targets)), no_path, np.min_scalar_type(no_path + 1))
    distance[targets, range(len(targets))] = 0
    stale = {node for node in order if graph[node]}
    while stale:
        order.reverse()
        for node in filter(stale.__contains__, order):
            stale.remove(node)
            by_a_neighbour = distance[list(graph[node])].min(axis=0)
            if node < routers:
                by_a_neighbour += 1
            if (by_a_neighbour < distance[node]).any():
                np.minimum(distance[node], by_a_neighbour, out=distance[node])
                stale.update(graph[node])
    hops = distance[:routers].astype(np.int32)
    hops[hops == no_path] = -1
    return hops


def _depths(graph: Adjacency) -> dict[int, int]:
    """For every node, in breadth-first order, the steps from the first node of its part."""
    depths: dict[int, int] = {}
    for node in range(len(graph)):
        if node not in depths:
            depths |= distances_from(node, graph)
    return depths
