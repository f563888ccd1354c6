"""All-reduce and broadcast algorithms, as the sends and receives that each server makes in turn.

A send never waits, and a receive waits for its data. Members are known by rank: their place in
`Collective.members`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.uint8]
"""Sums are taken byte by byte, modulo 256, so a vector may have any length."""

SMALLEST_PIECE = 4_096  # bytes
# A ring passes data on piece by piece, or each cable would idle while the one before it worked.
PIECES_OF_A_CHUNK, PIECES_OF_A_BROADCAST = 4, 256


class Step(NamedTuple):
    action: Literal["send", "add", "copy"]
    """`add` and `copy` receive data, and say what becomes of it."""
    peer: int
    part: slice


@dataclass(frozen=True)
class Collective:
    operation: str
    algorithm: str
    members: tuple[int, ...]
    """Servers, by rank. A broadcast starts at the first."""
    size: int
    """The bytes in each member's vector."""

    def steps(self, rank: int) -> Iterator[Step]:
        steps = ALGORITHMS[self.operation][self.algorithm](rank, len(self.members), self.size)
        return (step for step in steps if step.part.stop > step.part.start)

    def bytes_by_pair(self) -> dict[tuple[int, int], int]:
        """How much each server sends to each other."""
        sent: Counter[tuple[int, int]] = Counter()
        for rank, server in enumerate(self.members):
            for action, peer, part in self.steps(rank):
                if action == "send":
                    sent[server, self.members[peer]] += part.stop - part.start
        return sent

    def vectors(self) -> tuple[list[Vector], Vector]:
        """What each member starts with, and what all must end with."""
        chance = np.random.default_rng(0)
        vectors = [chance.integers(256, size=self.size, dtype=np.uint8) for _ in self.members]
        outcome = vectors[0].copy()
        if self.operation == "all-reduce":
            for vector in vectors[1:]:
                outcome += vector
        return vectors, outcome


def take_in(step: Step, data: bytes, vector: Vector) -> None:
    """Apply the data that a receiving step waited for."""
    received = np.frombuffer(data, dtype=np.uint8)
    if step.action == "add":
        vector[step.part] += received
    else:
        vector[step.part] = received


def _ring_all_reduce(rank: int, count: int, size: int) -> Iterator[Step]:
    """Each chunk goes round once to gather its sum, and once more to hand the sum out."""
    before, after = (rank - 1) % count, (rank + 1) % count
    chunks = _split(slice(0, size), count)
    for piece in _pieces(chunks[rank], PIECES_OF_A_CHUNK):
        yield Step("send", after, piece)
    turns = 2 * (count - 1)
    for turn in range(1, turns + 1):
        for piece in _pieces(chunks[(rank - turn) % count], PIECES_OF_A_CHUNK):
            yield Step("add" if turn < count else "copy", before, piece)
            if turn < turns:
                yield Step("send", after, piece)


def _tree_all_reduce(rank: int, count: int, size: int) -> Iterator[Step]:
    whole = slice(0, size)
    for child in _children(rank, count):
        yield Step("add", child, whole)
    if rank:
        yield Step("send", _parent(rank), whole)
    yield from _tree_broadcast(rank, count, size)


def _doubling_all_reduce(rank: int, count: int, size: int) -> Iterator[Step]:
    """Partners swap whole vectors along each dimension in turn. `count` is a power of two."""
    for dimension in range(count.bit_length() - 1):
        partner = rank ^ (1 << dimension)
        yield Step("send", partner, slice(0, size))
        yield Step("add", partner, slice(0, size))


def _ring_broadcast(rank: int, count: int, size: int) -> Iterator[Step]:
    for piece in _pieces(slice(0, size), PIECES_OF_A_BROADCAST):
        if rank > 0:
            yield Step("copy", rank - 1, piece)
        if rank < count - 1:
            yield Step("send", rank + 1, piece)


def _tree_broadcast(rank: int, count: int, size: int) -> Iterator[Step]:
    whole = slice(0, size)
    if rank:
        yield Step("copy", _parent(rank), whole)
    for child in reversed(_children(rank, count)):
        yield Step("send", child, whole)


def _parent(rank: int) -> int:
    """In a binomial tree: the rank without its lowest set bit."""
    return rank & (rank - 1)


def _children(rank: int, count: int) -> list[int]:
    candidates = (rank + (1 << bit) for bit in range(count.bit_length()))
    return [child for child in candidates if child < count and _parent(child) == rank]


def _pieces(part: slice, most: int) -> list[slice]:
    worthwhile = (part.stop - part.start) // SMALLEST_PIECE
    return _split(part, max(1, min(most, worthwhile)))


def _split(part: slice, count: int) -> list[slice]:
    length = part.stop - part.start
    edges = [part.start + length * number // count for number in range(count + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


ALGORITHMS: dict[str, dict[str, Callable[[int, int, int], Iterator[Step]]]] = {
    "all-reduce": {
        "ring": _ring_all_reduce,
        "tree": _tree_all_reduce,
        "doubling": _doubling_all_reduce,
    },
    "broadcast": {"ring": _ring_broadcast, "tree": _tree_broadcast},
}
