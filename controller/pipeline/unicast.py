"""The UNICAST table: deliver a frame, or choose its next hop by destination prefix."""

from collections.abc import Iterator

from controller.pipeline.hops import Hops
from controller.pipeline.layout import DESTINATION, Table, Tag, match
from controller.pipeline.prefixes import Prefixes
from controller.routing import NO_ROUTE
from controller.rules import DROP, Flows, Match, Term
from topologies.distances import Matrix
from topologies.fabric import MAC_BASE


class UnicastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes = prefixes
        self._deliver = tag.deliver
        self._blocks = [
            self._towards(address, free, precedence=1 + prefixes.width - free)
            for address, free in zip(prefixes.addresses, prefixes.free_bits, strict=True)
        ]
        self._own = [
            self._towards(address, 0, precedence=2 + prefixes.width)
            for address in prefixes.addresses
        ]

    def compile(self, next_hops: Matrix, hops: Hops) -> Iterator[Flows]:
        """Each server's flows in turn."""
        for server, (targets, neighbours) in enumerate(self._prefixes.entries(next_hops)):
            actions = {NO_ROUTE: DROP, **hops.sends[server]}
            flows = {
                self._blocks[target]: actions[neighbour]
                for target, neighbour in zip(targets, neighbours, strict=True)
            }
            flows[self._own[server]] = self._deliver
            yield flows

    @staticmethod
    def _towards(address: int, free_bits: int, precedence: int) -> Match:
        mask = DESTINATION.mask >> free_bits << free_bits
        return match(Table.UNICAST, precedence, Term(DESTINATION.field, MAC_BASE | address, mask))
