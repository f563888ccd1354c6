"""BCube: servers are words of digits, and a switch joins those that differ in one place."""

from collections.abc import Sequence
from itertools import pairwise

from cellring.errors import InputError
from cellring.topologies.model.cells import MAX_PORTS
from cellring.topologies.model.digits import DottedFabric
from cellring.topologies.model.fabric import MAX_SERVERS
from cellring.topologies.model.ring import Ring
from cellring.topologies.model.theory import Point


class BCube(DottedFabric):
    """n^(k+1) servers, each on one n-port switch at each of k+1 levels."""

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
        self._per_level = n**k
        self.switches = (k + 1) * self._per_level
        self.cable_count = (k + 1) * self.servers
        self.connectivity = self.diameter = k + 1
        self._weights: list[int] = [n**level for level in range(k + 1)]

    def attached(self, node: int) -> Sequence[int]:
        if self.is_server(node):
            return [
                self.servers
                + level * self._per_level
                + node // weight // self.n * weight
                + node % weight
                for level, weight in enumerate(self._weights)
            ]
        level, others = divmod(node - self.servers, self._per_level)
        weight = self._weights[level]
        first = others // weight * weight * self.n + others % weight
        return range(first, first + weight * self.n, weight)

    def ring(self) -> Ring:
        """The modular Gray code, in which counting on by one changes a single digit."""
        return Ring.closing([self._gray(count) for count in range(self.servers)])

    def _gray(self, count: int) -> int:
        digits = ((digit - above) % self.n for digit, above in pairwise([*self.digits(count), 0]))
        return sum(digit * weight for digit, weight in zip(digits, self._weights, strict=True))

    def distance(self, source: int, target: int) -> int:
        return sum(a != b for a, b in zip(self.digits(source), self.digits(target), strict=True))

    def native_hop(self, server: int, target: int) -> int:
        """Put the highest wrong digit right."""
        for weight in reversed(self._weights):
            if wrong := target // weight - server // weight:
                return server + wrong * weight
        return target

    def position(self, node: int) -> Point:
        """Servers in a row, under a row of switches for each level."""
        if self.is_server(node):
            return node, 0
        level, index = divmod(node - self.servers, self._per_level)
        return (index + 0.5) * self.n - 0.5, (level + 1) * self.servers / 2 / len(self.radices)
