"""Hashes a frame to one of several next hops.

The route's own flow lists the hops in registers and hashes the frame to a place in that list. The
CHOOSE table then copies the hop from that place into the tag. So a route is still one flow,
however many next hops it has.
"""

from collections import defaultdict
from functools import lru_cache

from cellring.controller.pipeline.layout import BASE_BAND, Table, Tag, match
from cellring.controller.pipeline.tunnels import HopNumbers
from cellring.controller.planning.hop_sets import Hops
from cellring.rules.values import (
    Actions,
    Bits,
    Flows,
    Goto,
    HashFunction,
    Load,
    Move,
    Resubmit,
    Spread,
)

REGISTERS, REGISTER_BITS = 16, 32  # Open vSwitch's
_CACHED = 1 << 17  # lists of actions; a fault changes few


class HashCompiler:
    def __init__(self, tag: Tag, hop_numbers: HopNumbers) -> None:
        self._tag, self._hop_numbers = tag, hop_numbers
        highest = max(number for numbers in hop_numbers for number in numbers.values())
        width = max(1, highest.bit_length())
        self._hop = tag.tunnel._replace(width=width)
        self._places = [
            Bits(f"reg{register}", offset, width)
            for register in range(REGISTERS)
            for offset in range(0, REGISTER_BITS - width + 1, width)
        ]
        self.among = lru_cache(_CACHED)(self._actions_among)

    def choosing_flows(self, most_hops: int) -> Flows:
        """The CHOOSE table of a router that has at most so many next hops to one destination."""
        return {
            match(Table.CHOOSE, BASE_BAND, self._tag.tunnel.equal(index)): (Move(place, self._hop),)
            for index, place in enumerate(self._places[:most_hops])
        }

    def _actions_among(self, router: int, hops: Hops) -> Actions:
        # If the registers cannot hold them all, different routers leave out different hops.
        first = router % len(hops)
        listed = list(zip(self._places, hops[first:] + hops[:first], strict=False))
        registers: dict[str, int] = defaultdict(int)
        for place, neighbour in listed:
            registers[place.field] |= self._hop_numbers[router][neighbour] << place.offset
        loads = [Load(Bits(name, 0, REGISTER_BITS), value) for name, value in registers.items()]
        # With one hash for all routers, the flows that reached one would all leave it the same way.
        spread = Spread(len(listed), self._tag.tunnel, HashFunction(basis=router + 1))
        return *loads, spread, Resubmit(Table.CHOOSE), Goto(Table.DIVERT)
