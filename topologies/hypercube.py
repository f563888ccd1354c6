"""The n-dimensional hypercube: servers are n-bit words, cabled when they differ in one bit.

The sources are the textbook section "3.1 The Hypercube", for Gray codes, meshes and automorphisms,
and the course notes "n-dimensional hypercube - definition, properties, routing", for routes.
"""

import cmath
import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, product
from operator import xor

from cellring.errors import InputError
from cellring.topologies.algorithms.cube_cycles import MAX_SPLIT_DIMENSION, split_into_cycles
from cellring.topologies.model.digits import BinaryFabric, bits_for
from cellring.topologies.model.fabric import MAX_SERVERS, MAX_WIRED, Cable, Point, cable_between
from cellring.topologies.model.ring import Ring

MAX_DIMENSION = MAX_SERVERS.bit_length() - 1


def gray_code(bits: int) -> list[int]:
    """The reflected Gray code: each word is one bit from the next, and the last from the first.

    Args:
        bits: The length of a word. From 2, the code is a Hamiltonian cycle of that cube.

    >>> gray_code(3)
    [0, 1, 3, 2, 6, 7, 5, 4]
    """
    return [count ^ (count >> 1) for count in range(1 << bits)]


def embed_grid(sides: Sequence[int]) -> tuple[int, dict[tuple[int, ...], int]]:
    """The dimension of a cube that holds a mesh, and the server for each point of the mesh.

    Neighbours in the mesh are neighbours in the cube. Along each even side so are the two ends,
    which makes it a torus; no cube has a cycle of odd length.

    Args:
        sides: The number of points along each axis of the mesh.

    Raises:
        InputError: A side is below 2, or there are more than 250,000 points.

    >>> dimension, servers = embed_grid([4, 4])
    >>> dimension, [servers[1, column] for column in range(4)]
    (4, [4, 5, 7, 6])
    """
    if not sides or min(sides) < 2 or math.prod(sides) > MAX_WIRED:
        raise InputError(f"a mesh needs sides of 2 or more and at most {MAX_WIRED:,} points")
    dimension, codes = 0, []
    for side in reversed(sides):
        bits = bits_for(side)
        code = gray_code(bits)
        # The code mirrors itself about its middle, so any even run centred there closes up.
        first = (len(code) - side) // 2
        codes.append([word << dimension for word in code[first : first + side]])
        dimension += bits
    points = product(*(range(side) for side in sides))
    servers = (sum(words) for words in product(*reversed(codes)))
    return dimension, dict(zip(points, servers, strict=True))


def automorphism(n: int, one: Sequence[int], other: Sequence[int]) -> Callable[[int], int]:
    """A relabelling of the n-cube that keeps its cables and takes `one` to `other`.

    Args:
        n: The cube's dimension.
        one: A single server, or the two ends of a cable.
        other: The server or cable that it is to become.

    Returns:
        A function from each server to the server that it becomes.

    Raises:
        InputError: The two are not both servers or both cables.

    >>> bin(automorphism(3, (0b000, 0b001), (0b110, 0b100))(0b011))
    '0b101'
    """
    both_servers = len(one) == len(other) == 1
    both_cables = _is_cable(one) and _is_cable(other)
    if not (both_servers or both_cables):
        raise InputError("an automorphism takes a server to a server, or a cable to a cable")
    order = list(range(n))
    if both_cables:
        a, b = _highest_differing_bit(*one), _highest_differing_bit(*other)
        order[a], order[b] = b, a
    return lambda server: _permuted(server ^ one[0], order) ^ other[0]


def _is_cable(ends: Sequence[int]) -> bool:
    return len(ends) == 2 and (ends[0] ^ ends[1]).bit_count() == 1


def _highest_differing_bit(word: int, other: int) -> int:
    return (word ^ other).bit_length() - 1


def _permuted(word: int, order: Sequence[int]) -> int:
    """Bit i of the result is bit `order[i]` of the word."""
    return sum(1 << bit for bit, source in enumerate(order) if word & (1 << source))


class Hypercube(BinaryFabric):
    """2^n servers, labelled by their bits, as in `0101`.

    Args:
        n: The dimension, from 1 to 62.

    Raises:
        InputError: The dimension is out of range.

    >>> cube = Hypercube(3)
    >>> [cube.label(server) for server in cube.attached(0b101)]
    ['100', '111', '001']
    """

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
        return [node ^ (1 << bit) for bit in range(self.n)]

    def distance(self, source: int, target: int) -> int:
        return (source ^ target).bit_count()

    def native_hop(self, server: int, target: int) -> int:
        """E-cube routing: correct the highest bit in which `server` differs from `target`.

        Followed backwards, the routes to one target are its binomial broadcast tree.

        >>> bin(Hypercube(4).native_hop(0b0000, 0b0101))
        '0b100'
        """
        if server == target:
            return target
        return server ^ (1 << _highest_differing_bit(server, target))

    def disjoint_routes(self, source: int, target: int) -> list[list[int]]:
        """n routes between two different servers that share no relay, by Lemma 20 of the notes.

        The shortest flip the differing bits in each cyclic order. Each other one first flips a
        bit that agrees, and flips it back at the end.

        >>> Hypercube(3).disjoint_routes(0b000, 0b011)
        [[0, 1, 3], [0, 2, 3], [0, 4, 5, 7, 3]]
        """
        bits = [1 << bit for bit in range(self.n)]
        differing = [bit for bit in bits if (source ^ target) & bit]
        flips = [differing[first:] + differing[:first] for first in range(len(differing))]
        flips += [[bit, *differing, bit] for bit in bits if bit not in differing]
        return [list(accumulate(each, xor, initial=source)) for each in flips]

    def ring(self) -> Ring:
        return Ring.closing(gray_code(self.n))

    def disjoint_cycles(self) -> list[list[int]]:
        """n // 2 of them, for n from 2 to 11.

        >>> len(Hypercube(6).disjoint_cycles())
        3
        """
        return split_into_cycles(self.n) if 2 <= self.n <= MAX_SPLIT_DIMENSION else []

    def other_cycles(self) -> Iterator[list[int]]:
        """The Gray code under automorphisms."""
        rng, code = random.Random(0), gray_code(self.n)
        while True:
            order = rng.sample(range(self.n), self.n)
            shift = rng.randrange(self.servers)
            yield [_permuted(word, order) ^ shift for word in code]

    def guaranteed_order(
        self, dead: Collection[int], lost_hops: Collection[Cable], ends: tuple[int, int] | None
    ) -> list[int] | None:
        """A Hamiltonian cycle that avoids up to n-2 cut cables, by induction on the dimension.

        Args:
            dead: Failed servers. If there are any, the result is None.
            lost_hops: The cut cables. If there are more than n-2, the result is None.
            ends: None, which asks for a cycle. No path is guaranteed.

        >>> Hypercube(3).guaranteed_order(dead=[], lost_hops=[(0, 1)], ends=None)
        [6, 4, 0, 2, 3, 1, 5, 7]
        """
        if dead or ends or len(lost_hops) > self.n - 2:
            return None
        return _cycle_avoiding([1 << bit for bit in range(self.n)], set(lost_hops))

    def position(self, node: int) -> Point:
        """A square, doubled obliquely into a cube; further bits set cubes out in a grid."""
        steps = [1, 1j, cmath.rect(0.55, 0.65)]
        across = 2.1 + 0.6j
        while len(steps) < self.n:
            steps += [across, across * 1j]
            across *= 2
        place = sum((step for bit, step in enumerate(steps) if node & (1 << bit)), 0j)
        return place.real, place.imag


def _cycle_avoiding(bits: list[int], cut: set[Cable]) -> list[int]:
    """Halve the cube across a cut cable, lay the same cycle in each half, and join the two."""
    if not cut:
        code = gray_code(len(bits))
        return [sum(bit for at, bit in enumerate(bits) if word & (1 << at)) for word in code]
    one_end, other_end = min(cut)
    across = one_end ^ other_end
    within = {(a & ~across, b & ~across) for a, b in cut if a ^ b != across}
    half = _cycle_avoiding([bit for bit in bits if bit != across], within)
    crossable = [cable_between(server, server | across) not in cut for server in half]
    at = next(at for at in range(len(half)) if crossable[at - 1] and crossable[at])
    opened = half[at:] + half[:at]
    return opened + [server | across for server in reversed(opened)]
