"""What DCell and FiConn share: n servers to a switch, and copies of each level joined in pairs."""

import cmath
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from cellring.errors import InputError
from cellring.topologies.model.digits import DottedFabric
from cellring.topologies.model.fabric import MAX_SERVERS, Point

MAX_PORTS = 1024


class CellFabric(DottedFabric):
    """Level 0 is a cell. Level l is made of copies of level l-1, and has `sizes[l]` servers.

    As in the papers, a server's *uid* is its number within its own copy.
    """

    example: str

    def __init__(self, n: int, k: int, copies: Callable[[int, int], int]) -> None:
        """`copies(level, size)` is how many copies, each of `size` servers, make up a level."""
        if not 2 <= n <= MAX_PORTS or k < 0:
            raise InputError(
                f"{self.spec}: n must be 2 to {MAX_PORTS} and k at least 0; try {self.example}"
            )
        self.n, self.k = n, k
        self.sizes, self.radices = [n], [n]
        for level in range(1, k + 1):
            self.radices.append(copies(level, self.sizes[-1]))
            self.sizes.append(self.sizes[-1] * self.radices[-1])
            if self.sizes[-1] > MAX_SERVERS:
                raise InputError(f"{self.spec} has more than 2^62 servers: lower k")
        self.servers = self.sizes[-1]
        self.switches = self.servers // n

    @abstractmethod
    def across(self, server: int, level: int) -> int | None:
        """The far end of the server's link at `level`, from 1, if it has one."""

    @abstractmethod
    def gateway(self, level: int, copy: int, other: int) -> int:
        """The uid, within `copy`, of the server that is linked to copy `other`."""

    def attached(self, node: int) -> Sequence[int]:
        if not self.is_server(node):
            first = (node - self.servers) * self.n
            return range(first, first + self.n)
        links = (self.across(node, level) for level in range(1, self.k + 1))
        return [self.servers + node // self.n, *(far for far in links if far is not None)]

    def gateway_towards(self, server: int, other: int, level: int) -> int:
        """The server in this one's copy that is linked, at `level`, to the copy holding `other`."""
        size, copies = self.sizes[level - 1], self.radices[level]
        uid = self.gateway(level, server // size % copies, other // size % copies)
        return server - server % size + uid

    def native_hop(self, server: int, target: int) -> int | None:
        """Head for the one link between the two copies, at the highest level where they differ."""
        for level in range(self.k, 0, -1):
            if server // self.sizes[level - 1] != target // self.sizes[level - 1]:
                target = self.gateway_towards(server, target, level)
                if target == server:
                    return self.across(server, level)
        return target

    def treated_alike(self, server: int) -> Iterator[range]:
        """The other servers of its cell, then at each level the other copies."""
        for copy_size, level_size in pairwise([1, *self.sizes]):
            first = server - server % level_size
            for start in range(first, first + level_size, copy_size):
                copy = range(start, start + copy_size)
                if server not in copy:
                    yield copy

    def position(self, node: int) -> Point:
        """Level 1 is a circle of servers with switches outside; each higher level, of copies."""
        if self.k == 0:
            cells, switch_radius = 1, 0.0
        else:
            cells = self.radices[1]
            switch_radius = 1 + 1.2 / cells

        if self.is_server(node):
            digits = self.digits(node)
            radius, from_middle_of_cell = 1.0, digits[0] - (self.n - 1) / 2
        else:
            digits = self.digits((node - self.servers) * self.n)
            radius, from_middle_of_cell = switch_radius, 0.0
        cell = digits[1] if self.k else 0
        slots = cells * (self.n + 0.6)  # the fraction leaves a gap between cells
        place = _on_circle(radius, cell / cells + from_middle_of_cell / slots)

        copy_radius = switch_radius
        for copy, copies in zip(digits[2:], self.radices[2:], strict=True):
            radius = 1.1 * copy_radius / math.sin(math.pi / copies)  # the copies nearly touch
            place += _on_circle(radius, copy / copies)
            copy_radius += radius
        return place.real, place.imag


def _on_circle(radius: float, turn: float) -> complex:
    """The point that is `turn` of the way round, clockwise from the top."""
    return cmath.rect(radius, math.pi / 2 - 2 * math.pi * turn)
