"""Distances between many servers at once, in NumPy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cellring.topologies.algorithms.traversal import Adjacency

Matrix = NDArray[np.int32]


def neighbour_columns(adjacency: Adjacency) -> Matrix:
    """Row j holds every server's j-th neighbour, or the server itself if it has fewer."""
    width = max(1, *map(len, adjacency))
    rows = []
    for server, neighbours in enumerate(adjacency):
        padding = [server] * (width - len(neighbours))
        rows.append([*neighbours, *padding])
    return np.ascontiguousarray(np.array(rows, dtype=np.int32).T)


def distance_matrix(columns: Matrix, targets: Sequence[int]) -> Matrix:
    """Hops from every server (rows) to each target (columns), or -1 where there is no path.

    All the searches advance together, one bit for each target.
    """
    start = np.zeros((columns.shape[1], len(targets)), dtype=bool)
    start[targets, range(len(targets))] = True
    reached = np.packbits(start, axis=1)
    distance = np.zeros(start.shape, dtype=np.int32)
    while True:
        unreached = np.unpackbits(~reached, axis=1, count=len(targets))
        grown = reached.copy()
        for column in columns:
            grown |= reached[column]
        if np.array_equal(grown, reached):
            distance[unreached.view(bool)] = -1
            return distance
        distance += unreached
        reached = grown
