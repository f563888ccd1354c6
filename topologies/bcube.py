"""BCube: servers are words of digits, and a switch joins those that differ in one place."""

from collections.abc import Sequence
from itertools import pairwise

from cellring.errors import InputError
from cellring.topologies.model.cells import MAX_PORTS
from cellring.topologies.model.digits import DottedFabric
from cellring.topologies.model.fabric import MAX_SERVERS, Point
from cellring.topologies.model.ring import Ring


class BCube(DottedFabric):
    """n^(k+1) servers, each on one n-port switch at each of k+1 levels.

    Args:
        n: Ports on a switch, from 2 to 1,024.
        k: The highest level, from 0.

    Raises:
        InputError: A size is out of range, or there would be more than 2^62 servers.

    >>> bcube = BCube(4, 1)
    >>> bcube.servers, bcube.switches, bcube.label(14)
    (16, 8, '3.2')
    """

    example = "bcube,4,1"
    native_routing = "BCubeRouting"
    native_is_shortest = True

    def __init__(self, n: int, k: int) -> None:
        self.spec = f"bcube,{n},{k}"
        if not (2 <= n <= MAX_PORTS and 0 <= k < 62 and n ** (k + 1) <= MAX_SERVERS):
            raise InputError(
                f"{self.spec}: n must be 2 to {MAX_PORTS}, k at least 0 and n^(k+1) at most 2^62; "
                f"try {self.example}"
            )
        self.n, self.radices = n, [n] * (k + 1)
        self.servers = n ** (k + 1)
        self._switches_per_level: int = n**k
        self.switches = (k + 1) * self._switches_per_level
        self.cable_count = (k + 1) * self.servers
        self.connectivity = self.diameter = k + 1
        self._place_values: list[int] = [n**level for level in range(k + 1)]

    def attached(self, node: int) -> Sequence[int]:
        if self.is_server(node):
            return [self._switch_of(node, level) for level in range(len(self.radices))]
        level, index = divmod(node - self.servers, self._switches_per_level)
        place_value = self._place_values[level]
        higher_digits, lower_digits = divmod(index, place_value)
        first = higher_digits * place_value * self.n + lower_digits
        return range(first, first + place_value * self.n, place_value)

    def _switch_of(self, server: int, level: int) -> int:
        """Within its level, a switch is numbered by the digits that its servers have in common."""
        place_value = self._place_values[level]
        higher_digits, lower_digits = server // (place_value * self.n), server % place_value
        index = higher_digits * place_value + lower_digits
        return self.servers + level * self._switches_per_level + index

    def ring(self) -> Ring:
        """The modular Gray code, in which each word differs from the next in a single digit.

        >>> BCube(3, 1).ring().order
        [0, 1, 2, 5, 3, 4, 7, 8, 6]
        """
        return Ring.closing([self._gray_word(count) for count in range(self.servers)])

    def disjoint_cycles(self) -> list[list[int]]:
        """For even n, a cycle that leaves each server by another cable than it came in by.

        It climbs a staircase through each pair of rows of the two lowest levels. Each further level
        joins n copies of the cycle, run forwards and backwards in turn.

        >>> BCube(4, 1).disjoint_cycles()
        [[0, 1, 5, 6, 2, 3, 7, 4, 8, 9, 13, 14, 10, 11, 15, 12]]
        """
        n = self.n
        if n % 2 or len(self._place_values) < 2:
            return []
        cycle = []
        for first_row in range(0, n, 2):
            for column in range(n):
                row = first_row + column % 2
                cycle += [row * n + column, row * n + (column + 1) % n]
        for place_value in self._place_values[2:]:
            within, cycle = cycle, []
            for digit in range(n):
                copy = reversed(within) if digit % 2 else within
                cycle += [digit * place_value + server for server in copy]
        return [cycle]

    def _gray_word(self, count: int) -> int:
        digits = ((digit - above) % self.n for digit, above in pairwise([*self.digits(count), 0]))
        return sum(digit * value for digit, value in zip(digits, self._place_values, strict=True))

    def distance(self, source: int, target: int) -> int:
        """The number of digits that differ."""
        pairs = zip(self.digits(source), self.digits(target), strict=True)
        return sum(1 for ours, theirs in pairs if ours != theirs)

    def native_hop(self, server: int, target: int) -> int:
        """BCubeRouting: correct the highest digit in which `server` differs from `target`.

        >>> bcube = BCube(4, 1)
        >>> bcube.label(bcube.native_hop(bcube.server("0.0"), bcube.server("3.2")))
        '3.0'
        """
        for place_value in reversed(self._place_values):
            difference = target // place_value - server // place_value
            if difference:
                return server + difference * place_value
        return target

    def position(self, node: int) -> Point:
        """Servers in a row, under a row of switches for each level."""
        if self.is_server(node):
            return node, 0
        level, index = divmod(node - self.servers, self._switches_per_level)
        row_height = self.servers / 2 / len(self.radices)
        return (index + 0.5) * self.n - 0.5, (level + 1) * row_height
