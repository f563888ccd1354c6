"""How far apart a fabric's servers are: exactly for sizes in reach, by sampling beyond."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from time import monotonic
from typing import TYPE_CHECKING

from cellring.errors import InputError
from cellring.topologies.algorithms.traversal import distances_between, distances_from
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.network import Network

if TYPE_CHECKING:
    from cellring.topologies.algorithms.distances import Matrix

MAX_WITHOUT_NUMPY = 150  # servers for which plain Python is done before NumPy has loaded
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
    """The mean and longest distance between servers: exact up to 5,000 servers, then sampled.

    >>> from cellring.topologies import parse_spec
    >>> shortest_lengths(parse_spec("dcell,2,1"))
    Lengths(mean=1.8, longest=3, sampled_pairs=None)
    """
    servers = range(fabric.servers)
    if fabric.servers <= MAX_WITHOUT_NUMPY:
        hops: list[int] = []
        for source in servers:
            to_router = distances_from(source, fabric.adjacency)
            hops += (to_router[target] for target in servers)
        pairs = fabric.servers * (fabric.servers - 1)
        return Lengths(sum(hops) / pairs, max(hops))
    if fabric.servers <= MAX_EXACT:
        from cellring.topologies.algorithms.distances import distance_matrix

        from_routers = distance_matrix(fabric.cabling, servers, fabric.routers)
        return lengths_in(from_routers[: fabric.servers])

    has_formula = fabric.distance(0, 1) is not None
    if fabric.servers > MAX_SAMPLED_BY_SEARCH and not has_formula:
        return Lengths()
    neighbours = Network(fabric).neighbours

    def distance(source: int, target: int) -> int:
        by_formula = fabric.distance(source, target)
        if by_formula is not None:
            return by_formula
        return distances_between(source, target, neighbours)[source]

    return sampled_lengths(fabric, distance)


def lengths_in(hops: "Matrix") -> Lengths:
    """Sum up a square table of hops, leaving out its diagonal."""
    pairs = hops.size - len(hops)
    return Lengths(int(hops.sum(dtype=int)) / pairs, int(hops.max()))


def sampled_lengths(fabric: Fabric, length: Callable[[int, int], float]) -> Lengths:
    """Measure seeded pairs, as many as a few seconds allow."""
    deadline = monotonic() + SAMPLING_SECONDS
    hops = []
    for pair in islice(random_pairs(fabric.servers), SAMPLES):
        hops.append(length(*pair))
        if monotonic() > deadline:
            break
    return Lengths(sum(hops) / len(hops), int(max(hops)), len(hops))


def random_pairs(servers: int, seed: int = 0) -> Iterator[tuple[int, int]]:
    rng = random.Random(seed)
    while True:
        source, target = rng.sample(range(servers), 2)
        yield source, target


def fault_diameter(fabric: Fabric, faults: int, servers_fail: bool) -> int | None:
    """The worst diameter under a few faults, found by trying every set of them.

    This is DB of Fan, Yang and Shiau, "Routing Algorithms on the Bus-Based Hypercube Network",
    or their DF if servers fail too.

    Args:
        fabric: Any fabric.
        faults: The most that fail at once.
        servers_fail: Whether servers can fail, as well as switches.

    Returns:
        The diameter in hops, or None if some such faults cut the surviving servers apart.

    Raises:
        InputError: There are too many sets of faults to try in about a minute.

    >>> from cellring.topologies.buscube import BusCube
    >>> [fault_diameter(BusCube(3, 2), faults, servers_fail=False) for faults in range(3)]
    [2, 3, None]
    """
    candidates = fabric.nodes if servers_fail else fabric.nodes[fabric.servers :]
    counts = range(min(faults, len(candidates)) + 1)
    work = 0
    for count in counts:
        work += comb(len(candidates), count) * fabric.servers
        if work > MAX_FAULT_WORK:
            raise InputError(
                f"{fabric.spec} has too many sets of {faults} faults to try: lower that"
            )
    worst = 0
    for count in counts:
        for failed in combinations(candidates, count):
            diameter = _diameter_without(fabric, failed)
            if diameter is None:
                return None
            worst = max(worst, diameter)
    return worst


def _diameter_without(fabric: Fabric, failed: tuple[int, ...]) -> int | None:
    from cellring.topologies.algorithms.distances import distance_matrix

    alive = [server for server in range(fabric.servers) if server not in failed]
    cabling = Network(fabric, fabric.cut_by(failed)).cabling
    hops = distance_matrix(cabling, alive, fabric.routers)[alive]
    if hops.min(initial=0) < 0:
        return None
    return int(hops.max(initial=0))
