"""Shrinks a table with one entry for each server into nested address prefixes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellring.controller.pipeline.layout import BASE_BAND, Table, match
from cellring.rules.values import Match, Term
from cellring.topologies import Fabric


def exact_cover(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """A few patterns that match these numbers and no others, each as its value and wildcard bits.

    >>> exact_cover([0, 1, 2, 4, 5, 6])
    [(0, 5), (2, 4)]
    """
    patterns = {(number, 0) for number in numbers}
    for position in range(max(patterns)[0].bit_length()):
        bit = 1 << position
        patterns = {
            (value & ~bit, wildcards | bit)
            if (value ^ bit, wildcards) in patterns
            else (value, wildcards)
            for value, wildcards in patterns
        }
    return sorted(patterns)


class Prefixes:
    """Each server stands for the largest block of addresses that begins with its own.

    Blocks nest, so a server needs an entry only where it differs from the one that stands for
    the enclosing block. Every bridge treats an unused address as it does the server whose block
    holds it, so frames to such an address cannot loop.

    A block's band is higher the longer its prefix is, which gives longest-prefix matching.
    """

    def __init__(self, fabric: Fabric) -> None:
        self.addresses = [fabric.address(server) for server in range(fabric.servers)]
        self._width = self.addresses[-1].bit_length()
        self.pair_band = BASE_BAND + self._width + 1
        """Above every prefix, for a route that depends on its source too."""
        self.delivery_band = self.pair_band + 1
        """Above that, for a server's own address."""
        without_lowest_bit = [address & (address - 1) for address in self.addresses]
        self._enclosing = np.searchsorted(self.addresses, without_lowest_bit)

    def matches(self, table: Table, exactly: Callable[[int], Term]) -> list[Match]:
        """For each server, its block. `exactly` gives the term that matches a single address."""
        blocks = []
        for address in self.addresses:
            wildcarded = self._trailing_zeros(address)
            band = BASE_BAND + self._width - wildcarded
            term = exactly(address)
            mask = term.mask & ~((1 << wildcarded) - 1)
            if mask:
                blocks.append(match(table, band, term._replace(mask=mask)))
            else:
                blocks.append(match(table, band))
        return blocks

    def needed(self, table: NDArray[Any]) -> NDArray[np.bool_]:
        """Which cells need an entry of their own. Only the servers' columns are returned."""
        table = table[:, : len(self.addresses)]
        differs: NDArray[np.bool_] = table != table[:, self._enclosing]
        differs[:, 0] = True  # nothing encloses the first server's block
        return differs

    def _trailing_zeros(self, address: int) -> int:
        if address == 0:
            return self._width
        lowest_set_bit = address & -address
        return lowest_set_bit.bit_length() - 1
