"""Shrinks a table with one entry for each server into nested address prefixes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellring.controller.pipeline.layout import Table, match
from cellring.rules.values import Bits, Match, Term
from cellring.topologies import Fabric


class Prefixes:
    """Each server stands for the largest block of addresses that begins with its own.

    Blocks nest, so a server needs an entry only where it differs from the one that stands for
    the enclosing block. An address that no server has shares the fate of one and the same server
    on every bridge, which keeps frames to it from looping.
    """

    def __init__(self, fabric: Fabric) -> None:
        self.addresses = [fabric.address(server) for server in range(fabric.servers)]
        self._width = self.addresses[-1].bit_length()
        self.above = self._width + 2
        """The lowest precedence that beats every prefix."""
        enclosing = [address & address - 1 for address in self.addresses]
        self._enclosing = np.searchsorted(self.addresses, enclosing)

    def matches(self, table: Table, bits: Bits, base: int = 0) -> list[Match]:
        """For each server, its block as a match on `bits`, which hold an address plus `base`."""
        found = []
        for address in self.addresses:
            free = (address & -address).bit_length() - 1 if address else self._width
            block = Term(bits.field, base | address, bits.mask >> free << free)
            found.append(match(table, 1 + self._width - free, *[block] * bool(block.mask)))
        return found

    def needed(self, table: NDArray[Any]) -> NDArray[np.bool_]:
        """Which cells need an entry of their own."""
        differs: NDArray[np.bool_] = table != table[:, self._enclosing]
        differs[:, 0] = True
        return differs
