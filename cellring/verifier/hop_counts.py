"""Counts the hops that packets take, for comparison with the fewest possible."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from cellring.topologies import Fabric
from cellring.topologies.algorithms.distances import Matrix, distance_matrix
from cellring.verifier.fixpoint import Ways, solve
from cellring.verifier.merged_sources import SourceMattersError
from cellring.verifier.model import Model
from cellring.verifier.packets import PacketSet, PacketSpace
from cellring.verifier.simulator import Arrival

Hops = Counter[tuple[int, int]]
"""How many packets there are for each (hops taken, fewest hops possible)."""

_Numbers = list[PacketSet]
"""A number for each packet, in binary: set k has the packets whose number has bit k."""


def hops_taken(fabric: Fabric, ways: Ways, starts: list[Arrival]) -> Iterator[Matrix]:
    """For each start, the hops to every server. Sources are merged, and no packet may loop.

    Raises:
        SourceMattersError: A packet has ways of different lengths, so one number will not do.
    """
    hops_left: dict[Arrival, _Numbers] = defaultdict(list)

    def by_way_of(onward: Arrival, going: PacketSet) -> _Numbers:
        numbers = [each & going for each in hops_left[onward]]
        return _plus_one(numbers, going) if onward.ends_hop(fabric) else numbers

    def by_any_way(arrival: Arrival) -> _Numbers:
        numbers: _Numbers = []
        for way in ways.get(arrival, {}).items():
            numbers = [one | other for one, other in _aligned(numbers, by_way_of(*way))]
        while numbers and not numbers[-1]:
            numbers.pop()
        return numbers

    solve(hops_left, by_any_way, ways)
    for arrival, its_ways in ways.items():
        if any(packets >> arrival.node & 1 for packets in hops_left[arrival]):
            raise SourceMattersError  # it is at its target, and so may also be delivered here
        for onward, going in its_ways.items():
            pairs = _aligned(hops_left[arrival], by_way_of(onward, going))
            if any(by_any & going != by_this for by_any, by_this in pairs):
                raise SourceMattersError
    for start in starts:
        hops = np.zeros(fabric.servers, np.int32)
        for bit, packets in enumerate(hops_left[start]):
            hops[as_array(packets, fabric.servers)] += 1 << bit
        yield hops


def fewest_hops(model: Model, space: PacketSpace) -> Matrix:
    """A row for each source and a column for each target, with -1 where there is no path."""
    from_routers = distance_matrix(model.network.adjacency, space.sources)
    return from_routers[space.targets].T


def paired(taken: Matrix | int, fewest: Matrix) -> Hops:
    """Tally some packets, less those that have no path or need no hop."""
    base = int(fewest.max(initial=0)) + 1
    both = (np.int64(base) * taken + fewest)[fewest > 0]
    pairs, counts = np.unique(both, return_counts=True)
    tallies = zip(pairs.tolist(), counts.tolist(), strict=True)
    return Counter({divmod(pair, base): count for pair, count in tallies})


def as_array(packets: PacketSet, size: int) -> NDArray[np.bool_]:
    """Whether the set has each of the first `size` packets."""
    packed = np.frombuffer(packets.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def _aligned(some: _Numbers, others: _Numbers) -> Iterator[tuple[PacketSet, PacketSet]]:
    return zip_longest(some, others, fillvalue=0)


def _plus_one(numbers: _Numbers, packets: PacketSet) -> _Numbers:
    sums, carry = [], packets
    for bits in numbers:
        sums.append(bits ^ carry)
        carry &= bits
    return [*sums, carry] if carry else sums
