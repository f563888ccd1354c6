"""Shrinks a table with one entry for each server into nested address prefixes."""

from collections.abc import Iterator

import numpy as np

from topologies import Fabric
from topologies.distances import Matrix


class Prefixes:
    """Each server stands for the largest block of addresses that begins with its own.

    Blocks nest, so a server needs an entry only where it differs from the one that stands for
    the enclosing block. An address that no server has shares the fate of one and the same server
    on every bridge, which keeps frames to it from looping.
    """

    def __init__(self, fabric: Fabric) -> None:
        self.addresses = [fabric.address(server) for server in range(fabric.servers)]
        self.width = self.addresses[-1].bit_length()
        self.free_bits = [self.width] + [(a & -a).bit_length() - 1 for a in self.addresses[1:]]
        """For each server, how many low bits vary within its block."""
        enclosing = [address & address - 1 for address in self.addresses]
        self._enclosing = np.searchsorted(self.addresses, enclosing)

    def entries(self, table: Matrix) -> Iterator[tuple[list[int], list[int]]]:
        """For each row, the servers (columns) that need an entry, and their values."""
        needed = table != table[:, self._enclosing]
        needed[:, 0] = True
        for row, row_needed in zip(table, needed, strict=True):
            yield np.flatnonzero(row_needed).tolist(), row[row_needed].tolist()
