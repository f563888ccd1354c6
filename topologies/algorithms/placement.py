"""Places a connected graph's nodes in a plane, so that their distances roughly match its own."""

import numpy as np
from numpy.typing import NDArray

from cellring.topologies.algorithms.distances import distance_matrix
from cellring.topologies.algorithms.traversal import Adjacency

PIVOTS = 64
MAX_REFINED = 200  # nodes: each round of refinement costs their square
ROUNDS = 200

Floats = NDArray[np.float64]


def place_nodes(adjacency: Adjacency) -> list[tuple[float, float]]:
    points = _by_pivot_mds(adjacency)
    if len(adjacency) <= MAX_REFINED:
        points = _with_less_stress(points, adjacency)
    return [(x, y) for x, y in points.tolist()]


def _by_pivot_mds(adjacency: Adjacency) -> Floats:
    """Classical multidimensional scaling, from the distances to a few nodes only."""
    pivots = range(0, len(adjacency), max(1, len(adjacency) // PIVOTS))
    squares = distance_matrix(adjacency, pivots).astype(float) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes, spreads, _ = np.linalg.svd(squares, full_matrices=False)
    points: Floats = axes[:, :2] * np.sqrt(spreads[:2])
    return points


def _with_less_stress(points: Floats, adjacency: Adjacency) -> Floats:
    """Stress majorization: each pair is a spring of its own length, and short ones are stiffer."""
    hops = distance_matrix(adjacency, range(len(adjacency))).astype(float)
    stiffness = _ratio(np.ones_like(hops), hops**2)
    solver = np.linalg.pinv(_laplacian(stiffness), hermitian=True)
    # Nodes with the same neighbours start in one place, and would never part without a nudge.
    points = points + np.random.default_rng(0).normal(scale=0.05, size=points.shape)
    for _ in range(ROUNDS):
        x, y = points.T
        apart = np.hypot(x[:, None] - x, y[:, None] - y)
        points = solver @ (_laplacian(_ratio(stiffness * hops, apart)) @ points)
    return points


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where `bottom` is 0."""
    ratio: Floats = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
    return ratio


def _laplacian(weights: Floats) -> Floats:
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian
