"""The bus-based hypercube U(n,b): 2^n processors on 2^b buses.

The source is Fan, Yang and Shiau, "Routing Algorithms on the Bus-Based Hypercube Network". The
distance formula and the choice of next hop are derived here, and tested against a search.
"""

from cellring.errors import InputError
from cellring.topologies.hypercube import MAX_DIMENSION, gray_code
from cellring.topologies.model.digits import BinaryFabric
from cellring.topologies.model.fabric import Point
from cellring.topologies.model.facts import FamilyServerFacts
from cellring.topologies.model.ring import Ring

MAX_TWIN_BITS = 12  # n - b: a bus then has some tens of thousands of processors


class BusCube(BinaryFabric):
    """Processors are servers and buses are switches.

    Only a processor's low b+1 bits decide its buses; those above make twins. Of bits 1 to b,
    every second one is the processor's *own*, and each of those gives it a guest bus.

    Args:
        n: Bits in a processor's label, at most 62.
        b: Bits in a bus's number, from 0 to n-1, and at least n-12.

    Raises:
        InputError: A size is out of range.

    >>> cube = BusCube(5, 4)
    >>> cube.is_high(0b10101), cube.host_bus(0b10101), cube.guest_buses(0b10101)
    (True, 10, [2, 8])
    >>> cube.distance(0b00000, 0b01110), cube.label(cube.native_hop(0b00000, 0b01110))
    (2, '01010')
    """

    example = "buscube,5,4"
    native_routing = "best-neighbour routing"
    native_is_shortest = True
    draw_switches_as_bars = True

    def __init__(self, n: int, b: int) -> None:
        self.spec = f"buscube,{n},{b}"
        if not (0 <= b < n <= MAX_DIMENSION and n - b <= MAX_TWIN_BITS):
            raise InputError(
                f"{self.spec}: b must be 0 to n-1, n at most {MAX_DIMENSION} and n-b at most "
                f"{MAX_TWIN_BITS}; try {self.example}"
            )
        self.n, self.b = n, b
        self.servers, self.switches = 1 << n, 1 << b
        self.cable_count = (b + 2) * self.servers // 2
        self.connectivity = b // 2 + 1
        self.diameter = 2 if b == 1 else b // 2 + 1
        self._low_bits = (1 << (b + 1)) - 1
        self._bus_bits = self._low_bits & ~1
        self._own_if_high = sum(1 << bit for bit in range(b, 0, -2))
        self._own_if_low = self._bus_bits & ~self._own_if_high

    def is_high(self, processor: int) -> bool:
        """Whether the low b+1 bits have an even number of zeros. If so it may have one bus more."""
        zeros = (~processor & self._low_bits).bit_count()
        return zeros % 2 == 0

    def host_bus(self, processor: int) -> int:
        """The bus whose number is the processor's bits 1 to b."""
        return (processor & self._bus_bits) >> 1

    def guest_buses(self, processor: int) -> list[int]:
        """The processor's other buses: its host bus with each of its own bits flipped in turn."""
        return [self.host_bus(processor ^ bit) for bit in _set_bits(self._own_bits(processor))]

    def _own_bits(self, processor: int) -> int:
        return self._own_if_high if self.is_high(processor) else self._own_if_low

    def attached(self, node: int) -> list[int]:
        if self.is_server(node):
            return [self.servers + bus for bus in (self.host_bus(node), *self.guest_buses(node))]
        bus = node - self.servers
        hosts = [2 * bus, 2 * bus + 1]
        guests = [
            host ^ bit
            for host in hosts
            for bit in _set_bits(self._bus_bits)
            if self._own_bits(host ^ bit) & bit
        ]
        low_words = sorted(hosts + guests)
        upper_words = range(0, self.servers, self._low_bits + 1)
        return [upper | low for upper in upper_words for low in low_words]

    def ring(self) -> Ring:
        """The Gray code, since every cable of the n-cube is a hop here."""
        return Ring.closing(gray_code(self.n))

    def _differences(self, source: int, target: int) -> tuple[int, int, int]:
        """Masks of the low bits that differ: the source's own, its others, and bit 0."""
        differing, own = source ^ target, self._own_bits(source)
        return differing & own, differing & self._bus_bits & ~own, differing & 1

    def distance(self, source: int, target: int) -> int:
        """The fewest hops between two processors, in closed form."""
        if source == target:
            return 0
        own, other, bit_0 = (mask.bit_count() for mask in self._differences(source, target))
        hops = (own + 1) // 2 + (other + 1) // 2  # a hop flips two bits of one kind
        if bit_0 and own % 2 == 1 and other % 2 == 1:
            hops -= 1  # one hop flips bit 0 and the odd one out of each kind
        if bit_0 and own % 2 == 0 and other % 2 == 0:
            hops += 1  # no hop has room for bit 0
        if own == 0 and other > 0 and (other + bit_0) % 2 == 0:
            hops += 1  # the others can be flipped in pairs only after a change of state
        return max(hops, 1)  # twins are one hop apart

    def native_hop(self, server: int, target: int) -> int:
        """The best neighbour, which is on a shortest route from `server` to `target`.

        By Theorem 5, one hop can flip any one bit, two own bits, an own bit and bit 0, or an own
        bit, another bit and bit 0. It can also change all the upper bits.
        """
        own_mask, other_mask, bit_0 = self._differences(server, target)
        own, other = _set_bits(own_mask), _set_bits(other_mask)
        even_in_all = (len(own) + len(other)) % 2 == 0
        if len(own) in (1, 2) and other and (bit_0 or even_in_all):
            flip = own[0] | other[0] | 1
        elif len(own) >= 2:
            flip = own[0] | own[1]
        elif own:
            flip = own[0] | bit_0
        elif other:
            flip = other[0]
        else:
            flip = bit_0
        return (target & ~self._low_bits) | ((server ^ flip) & self._low_bits)

    def facts_about(self, server: int) -> FamilyServerFacts:
        host, *guests = self.names(self.attached(server))
        return {
            "state": "high" if self.is_high(server) else "low",
            "host_bus": host,
            "guest_buses": guests,
        }

    def position(self, node: int) -> Point:
        """Processors in a row, above the buses."""
        if self.is_server(node):
            return node, 0
        bus = node - self.servers
        return -1.5, -(bus + 1) * self.servers / (2 * self.switches + 2)


def _set_bits(word: int) -> list[int]:
    """A mask for each bit that is set, highest first."""
    masks = (1 << position for position in reversed(range(word.bit_length())))
    return [mask for mask in masks if word & mask]
