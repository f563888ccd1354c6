"""What a unicast frame does when its next server is dead.

It takes that server's bypass, and leaves it at the first neighbour whose route leads elsewhere. If
it meets a second dead server, on the bypass or later, it rides the ring, which skips dead servers,
until it comes to its destination.

A frame only moves on through those stages, and goes less than twice round a bypass or the ring,
so it cannot loop.
"""

from collections.abc import Iterator
from functools import lru_cache, partial

from cellring.controller.pipeline.baseline import Baseline, LastMade, PlacedFlow
from cellring.controller.pipeline.layout import (
    MAX_COMPILED,
    MULTICAST,
    Diversion,
    DivertBand,
    Table,
    Tag,
    UnreachableBand,
    match,
)
from cellring.controller.pipeline.tunnels import HopNumbers, Tunnels
from cellring.controller.planning.bypasses import Bypass
from cellring.controller.planning.skips import Leg, Legs
from cellring.rules.values import DROP, Actions, Flows, Goto, Load, Match, Move, Term

ON_ROUTE, ON_THE_RING = 0, 1  # places; those on bypasses are higher
_CACHED = 1 << 15  # matches; every plan needs much the same ones

_UNICAST = MULTICAST.equal(0)
_SEND = Goto(Table.SEND)
_COUNT_A_LAP: Actions = (Move(Diversion.LAPPED, Diversion.EXPIRED), Load(Diversion.LAPPED, 1))


def _divert_to(place: int) -> Load:
    """Also forgets any laps."""
    bits = Diversion.DIVERTED.equal(1).value | Diversion.PLACE.equal(place).value
    return Load(Diversion.ALL, Diversion.ALL.read(bits))


def _join(place: int) -> Actions:
    """The frame goes on as if it had just come to this place."""
    return _divert_to(place), Goto(Table.DIVERT)


def _at(place: int) -> tuple[Term, ...]:
    return _UNICAST, Diversion.DIVERTED.equal(1), Diversion.PLACE.equal(place)


_JOIN_THE_RING = _join(ON_THE_RING)
_LOST = match(Table.UNREACHABLE, UnreachableBand.ANY_UNICAST, _UNICAST)
_RIDING = match(Table.DIVERT, DivertBand.CARRY_ON, *_at(ON_THE_RING))
_FIXED: Flows = {
    match(Table.DIVERT, DivertBand.ON_ROUTE): (_SEND,),
    match(Table.DIVERT, DivertBand.RESUME_ROUTE, _UNICAST, Diversion.DIVERTED.equal(1)): (
        _divert_to(ON_ROUTE),
        _SEND,
    ),
    match(Table.DIVERT, DivertBand.EXPIRED, _UNICAST, Diversion.EXPIRED.equal(1)): DROP,
}


class DiversionCompiler:
    """Compiles the undamaged fabric's bypasses once; faults cost only those that they change."""

    def __init__(self, tag: Tag, hop_numbers: HopNumbers, undamaged: dict[int, Bypass]) -> None:
        self._tag, self._hop_numbers, self._undamaged = tag, hop_numbers, undamaged
        self._leg_failed = lru_cache(_CACHED)(self._match_leg_failed)
        flows_of = {dead: list(self._round(dead, bypass)) for dead, bypass in undamaged.items()}
        self._baseline = Baseline(len(hop_numbers), flows_of)
        self._rides = LastMade()
        self.covering_matches = [*_FIXED, _RIDING, _LOST]

    def along_bypasses(self, bypasses: dict[int, Bypass]) -> list[Flows]:
        changed = [dead for dead, each in bypasses.items() if each is not self._undamaged[dead]]
        added = [flow for dead in changed for flow in self._round(dead, bypasses[dead])]
        return self._baseline.patched(changed, added)

    def along_ring(self, ring: Legs, tunnels: Tunnels) -> list[Flows]:
        tables = [_FIXED] * len(self._hop_numbers)
        for server, legs in ring.items():
            tables[server] = self._rides.get(server, legs, partial(self._ride, legs, tunnels))
        return tables

    def _round(self, dead: int, bypass: Bypass) -> Iterator[PlacedFlow]:
        """The flows that get a frame onto the bypass of one server, and along it."""
        for walk in bypass:
            if len(walk) == 1:  # whatever lay beyond the dead server is cut off
                yield walk[0], self._match_hop_failed(walk[0], dead), DROP
            else:
                yield from self._along(dead, walk)

    def _along(self, dead: int, walk: list[int]) -> Iterator[PlacedFlow]:
        places = [step * MAX_COMPILED + dead for step in range(1, len(walk) + 1)]
        for step, server in enumerate(walk):
            hop_numbers, here = self._hop_numbers[server], _at(places[step])
            next_step = (step + 1) % len(walk)
            move_on = (
                *(_COUNT_A_LAP if next_step == 0 else ()),
                Load(Diversion.PLACE, places[next_step]),
                Load(self._tag.tunnel, hop_numbers[walk[next_step]]),
                _SEND,
            )
            if dead not in hop_numbers:
                yield server, match(Table.DIVERT, DivertBand.CARRY_ON, *here), move_on
                continue
            blocked = self._tag.tunnel.equal(hop_numbers[dead])
            yield server, match(Table.DIVERT, DivertBand.STILL_BLOCKED, *here, blocked), move_on
            if step == walk.index(server):
                yield server, self._match_hop_failed(server, dead), _join(places[step])

    def _ride(self, legs: list[Leg], tunnels: Tunnels) -> Flows:
        """One server's flows that get a frame onto the ring, and along it."""
        starts = tunnels.starts[legs[0].server]
        attempts = [starts[leg.tunnel] for leg in legs]
        # A lap stays counted if its leg fails, so the later legs must not count it again.
        lapping = next((number for number, leg in enumerate(legs) if leg.completes_a_lap), None)
        if lapping is not None:
            attempts[lapping] = _COUNT_A_LAP + attempts[lapping]
        flows = {**_FIXED, _LOST: _JOIN_THE_RING, _RIDING: attempts[0]}
        for failed, actions in zip(legs, [*attempts[1:], DROP], strict=True):
            flows[self._leg_failed(tunnels.numbers[failed.tunnel])] = actions
        return flows

    def _match_hop_failed(self, server: int, dead: int) -> Match:
        hop = self._tag.tunnel.equal(self._hop_numbers[server][dead])
        terms = hop, _UNICAST, Diversion.DIVERTED.equal(0)
        return match(Table.UNREACHABLE, UnreachableBand.AFTER_TUNNEL, *terms)

    def _match_leg_failed(self, tunnel: int) -> Match:
        terms = self._tag.tunnel.equal(tunnel), *_at(ON_THE_RING)
        return match(Table.UNREACHABLE, UnreachableBand.AFTER_TUNNEL, *terms)
