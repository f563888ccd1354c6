"""How far apart a fabric's servers are: exactly for sizes in reach, by sampling beyond."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from time import monotonic
from typing import TYPE_CHECKING

from cellring.errors import InputError
from cellring.topologies.algorithms.traversal import corridor, distances_from
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.network import Network

if TYPE_CHECKING:
    from cellring.topologies.algorithms.distances import Matrix

MAX_PLAIN = 150  # servers for which plain Python is done before NumPy has loaded
MAX_EXACT = 5_000
MAX_FAULT_WORK = 2_000_000  # sets of faults times servers: about a minute
MAX_SAMPLED_BY_SEARCH = 10**9
SAMPLES = 2_000
SAMPLING_SECONDS = 3.0


@dataclass(frozen=True)
class Lengths:
    """Over ordered pairs of different servers, in hops."""

    mean: float | None = None
    """None, like `longest`, where not even one pair can be searched in good time."""
    longest: int | None = None
    sampled_pairs: int | None = None
    """None when every pair was measured."""


def shortest_lengths(fabric: Fabric) -> Lengths:
    servers, pairs = range(fabric.servers), fabric.servers * (fabric.servers - 1)
    if fabric.servers <= MAX_PLAIN:
        hops = [h for s in servers for h in distances_from(s, fabric.adjacency).values()]
        return Lengths(sum(hops) / pairs, max(hops))
    if fabric.servers <= MAX_EXACT:
        from cellring.topologies.algorithms.distances import distance_matrix, neighbour_columns

        return lengths_in(distance_matrix(neighbour_columns(fabric.adjacency), servers))

    if fabric.servers > MAX_SAMPLED_BY_SEARCH and fabric.distance(0, 1) is None:
        return Lengths()
    neighbours = Network(fabric).neighbours
    return sampled_lengths(
        fabric, lambda a, b: fabric.distance(a, b) or corridor(a, b, neighbours)[a]
    )


def lengths_in(hops: "Matrix") -> Lengths:
    return Lengths(int(hops.sum(dtype=int)) / (hops.size - len(hops)), int(hops.max()))


def sampled_lengths(fabric: Fabric, length: Callable[[int, int], float]) -> Lengths:
    """Seeded pairs, as many as a few seconds allow."""
    deadline = monotonic() + SAMPLING_SECONDS
    hops = []
    for pair in islice(random_pairs(fabric.servers), SAMPLES):
        hops.append(length(*pair))
        if monotonic() > deadline:
            break
    return Lengths(sum(hops) / len(hops), int(max(hops)), len(hops))


def random_pairs(servers: int, seed: int = 0) -> Iterator[tuple[int, int]]:
    chance = random.Random(seed)
    while True:
        source, target = chance.sample(range(servers), 2)
        yield source, target


def fault_diameter(fabric: Fabric, faults: int, servers_fail: bool) -> int | None:
    """The worst diameter when up to `faults` switches fail, or switches and servers together.

    None if some such faults cut the surviving servers apart. These are the bus paper's DB and DF.
    """
    from cellring.topologies.algorithms.distances import distance_matrix, neighbour_columns

    candidates = fabric.nodes if servers_fail else fabric.nodes[fabric.servers :]
    counts = range(min(faults, len(candidates)) + 1)
    if sum(comb(len(candidates), count) for count in counts[:30]) * fabric.servers > MAX_FAULT_WORK:
        raise InputError(f"{fabric.spec} has too many sets of {faults} faults to try: lower that")
    worst = 0
    for failed in (each for count in counts for each in combinations(candidates, count)):
        alive = [server for server in range(fabric.servers) if server not in failed]
        columns = neighbour_columns(Network(fabric, fabric.cut_by(failed)).adjacency)
        matrix = distance_matrix(columns, alive)[alive]
        if matrix.min(initial=0) < 0:
            return None
        worst = max(worst, int(matrix.max(initial=0)))
    return worst
