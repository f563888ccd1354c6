"""Sets of packets as bit masks, so that those which the rules treat alike are handled once."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, reduce
from ipaddress import IPv4Address
from operator import or_
from typing import NamedTuple, TypeVar

from cellring.rules.fields import FIELDS, ON_THE_WIRE, Field, header_with
from cellring.topologies import Fabric
from cellring.topologies.model.fabric import MAC_BASE
from cellring.verifier.packet_classes import EVERY_MAC, PacketClass

PacketSet = int
"""One bit for each (source, target) pair of a `Universe`."""

Key = TypeVar("Key")

_MUST_SURVIVE = ON_THE_WIRE & ~FIELDS["nw_ttl"].mask
_TO_EVERY_MAC = header_with(eth_dst=EVERY_MAC)


class Header(NamedTuple):
    """What a set of packets looks like at some point: `bits`, except where they are `original`.

    There each packet still has its own addresses, as it was sent.
    """

    bits: int
    original: int


class Universe:
    """One kind of traffic, from each of some sources to each of some targets.

    For a broadcast the target is not in the header. The pair then asks whether that server gets
    its copy.
    """

    def __init__(
        self, fabric: Fabric, traffic: PacketClass, sources: Sequence[int], targets: Sequence[int]
    ) -> None:
        self.traffic, self.sources, self.targets = traffic, sources, targets
        self._by_source = [_addresses(fabric, each, traffic.source_fields) for each in sources]
        self._by_target = [_addresses(fabric, each, traffic.target_fields) for each in targets]
        self._sources_vary, self._targets_vary = map(_varying, (self._by_source, self._by_target))
        self.varying = self._sources_vary | self._targets_vary
        self._common = (traffic.header | self._by_source[0] | self._by_target[0]) & ~self.varying
        self._row = (1 << len(targets)) - 1
        self.everything: PacketSet = (1 << len(sources) * len(targets)) - 1
        self._column = self.everything // self._row
        self._to_server: dict[int, PacketSet] = {}
        self._having: dict[tuple[int, int], PacketSet] = {}
        self._values: dict[int, list[tuple[int, PacketSet]]] = {}
        self._mirrors: dict[tuple[Field, Field], bool] = {}

    # Sets

    def both(self, some: PacketSet, others: PacketSet) -> PacketSet:
        """`some & others`, without the copy where either is `everything`, as one mostly is."""
        if some is self.everything:
            return others
        return some if others is self.everything else some & others

    def from_source(self, index: int) -> PacketSet:
        return self._row << index * len(self.targets)

    def to_server(self, server: int) -> PacketSet:
        if server not in self._to_server:
            self._to_server[server] = self._column << self.targets.index(server)
        return self._to_server[server]

    @cached_property
    def to_self(self) -> PacketSet:
        return sum(self.from_source(at) & self.to_server(s) for at, s in enumerate(self.sources))

    def connected(self, parts: Sequence[Collection[int]]) -> PacketSet:
        """The pairs of different servers that lie in one part."""
        if len(parts) == 1:
            return self.everything & ~self.to_self
        rows: dict[int, int] = {}
        for part in parts:
            row = sum(1 << at for at, target in enumerate(self.targets) if target in part)
            rows |= dict.fromkeys(part, row)
        size = len(self.targets)
        return sum(rows[s] << at * size for at, s in enumerate(self.sources)) & ~self.to_self

    def pairs(self, packets: PacketSet) -> Iterator[tuple[int, int]]:
        """The (source, target) of each packet, lazily; for a broadcast, one for each source."""
        while packets:
            row, column = divmod((packets & -packets).bit_length() - 1, len(self.targets))
            yield self.sources[row], self.targets[column]
            packets &= ~self.from_source(row) if self.traffic.is_broadcast else packets - 1

    # Headers

    @property
    def as_sent(self) -> Header:
        destination = FIELDS["eth_dst"].mask if self.traffic.shouted else 0
        return Header(self._common | destination, self.varying & ~destination)

    def having(self, value: int, mask: int) -> PacketSet:
        """The packets whose own addresses give `value` under `mask`, a subset of `varying`."""
        if not mask:
            return self.everything
        key = value & mask, mask
        if key not in self._having:
            rows = _equal(self._by_source, value, mask & self._sources_vary, len(self.targets))
            self._having[key] = rows * _equal(self._by_target, value, mask & self._targets_vary, 1)
        return self._having[key]

    def values(
        self, header: Header, field: Field, packets: PacketSet
    ) -> list[tuple[int, PacketSet]]:
        """The packets, split by what they hold in the field."""
        mask = field.mask & header.original
        if not mask:
            return [(field.read(header.bits), packets)]
        if mask not in self._values:
            rows, columns = _grouped(self._by_source, mask), _grouped(self._by_target, mask)
            self._values[mask] = [(a | b, self.having(a | b, mask)) for a in rows for b in columns]
        split = ((value, packets & holders) for value, holders in self._values[mask])
        return [(field.read(header.bits | value), some) for value, some in split if some]

    def written(self, header: Header, field: Field, value: int, packets: PacketSet) -> Header:
        """The header with a field overwritten. Writing what the packets began with restores it."""
        mask, bits = field.mask, value << field.offset
        original = header.original & ~mask
        if (own := mask & self.varying) and not packets & ~self.having(bits, own):
            original |= own
        return Header((header.bits & ~mask | bits) & ~original, original)

    def restored_by_move(self, header: Header, source: Field, target: Field) -> Header | None:
        """The header after a move, if that gives every packet back its own bits in `target`."""
        if (source, target) not in self._mirrors:
            samples = [a | self._by_target[0] for a in self._by_source]
            samples += [b | self._by_source[0] for b in self._by_target]
            self._mirrors[source, target] = all(
                source.read(self._common | each) == target.read(self._common | each)
                for each in samples
            )
        changed = header.bits ^ self._common | header.original ^ self.varying
        if not self._mirrors[source, target] or changed & source.mask:
            return None
        bits = header.bits & ~target.mask | self._common & target.mask
        return Header(bits, header.original | self.varying & target.mask)

    def intact(self, header: Header) -> PacketSet:
        """The packets that this header leaves as they were sent, but for their TTL."""
        checked = _MUST_SURVIVE
        if self.traffic.shouted and header.bits & _TO_EVERY_MAC == _TO_EVERY_MAC:
            checked &= ~_TO_EVERY_MAC
        if (header.bits ^ self._common) & checked & ~self.varying:
            return 0
        return self.having(header.bits, checked & self.varying & ~header.original)


def add(sets: dict[Key, PacketSet], key: Key, packets: PacketSet) -> None:
    earlier = sets.get(key)
    sets[key] = packets if earlier is None or earlier is packets else earlier | packets


def _addresses(fabric: Fabric, server: int, fields: tuple[str, ...]) -> int:
    mac, ip = MAC_BASE | fabric.address(server), int(IPv4Address(fabric.ip(server)))
    return header_with(**{name: mac if FIELDS[name].width == 48 else ip for name in fields})


def _varying(headers: list[int]) -> int:
    return reduce(or_, (header ^ headers[0] for header in headers))


def _equal(headers: list[int], value: int, mask: int, stride: int) -> int:
    if not mask:
        return ((1 << len(headers) * stride) - 1) // ((1 << stride) - 1)
    return sum(1 << at * stride for at, header in enumerate(headers) if not (header ^ value) & mask)


def _grouped(headers: list[int], mask: int) -> set[int]:
    return {header & mask for header in headers}
