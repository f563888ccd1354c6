"""The n-dimensional hypercube: servers are n-bit words, cabled when they differ in one bit."""

import re

from topologies.errors import InputError
from topologies.fabric import MAX_SERVERS, Fabric
from topologies.ring import Ring

MAX_DIMENSION = MAX_SERVERS.bit_length() - 1


def gray_code(bits: int) -> list[int]:
    """The reflected Gray code: each word is one bit from the next, and the last from the first.

    >>> gray_code(3)
    [0, 1, 3, 2, 6, 7, 5, 4]
    """
    return [count ^ count >> 1 for count in range(1 << bits)]


class Hypercube(Fabric):
    """2^n servers, labelled by their bits, as in `0101`."""

    example = "hypercube,4"

    def __init__(self, n: int) -> None:
        self.spec = f"hypercube,{n}"
        if not 1 <= n <= MAX_DIMENSION:
            raise InputError(f"{self.spec}: n must be 1 to {MAX_DIMENSION}; try {self.example}")
        self.n = self.connectivity = self.diameter = n
        self.servers = 1 << n
        self.cable_count = n * self.servers // 2

    def attached(self, node: int) -> list[int]:
        return [node ^ 1 << bit for bit in range(self.n)]

    def label(self, server: int) -> str:
        return f"{server:0{self.n}b}"

    def labelled(self, label: str) -> int | None:
        return int(label, 2) if re.fullmatch(f"[01]{{{self.n}}}", label) else None

    def ring(self) -> Ring:
        return Ring.closing(gray_code(self.n))

    def distance(self, source: int, target: int) -> int:
        return (source ^ target).bit_count()
