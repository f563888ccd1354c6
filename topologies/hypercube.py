"""The n-dimensional hypercube: servers are n-bit words, cabled when they differ in one bit."""

import cmath
import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, product
from operator import xor

from cellring.errors import InputError
from cellring.topologies.model.digits import BinaryFabric
from cellring.topologies.model.fabric import MAX_SERVERS, MAX_WIRED, Cable, cable_between
from cellring.topologies.model.ring import Ring
from cellring.topologies.model.theory import Point

MAX_DIMENSION = MAX_SERVERS.bit_length() - 1


def gray_code(bits: int) -> list[int]:
    """The reflected Gray code: each word is one bit from the next, and the last from the first.

    >>> gray_code(3)
    [0, 1, 3, 2, 6, 7, 5, 4]
    """
    return [count ^ count >> 1 for count in range(1 << bits)]


def embed_grid(sides: Sequence[int]) -> tuple[int, dict[tuple[int, ...], int]]:
    """The dimension of a cube that holds a mesh, and the server for each point of the mesh.

    Neighbours in the mesh are neighbours in the cube. Along each even side so are the two ends,
    which makes it a torus; no cube has a cycle of odd length.

    >>> dimension, servers = embed_grid([4, 4])
    >>> dimension, [servers[1, column] for column in range(4)]
    (4, [4, 5, 7, 6])
    """
    if not sides or min(sides) < 2 or math.prod(sides) > MAX_WIRED:
        raise InputError(f"a mesh needs sides of 2 or more and at most {MAX_WIRED:,} points")
    dimension, codes = 0, []
    for side in reversed(sides):
        bits = (side - 1).bit_length()
        code = gray_code(bits)
        # The code mirrors itself about its middle, so any even run centred there closes up.
        first = (len(code) - side) // 2
        codes.append([word << dimension for word in code[first : first + side]])
        dimension += bits
    points = product(*map(range, sides))
    return dimension, dict(zip(points, map(sum, product(*reversed(codes))), strict=True))


def automorphism(n: int, one: Sequence[int], other: Sequence[int]) -> Callable[[int], int]:
    """A relabelling of the n-cube that keeps its cables and takes `one` to `other`.

    Each is a single server, or the two ends of a cable.

    >>> bin(automorphism(3, (0b000, 0b001), (0b110, 0b100))(0b011))
    '0b101'
    """
    crossed = [ends[0] ^ ends[-1] for ends in (one, other)]
    if len(one) != len(other) or any(bits.bit_count() != len(one) - 1 for bits in crossed):
        raise InputError("an automorphism takes a server to a server, or a cable to a cable")
    order = list(range(n))
    if len(one) == 2:
        a, b = (bit.bit_length() - 1 for bit in crossed)
        order[a], order[b] = b, a
    return lambda server: _permuted(server ^ one[0], order) ^ other[0]


def _permuted(word: int, order: Sequence[int]) -> int:
    return sum((word >> source & 1) << bit for bit, source in enumerate(order))


class Hypercube(BinaryFabric):
    """2^n servers, labelled by their bits, as in `0101`."""

    example = "hypercube,4"
    native_routing = "e-cube routing"
    native_is_shortest = True

    def __init__(self, n: int) -> None:
        self.spec = f"hypercube,{n}"
        if not 1 <= n <= MAX_DIMENSION:
            raise InputError(f"{self.spec}: n must be 1 to {MAX_DIMENSION}; try {self.example}")
        self.n = self.connectivity = self.diameter = n
        self.servers = 1 << n
        self.cable_count = n * self.servers // 2

    def attached(self, node: int) -> list[int]:
        return [node ^ 1 << bit for bit in range(self.n)]

    def distance(self, source: int, target: int) -> int:
        return (source ^ target).bit_count()

    def native_hop(self, server: int, target: int) -> int:
        """Put the highest wrong bit right. Backwards, these routes are the binomial tree."""
        return server ^ (1 << (server ^ target).bit_length() >> 1)

    def disjoint_routes(self, source: int, target: int) -> list[list[int]]:
        """Lemma 20: each rotation of the bits that differ, and a side step by each that agrees."""
        bits = [1 << bit for bit in range(self.n)]
        differing = [bit for bit in bits if (source ^ target) & bit]
        flips = [differing[first:] + differing[:first] for first in range(len(differing))]
        flips += [[bit, *differing, bit] for bit in bits if bit not in differing]
        return [list(accumulate(each, xor, initial=source)) for each in flips]

    def ring(self) -> Ring:
        return Ring.closing(gray_code(self.n))

    def other_cycles(self) -> Iterator[list[int]]:
        """The Gray code under automorphisms."""
        chance, code = random.Random(0), gray_code(self.n)
        while True:
            order, shift = chance.sample(range(self.n), self.n), chance.randrange(self.servers)
            yield [_permuted(word, order) ^ shift for word in code]

    def guaranteed_order(
        self, dead: Collection[int], lost_hops: Collection[Cable], ends: tuple[int, int] | None
    ) -> list[int] | None:
        """A cycle under any n-2 cut cables."""
        if dead or ends or len(lost_hops) > self.n - 2:
            return None
        return _cycle_avoiding([1 << bit for bit in range(self.n)], set(lost_hops))

    def position(self, node: int) -> Point:
        """A square, doubled obliquely into a cube; further bits set cubes out in a grid."""
        steps = [1, 1j, cmath.rect(0.55, 0.65)]
        steps += [(2.1 + 0.6j) * 2 ** (bit // 2) * 1j ** (bit % 2) for bit in range(self.n)]
        place = sum((step for bit, step in enumerate(steps) if node >> bit & 1), 0j)
        return place.real, place.imag


def _cycle_avoiding(bits: list[int], cut: set[Cable]) -> list[int]:
    """Halve the cube across a cut cable, and use in both halves a cycle that suits both."""
    if not cut:
        code = gray_code(len(bits))
        return [sum(bit for at, bit in enumerate(bits) if word >> at & 1) for word in code]
    across = xor(*min(cut))
    within = {(a & ~across, b & ~across) for a, b in cut if a ^ b != across}
    half = _cycle_avoiding([bit for bit in bits if bit != across], within)
    crossable = [cable_between(server, server | across) not in cut for server in half]
    at = next(at for at in range(len(half)) if crossable[at - 1] and crossable[at])
    opened = half[at:] + half[:at]
    return opened + [server | across for server in reversed(opened)]
