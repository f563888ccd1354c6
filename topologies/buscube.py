"""The bus-based hypercube U(n,b): 2^n processors on 2^b buses."""

from cellring.errors import InputError
from cellring.topologies.hypercube import MAX_DIMENSION, gray_code
from cellring.topologies.model.digits import BinaryFabric
from cellring.topologies.model.ring import Ring
from cellring.topologies.model.theory import Point

MAX_TWIN_BITS = 12  # n - b: a bus then has some tens of thousands of processors


class BusCube(BinaryFabric):
    """Processors are servers and buses are switches.

    Only a processor's low b+1 bits decide its buses; those above make twins. Of bits 1 to b,
    every second one is the processor's *own*, and each of those gives it a guest bus.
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
        self.cable_count = (b + 2) << n - 1
        self.connectivity = b // 2 + 1
        self.diameter = 2 if b == 1 else b // 2 + 1
        self._low = (2 << b) - 1
        self._own_if_high = sum(1 << bit for bit in range(b, 0, -2))

    def is_high(self, processor: int) -> bool:
        """High processors have an even number of zeros, and may have one bus more than low."""
        return (~processor & self._low).bit_count() % 2 == 0

    def host_bus(self, processor: int) -> int:
        return (processor & self._low) >> 1

    def guest_buses(self, processor: int) -> list[int]:
        return [self.host_bus(processor ^ bit) for bit in _bits(self._own(processor))]

    def _own(self, processor: int) -> int:
        return self._own_if_high if self.is_high(processor) else self._low - 1 - self._own_if_high

    def attached(self, node: int) -> list[int]:
        if self.is_server(node):
            return [self.servers + bus for bus in (self.host_bus(node), *self.guest_buses(node))]
        hosts = [(node - self.servers) << 1 | last for last in (0, 1)]
        nearby = ((host ^ bit, bit) for host in hosts for bit in _bits(self._low - 1))
        words = sorted([*hosts, *(word for word, bit in nearby if self._own(word) & bit)])
        return [upper | word for upper in range(0, self.servers, self._low + 1) for word in words]

    def ring(self) -> Ring:
        """Every cable of the n-cube is a hop here, so its Gray code serves."""
        return Ring.closing(gray_code(self.n))

    def _to_flip(self, source: int, target: int) -> tuple[int, int, int]:
        """The bits that differ: the source's own, its others, and bit 0."""
        differing, own = (source ^ target) & self._low, self._own(source)
        return differing & own, differing & ~own & ~1, differing & 1

    def distance(self, source: int, target: int) -> int:
        own, other, last = (bits.bit_count() for bits in self._to_flip(source, target))
        hops = (own + 1) // 2 + (other + 1) // 2
        if last and own % 2 == other % 2:
            hops += -1 if own % 2 else 1
        if not own and other and (other + last) % 2 == 0:
            hops += 1
        return max(hops, source != target)

    def native_hop(self, server: int, target: int) -> int:
        """The best neighbour: one hop flips any one bit, two own bits, or more with bit 0."""
        own_bits, other_bits, last = self._to_flip(server, target)
        own, other = _bits(own_bits), _bits(other_bits)
        if 1 <= len(own) <= 2 and other and (last or (len(own) + len(other)) % 2 == 0):
            flip = own[0] | other[0] | 1
        elif own:
            flip = own[0] | (own[1] if len(own) > 1 else last)
        else:
            flip = other[0] if other else last
        return target & ~self._low | (server ^ flip) & self._low

    def facts_about(self, server: int) -> dict[str, object]:
        host, *guests = self.names(self.attached(server))
        state = "high" if self.is_high(server) else "low"
        return {"state": state, "host_bus": host, "guest_buses": guests}

    def position(self, node: int) -> Point:
        """Processors in a row, above the buses."""
        if self.is_server(node):
            return node, 0
        return -1.5, -(node - self.servers + 1) * self.servers / (2 * self.switches + 2)


def _bits(word: int) -> list[int]:
    return [1 << at for at in reversed(range(word.bit_length())) if word >> at & 1]
