"""How far apart a fabric's servers are: exactly for sizes in reach, by sampling beyond."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from time import monotonic

from topologies.fabric import Fabric
from topologies.network import Network
from topologies.traversal import corridor, distances_from

MAX_PLAIN = 150  # servers for which plain Python is done before NumPy has loaded
MAX_EXACT = 5_000
SAMPLES = 2_000
SAMPLING_SECONDS = 3.0


@dataclass(frozen=True)
class Lengths:
    """Over ordered pairs of different servers, in hops."""

    mean: float
    longest: int
    sampled_pairs: int | None = None
    """None when every pair was measured."""


def shortest_lengths(fabric: Fabric) -> Lengths:
    servers, pairs = range(fabric.servers), fabric.servers * (fabric.servers - 1)
    if fabric.servers <= MAX_PLAIN:
        hops = [h for s in servers for h in distances_from(s, fabric.adjacency).values()]
        return Lengths(sum(hops) / pairs, max(hops))
    if fabric.servers <= MAX_EXACT:
        from topologies.distances import distance_matrix, neighbour_columns

        matrix = distance_matrix(neighbour_columns(fabric.adjacency), servers)
        return Lengths(int(matrix.sum(dtype=int)) / pairs, int(matrix.max()))

    neighbours = Network(fabric).neighbours
    return sampled_lengths(
        fabric, lambda a, b: fabric.distance(a, b) or corridor(a, b, neighbours)[a]
    )


def sampled_lengths(fabric: Fabric, length: Callable[[int, int], int]) -> Lengths:
    """Seeded pairs, as many as a few seconds allow."""
    deadline = monotonic() + SAMPLING_SECONDS
    hops = []
    for pair in islice(random_pairs(fabric.servers), SAMPLES):
        hops.append(length(*pair))
        if monotonic() > deadline:
            break
    return Lengths(sum(hops) / len(hops), max(hops), len(hops))


def random_pairs(servers: int, seed: int = 0) -> Iterator[tuple[int, int]]:
    chance = random.Random(seed)
    while True:
        source, target = chance.sample(range(servers), 2)
        yield source, target
