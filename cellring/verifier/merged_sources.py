"""Sets of packets that leave their source unsaid, for rules that forward by destination alone."""

from collections.abc import Iterable
from copy import copy

from cellring.topologies import Fabric
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import PacketSet, PacketSpace


class SourceMattersError(Exception):
    """The rules treat one source's packets differently from another's."""


class MergedSources(PacketSpace):
    """The unicast packets between all servers, with a single row that stands for every source.

    A set then has a bit for each target rather than for each pair. Nothing is assumed about the
    rules: a question whose answer depends on the source raises `SourceMattersError`.

    >>> from cellring.topologies import parse_spec
    >>> from cellring.verifier.packet_classes import ipv4
    >>> space = MergedSources(parse_spec("hypercube,2"), ipv4())
    >>> bin(space.everything), bin(space.to_server(2))
    ('0b1111', '0b100')
    """

    def __init__(self, fabric: Fabric, packet_class: PacketClass) -> None:
        servers = range(fabric.servers)
        super().__init__(fabric, packet_class, servers, servers)
        self._only_source: int | None = None

    @property
    def _rows(self) -> int:
        return 1

    def sent_by(self, source: int) -> tuple[PacketSpace, PacketSet]:
        """The source's own bridge may know it, so there the row stands for that source alone."""
        space = copy(self)
        space._only_source = source
        space._having, space._by_value = {}, {}
        return space, self.everything

    def from_any(self, servers: Iterable[int]) -> PacketSet:
        """No packet is known to come from any particular server."""
        return 0

    def _rows_having(self, value: int, mask: int) -> int:
        if self._only_source is not None:
            return int(not (self._by_source[self._only_source] ^ value) & mask)
        if not mask:
            return 1
        if self._source_index.matching(value, mask):
            raise SourceMattersError  # the mask has a bit that varies, so others do not match
        return 0
