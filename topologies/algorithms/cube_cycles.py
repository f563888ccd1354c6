"""Splits a hypercube's cables into Hamiltonian cycles.

Each pair of dimensions starts as one colour, whose cables form squares that cover the cube. Where
a square of the cube has two colours in turn, swapping them leaves every server with two cables of
each colour, and joins two cycles of a colour if its two cables were on different ones. That is
repeated until each colour is a single cycle.
"""

import random
from itertools import combinations

from cellring.errors import InputError

MAX_SPLIT_DIMENSION = 11  # the search is tested this far, and slows down beyond


def split_into_cycles(n: int) -> list[list[int]]:
    """n // 2 Hamiltonian cycles of the n-cube, no two of which share a cable.

    Args:
        n: The cube's dimension.

    Raises:
        InputError: The dimension is not from 2 to 11.

    >>> [len(cycle) for cycle in split_into_cycles(5)]
    [32, 32]
    """
    if not 2 <= n <= MAX_SPLIT_DIMENSION:
        raise InputError(f"disjoint cycles need a dimension from 2 to {MAX_SPLIT_DIMENSION}")
    if n % 2:
        return _doubled(split_into_cycles(n - 1), across=1 << (n - 1))
    colours = [_Colour(n, first_bit) for first_bit in range(0, n, 2)]
    rng = random.Random(0)
    while any(colour.is_in_pieces() for colour in colours):
        for server in rng.sample(range(1 << n), 1 << n):
            for one, other in combinations(colours, 2):
                _swap_a_square(server, one, other)
    return [colour.cycle_through(0) for colour in colours]


class _Colour:
    """Two cables at every server, and so a set of cycles that covers the cube."""

    def __init__(self, n: int, first_bit: int) -> None:
        low, high = 1 << first_bit, 2 << first_bit
        self.neighbours = [[server ^ low, server ^ high] for server in range(1 << n)]
        self.piece = [server & ~(low | high) for server in range(1 << n)]
        """For each server, one that stands for its whole cycle."""

    def is_in_pieces(self) -> bool:
        return len(set(self.piece)) > 1

    def cycle_through(self, start: int) -> list[int]:
        cycle = [start, self.neighbours[start][0]]
        while cycle[-1] != start:
            one, other = self.neighbours[cycle[-1]]
            cycle.append(other if one == cycle[-2] else one)
        return cycle[:-1]

    def turn(self, a: int, b: int, c: int, d: int) -> None:
        """In the square a, b, c, d, give up a-b and c-d for b-c and d-a."""
        for server, old, new in ((a, b, d), (b, a, c), (c, d, b), (d, c, a)):
            self.neighbours[server].remove(old)
            self.neighbours[server].append(new)
        for start in (a, b):
            for server in self.cycle_through(start):
                self.piece[server] = start


def _swap_a_square(a: int, one: _Colour, other: _Colour) -> None:
    """If that joins cycles of one colour. It may split one of the other, to be joined elsewhere."""
    for b in one.neighbours[a]:
        for d in other.neighbours[a]:
            c = a ^ b ^ d
            alternates = c in one.neighbours[d] and c in other.neighbours[b]
            if alternates and (one.piece[a] != one.piece[c] or other.piece[a] != other.piece[c]):
                one.turn(a, b, c, d)
                other.turn(a, d, c, b)
                return


def _doubled(cycles: list[list[int]], across: int) -> list[list[int]]:
    """Lay each cycle in both halves of the next cube, and join the two by cables of their own."""
    doubled = []
    crossings: set[int] = set()
    for cycle in cycles:
        at = next(at for at in range(len(cycle)) if not crossings & {cycle[at - 1], cycle[at]})
        crossings |= {cycle[at - 1], cycle[at]}
        opened = cycle[at:] + cycle[:at]
        doubled.append(opened + [server | across for server in reversed(opened)])
    return doubled
