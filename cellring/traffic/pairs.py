"""Pairs of servers, and whether a damaged network still joins them."""

from collections.abc import Collection, Iterable

Pair = tuple[int, int]
"""A sender and a receiver."""

Parts = Iterable[Collection[int]]
"""The sets of servers that can reach each other."""


def part_numbers(parts: Parts) -> dict[int, int]:
    """For each server, the number of its part.

    >>> part_numbers([[0, 2], [1]])
    {0: 0, 2: 0, 1: 1}
    """
    return {server: number for number, part in enumerate(parts) for server in part}
