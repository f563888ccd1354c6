"""Sets of packets as bit masks, so that those which the rules treat alike are handled once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from ipaddress import IPv4Address
from typing import NamedTuple, TypeVar

from cellring.rules.fields import FIELDS, ON_THE_WIRE, Field, header_with
from cellring.topologies import Fabric
from cellring.verifier.packet_classes import BROADCAST_MAC, PacketClass

PacketSet = int
"""One bit for each (source, target) pair of a `PacketSpace`."""

Key = TypeVar("Key")

_MUST_NOT_CHANGE = ON_THE_WIRE & ~FIELDS["nw_ttl"].mask
_TO_BROADCAST_MAC = header_with(eth_dst=BROADCAST_MAC)


class Header(NamedTuple):
    """What all the packets of a set look like at some point on their way."""

    bits: int
    """What they have in common. It is zero under `original`."""
    original: int
    """A mask of the bits in which each packet still has its own addresses, as it was sent."""


class PacketSpace:
    """The packets of one class, from each of some sources to each of some targets.

    A set of them is a matrix of bits, with a row for each source and a column for each target.
    For a broadcast the target is not in the header: the bit stands for that server's copy.

    >>> from cellring.topologies import parse_spec
    >>> from cellring.verifier.packet_classes import ipv4
    >>> space = PacketSpace(parse_spec("hypercube,2"), ipv4(), [0, 1], [0, 1, 2, 3])
    >>> [(source, space.targets_of(its)) for source, its in space.by_source(space.to_server(3))]
    [(0, [3]), (1, [3])]
    """

    def __init__(
        self,
        fabric: Fabric,
        packet_class: PacketClass,
        sources: Sequence[int],
        targets: Sequence[int],
    ) -> None:
        self.packet_class, self.sources, self.targets = packet_class, sources, targets
        self._by_source = [addresses(fabric, each, packet_class.source_fields) for each in sources]
        self._by_target = [addresses(fabric, each, packet_class.target_fields) for each in targets]
        self._source_index, self._target_index = _Index(self._by_source), _Index(self._by_target)
        self._sources_vary = _differing_bits(self._by_source)
        self._targets_vary = _differing_bits(self._by_target)
        self._varying = self._sources_vary | self._targets_vary
        first_packet = packet_class.header | self._by_source[0] | self._by_target[0]
        self._common = first_packet & ~self._varying
        destination = _TO_BROADCAST_MAC if packet_class.others_may_hear else 0
        self.as_sent = Header(self._common | destination, self._varying & ~destination)

        self.everything: PacketSet = _ones(self._rows * len(targets))
        self._first_row = _ones(len(targets))
        self._first_column = _ones(self._rows, stride=len(targets))
        self._to_server: dict[int, PacketSet] = {}
        self._having: dict[tuple[int, int], PacketSet] = {}
        self._by_value: dict[int, list[tuple[int, PacketSet]]] = {}
        self._equal_as_sent: dict[tuple[Field, Field], bool] = {}
        self.touched = 0
        """A mask of the header bits that any action has read or written so far."""

    @property
    def _rows(self) -> int:
        return len(self.sources)

    # Sets

    def both(self, some: PacketSet, others: PacketSet) -> PacketSet:
        """`some & others`. One of them is usually `everything`, and then no copy is made."""
        if some is self.everything:
            return others
        return some if others is self.everything else some & others

    def from_source(self, row: int) -> PacketSet:
        """The packets from the source at this position in `sources`."""
        return self._first_row << (row * len(self.targets))

    def sent_by(self, source: int) -> tuple["PacketSpace", PacketSet]:
        """The space in which a source's own bridge sees its packets, and those packets."""
        return self, self.from_source(self.sources.index(source))

    def to_server(self, server: int) -> PacketSet:
        """A node that is not among the targets has none."""
        if server not in self._to_server:
            if server not in self.targets:
                return 0
            self._to_server[server] = self._first_column << self.targets.index(server)
        return self._to_server[server]

    def to_any(self, servers: Iterable[int]) -> PacketSet:
        packets = 0
        for server in servers:
            packets |= self.to_server(server)
        return packets

    def from_any(self, servers: Iterable[int]) -> PacketSet:
        """A server that is not among the sources adds nothing."""
        packets = 0
        for server in servers:
            if server in self.sources:
                packets |= self.from_source(self.sources.index(server))
        return packets

    @cached_property
    def to_self(self) -> PacketSet:
        packets = 0
        for row, source in enumerate(self.sources):
            packets |= self.from_source(row) & self.to_server(source)
        return packets

    @cached_property
    def covered(self) -> PacketSet:
        """The packets that stand for others: those in the blocks of their class."""
        packets = 0
        for block in self.packet_class.blocks:
            packets |= self.from_any(block.sources) & self.to_any(block.targets)
        return packets if self.packet_class.blocks else self.everything

    def connected(self, parts: Sequence[Collection[int]]) -> PacketSet:
        """The packets between two different servers that lie in one part."""
        if len(parts) == 1:
            return self.everything & ~self.to_self
        reachable_from: dict[int, int] = {}
        for part in parts:
            columns = sum(1 << at for at, target in enumerate(self.targets) if target in part)
            reachable_from |= dict.fromkeys(part, columns)
        packets = 0
        for row, source in enumerate(self.sources):
            packets |= reachable_from[source] << (row * len(self.targets))
        return packets & ~self.to_self

    def by_source(self, packets: PacketSet) -> Iterator[tuple[int, PacketSet]]:
        """Each source that has any of the packets, with those that it has."""
        while packets:
            row = ((packets & -packets).bit_length() - 1) // len(self.targets)
            its_packets = packets & self.from_source(row)
            yield self.sources[row], its_packets
            packets ^= its_packets

    def targets_of(self, packets: PacketSet) -> list[int]:
        """The targets of some packets that have one source."""
        row = max(0, packets.bit_length() - 1) // len(self.targets)
        columns = packets >> (row * len(self.targets))
        return [target for at, target in enumerate(self.targets) if columns >> at & 1]

    # Headers

    def sent_with(self, value: int, mask: int) -> PacketSet:
        """The packets that leave their hosts with `value` under `mask`."""
        bits, original = self.as_sent
        if (bits ^ value) & mask & ~original:
            return 0
        return self.having(value, mask & original)

    def having(self, value: int, mask: int) -> PacketSet:
        """The packets that were sent with `value` under `mask`, which covers only varying bits."""
        if not mask:
            return self.everything
        key = value & mask, mask
        if key not in self._having:
            columns = self._target_index.matching(value, mask & self._targets_vary)
            rows = self._rows_having(value, mask & self._sources_vary) if columns else 0
            self._having[key] = rows * columns  # puts a copy of the columns in each of the rows
        return self._having[key]

    def _rows_having(self, value: int, mask: int) -> int:
        """The first bit of each row whose source has `value` under `mask`."""
        return self._source_index.matching(value, mask, stride=len(self.targets))

    def split_by_value(
        self, header: Header, field: Field, packets: PacketSet
    ) -> list[tuple[int, PacketSet]]:
        """Each value that the field has among the packets, with the packets that have it."""
        self.touched |= field.mask
        mask = field.mask & header.original
        if not mask:
            return [(field.read(header.bits), packets)]
        if mask not in self._by_value:
            of_sources = {each & mask for each in self._by_source}
            of_targets = {each & mask for each in self._by_target}
            values = [source | target for source in of_sources for target in of_targets]
            self._by_value[mask] = [(value, self.having(value, mask)) for value in values]
        split = []
        for value, holders in self._by_value[mask]:
            if some := packets & holders:
                split.append((field.read(header.bits | value), some))
        return split

    def written(self, header: Header, field: Field, value: int, packets: PacketSet) -> Header:
        """The header with a field overwritten. Writing what the packets began with restores it."""
        mask, bits = field.mask, value << field.offset
        self.touched |= mask
        original = header.original & ~mask
        varying = mask & self._varying
        if varying and not packets & ~self.having(bits, varying):
            original |= varying
        return Header(((header.bits & ~mask) | bits) & ~original, original)

    def restored_by_move(self, header: Header, source: Field, target: Field) -> Header | None:
        """The header after a move, if that gives every packet back its own bits in `target`."""
        self.touched |= source.mask | target.mask
        changed = (header.bits ^ self._common) | (header.original ^ self._varying)
        if changed & source.mask or not self._are_equal_as_sent(source, target):
            return None
        bits = (header.bits & ~target.mask) | (self._common & target.mask)
        return Header(bits, header.original | (self._varying & target.mask))

    def _are_equal_as_sent(self, one: Field, other: Field) -> bool:
        if (one, other) not in self._equal_as_sent:
            first_column = [each | self._by_target[0] for each in self._by_source]
            first_row = [each | self._by_source[0] for each in self._by_target]
            self._equal_as_sent[one, other] = all(
                one.read(self._common | each) == other.read(self._common | each)
                for each in first_column + first_row
            )
        return self._equal_as_sent[one, other]

    def intact(self, header: Header) -> PacketSet:
        """The packets that this header leaves as they were sent, apart from their TTL."""
        checked = _MUST_NOT_CHANGE
        is_to_all = header.bits & _TO_BROADCAST_MAC == _TO_BROADCAST_MAC
        if self.packet_class.others_may_hear and is_to_all:
            checked &= ~_TO_BROADCAST_MAC
        if (header.bits ^ self._common) & checked & ~self._varying:
            return 0
        return self.having(header.bits, checked & self._varying & ~header.original)


def add(sets: dict[Key, PacketSet], key: Key, packets: PacketSet) -> None:
    """Add the packets to `sets[key]`, without copying them if that can be avoided."""
    earlier = sets.get(key)
    sets[key] = packets if earlier is None or earlier is packets else earlier | packets


def without(packets: PacketSet, others: PacketSet) -> PacketSet:
    """`packets & ~others`. This way is quicker, as it makes no long negative number."""
    return packets ^ (packets & others)


def addresses(fabric: Fabric, server: int, fields: tuple[str, ...]) -> int:
    """A header with the server's MAC or IP address in each of these fields."""
    mac, ip = int(fabric.mac(server).replace(":", ""), 16), int(IPv4Address(fabric.ip(server)))
    return header_with(**{name: mac if FIELDS[name].width == 48 else ip for name in fields})


def _differing_bits(headers: list[int]) -> int:
    bits = 0
    for header in headers:
        bits |= header ^ headers[0]
    return bits


@lru_cache(16)
def _ones(count: int, stride: int = 1) -> int:
    """`count` set bits, `stride` apart. This is the sum of a geometric series."""
    return ((1 << (count * stride)) - 1) // ((1 << stride) - 1)


class _Index:
    """Finds those of some headers that have a value under a mask."""

    def __init__(self, headers: list[int]) -> None:
        self._headers = headers
        self._by_mask: dict[int, dict[int, list[int]]] = {}

    def matching(self, value: int, mask: int, stride: int = 1) -> int:
        """A bit for each header, `stride` apart, set if the header has `value` under `mask`."""
        if not mask:
            return _ones(len(self._headers), stride)
        if mask not in self._by_mask:
            self._by_mask[mask] = defaultdict(list)
            for position, header in enumerate(self._headers):
                self._by_mask[mask][header & mask].append(position)
        return sum(1 << (at * stride) for at in self._by_mask[mask].get(value & mask, ()))
