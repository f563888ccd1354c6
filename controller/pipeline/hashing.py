"""Hashes a frame to one of several next hops.

The route's own flow lists the hops in registers. The HASH table picks a place in that list, and the
CHOOSE table copies the hop from that place into the tag. So a route is still one flow, however
many next hops it has.

A diverted frame takes the first hop in the list. It may pass every router on the ring, and a hash
at each would give a proof exponentially many cases.
"""

from collections import defaultdict
from functools import lru_cache

from cellring.controller.pipeline.layout import BASE_BAND, Diversion, Table, Tag, match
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
_DIVERTED = match(Table.HASH, BASE_BAND, Diversion.DIVERTED.equal(1))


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

    def choosing_flows(self, router: int, most_hops: int) -> Flows:
        """The two tables of a router that has at most so many next hops to one destination."""
        places, tunnel = self._places[:most_hops], self._tag.tunnel
        # With one hash for all routers, the flows that reached one would all leave it the same way.
        own_hash = HashFunction(basis=router + 1)
        flows: Flows = {}
        for index, place in enumerate(places):
            flows[match(Table.CHOOSE, BASE_BAND, tunnel.equal(index))] = (Move(place, self._hop),)
        for last in range(1, len(places)):
            on_route = match(Table.HASH, BASE_BAND, Diversion.DIVERTED.equal(0), tunnel.equal(last))
            flows[on_route] = Spread(last + 1, tunnel, own_hash), Goto(Table.CHOOSE)
        if places:
            flows[_DIVERTED] = (Move(places[0], self._hop),)
        return flows

    def _actions_among(self, router: int, hops: Hops) -> Actions:
        # If the registers cannot hold them all, different routers leave out different hops.
        first = router % len(hops)
        listed = list(zip(self._places, hops[first:] + hops[:first], strict=False))
        registers: dict[str, int] = defaultdict(int)
        for place, neighbour in listed:
            registers[place.field] |= self._hop_numbers[router][neighbour] << place.offset
        loads = [Load(Bits(name, 0, REGISTER_BITS), value) for name, value in registers.items()]
        last_place = Load(self._tag.tunnel, len(listed) - 1)
        return *loads, last_place, Resubmit(Table.HASH), Goto(Table.DIVERT)
