"""The DCell as a fabric: its cabling, labels and addresses."""

from collections.abc import Sequence

from topologies.dcell.levels import Levels, alpha
from topologies.dcell.paths import dcell_hp
from topologies.errors import InputError
from topologies.fabric import MAX_SERVERS, Fabric, dotted
from topologies.ring import Ring

MAX_PORTS = 1024


class DCell(Fabric):
    """Level k, built from n-port switches. Labels give the copy at each level, as in `4.3`."""

    example = "dcell,4,1"

    def __init__(self, n: int, k: int) -> None:
        self.spec = f"dcell,{n},{k}"
        if not 2 <= n <= MAX_PORTS or k < 0:
            raise InputError(
                f"{self.spec}: n must be 2 to {MAX_PORTS} and k at least 0; try {self.example}"
            )
        sizes = [n]
        for _ in range(k):
            sizes.append(sizes[-1] * (sizes[-1] + 1))
            if sizes[-1] > MAX_SERVERS:
                raise InputError(f"{self.spec} has more than 2^62 servers: lower k")
        self.n, self.k = n, k
        self.levels = Levels(tuple(sizes), alpha)
        self.servers = sizes[-1]
        self.switches = self.servers // n
        self.cable_count = self.servers + self.servers * k // 2
        self.connectivity = k + 1
        self._radices = [n, *(size + 1 for size in sizes[:-1])]

    def attached(self, node: int) -> Sequence[int]:
        if not self.is_server(node):
            first = (node - self.servers) * self.n
            return range(first, first + self.n)
        links = (self.levels.across(node, level) for level in range(1, self.k + 1))
        return [self.servers + node // self.n, *links]

    def label(self, server: int) -> str:
        return ".".join(map(str, reversed(self._digits(server))))

    def labelled(self, label: str) -> int | None:
        digits = dotted(label, self.k + 1)
        if digits is None:
            return None
        server = 0
        for digit, radix in zip(digits, reversed(self._radices), strict=True):
            if digit >= radix:
                return None
            server = server * radix + digit
        return server

    def address(self, server: int) -> int:
        """The label's digits, each in whole bits, so that every sub-cell is one prefix."""
        address = shift = 0
        for digit, radix in zip(self._digits(server), self._radices, strict=True):
            address |= digit << shift
            shift += (radix - 1).bit_length()
        return address

    def ring(self) -> Ring:
        """DCellHP between two servers on one switch, whose hop closes the cycle."""
        order = self.hamiltonian_path(0, 1)
        assert order is not None
        return Ring.closing(order)

    def hamiltonian_path(self, first: int, last: int) -> list[int] | None:
        return dcell_hp(self.levels, first, last)

    def _digits(self, server: int) -> list[int]:
        """The label, lowest level first."""
        digits = []
        for radix in self._radices:
            server, digit = divmod(server, radix)
            digits.append(digit)
        return digits
