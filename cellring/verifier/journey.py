"""Follows packets across the fabric, under one set of circumstances or all that matter."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cellring.rules.fields import FIELDS
from cellring.topologies import Cable
from cellring.topologies.model.fabric import HOST_PORT
from cellring.verifier.bridge import Lookups, Passage, Sent
from cellring.verifier.model import Circumstances, Model, Pick
from cellring.verifier.packets import Header, PacketSet, Universe, add

STORM = 200  # passes for each bridge, after which copies are taken to multiply without end

_IN_PORT = FIELDS["in_port"]


class Arrival(NamedTuple):
    """A bridge, and the header with which packets come to it; that includes the port."""

    node: int
    header: Header

    @classmethod
    def by(cls, node: int, port: int, header: Header) -> "Arrival":
        return cls(node, Header(header.bits | port << _IN_PORT.offset, header.original))

    @property
    def port(self) -> int:
        return _IN_PORT.read(self.header.bits)


@dataclass
class Visit:
    arrival: Arrival
    packets: PacketSet
    previous: "Visit | None"
    log: list[str] | None = None
    ending: str | None = None
    """Why nothing left this bridge, if nothing did."""

    def lineage(self) -> Iterator["Visit"]:
        """This visit, then back to the source."""
        visit: Visit | None = self
        while visit:
            yield visit
            visit = visit.previous


@dataclass
class Journey:
    deliveries: list[tuple[Visit, Sent]] = field(default_factory=list)
    handed_over: list[tuple[Arrival, PacketSet]] = field(default_factory=list)
    endings: list[Visit] = field(default_factory=list)
    loops: list[Visit] = field(default_factory=list)
    asked: dict[Cable | Pick, PacketSet] = field(default_factory=dict)


class Outcome(NamedTuple):
    """What a bridge does with an arrival: each copy that leaves, and where it comes next."""

    sent: list[tuple[Sent, Arrival | None]]
    asked: dict[Cable | Pick, PacketSet]
    ending: str | None
    log: list[str] | None


class Simulator:
    def __init__(self, model: Model, universe: Universe, *, logged: bool = False) -> None:
        self.model, self.universe, self._logged = model, universe, logged
        self._lookups: Lookups = {}
        self._outcomes: dict[tuple[object, ...], Outcome] = {}

    def departure(self, source: int) -> Arrival:
        return Arrival.by(source, HOST_PORT, self.universe.as_sent)

    def outcome(
        self, arrival: Arrival, cuts: frozenset[Cable], picks: frozenset[Pick] | None
    ) -> Outcome:
        """For all the packets that could make this arrival, so that it is worked out only once."""
        node, universe = arrival.node, self.universe
        picked = picks and [pick for pick in picks if pick.node == node]
        key = arrival, picks is None, *[cut for cut in cuts if node in cut], *(picked or ())
        if outcome := self._outcomes.get(key):
            return outcome

        bridge, packets = self.model.bridge(node), universe.everything
        if bridge.has_host and arrival.port == HOST_PORT:
            packets = universe.from_source(universe.sources.index(node))
        log: list[str] | None = [] if self._logged else None
        dead = self.model.network.cut | cuts
        passage = Passage(bridge, universe, self._lookups, dead, picks, log).run(
            packets, arrival.header
        )
        sent = [
            (each, link and Arrival.by(link.far, link.far_port, each.header))
            for each in passage.sent
            for link in [bridge.links.get(each.port)]
        ]
        ending = passage.trouble if not sent or passage.lost_a_copy else None
        self._outcomes[key] = outcome = Outcome(sent, passage.asked, ending, log)
        return outcome

    def travel(
        self,
        start: Arrival,
        packets: PacketSet,
        circumstances: Circumstances,
        known: Mapping[Arrival, PacketSet],
    ) -> Journey:
        """Follow every copy to its end, or until it joins the packets `known` at some arrival."""
        journey, both = Journey(), self.universe.both
        seen: set[Arrival] = set()
        looping = 0
        budget = STORM * len(self.model.fabric.nodes)
        stack = [Visit(start, packets, None)]
        while stack:
            visit = stack.pop()
            if looping and not visit.packets & ~looping:
                continue
            budget -= 1
            if budget < 0 or (visit.arrival in seen and _been_here(visit)):
                journey.loops.append(visit)
                looping |= visit.packets
                continue
            seen.add(visit.arrival)
            outcome = self.outcome(visit.arrival, *circumstances)
            visit.log, visit.ending = outcome.log, outcome.ending
            if outcome.ending:
                journey.endings.append(visit)
            for question, askers in outcome.asked.items():
                if askers := both(askers, visit.packets):
                    add(journey.asked, question, askers)
            for sent, arrival in outcome.sent:
                if not (rest := both(sent.packets, visit.packets)):
                    continue
                if arrival is None:
                    journey.deliveries.append((visit, Sent(sent.port, rest, sent.header)))
                    continue
                if arrival in known and (joining := rest & known[arrival]):
                    journey.handed_over.append((arrival, joining))
                    rest = 0 if joining == rest else rest ^ joining
                if rest:
                    stack.append(Visit(arrival, rest, visit))
        return journey

    def travel_in_all(
        self,
        start: Arrival,
        packets: PacketSet,
        most_cuts: int,
        known: Mapping[Arrival, PacketSet],
        given: Circumstances = Circumstances(),  # noqa: B008
    ) -> Iterator[tuple[Circumstances, PacketSet, Journey]]:
        """Travel under every set of cuts and picks that the packets consult, fewest cuts first."""
        came_by = self.model.bridge(start.node).links.get(start.port)
        affected = {given: packets}
        order = count()
        queue = [(0, 0, next(order), given)]
        while queue:
            circumstances = heapq.heappop(queue)[-1]
            cuts, picks = circumstances
            packets = affected.pop(circumstances)
            journey = self.travel(start, packets, circumstances, known)
            yield circumstances, packets, journey
            for question, askers in journey.asked.items():
                if isinstance(question, Pick):
                    further = Circumstances(cuts, picks | {question})
                elif len(cuts) < most_cuts and not (came_by and question == came_by.cable):
                    further = Circumstances(cuts | {question}, picks)
                else:
                    continue
                if further not in affected:
                    heapq.heappush(
                        queue, (len(further.cuts), len(further.picks), next(order), further)
                    )
                add(affected, further, askers)


def _been_here(visit: Visit) -> bool:
    earlier = visit.previous.lineage() if visit.previous else ()
    return any(each.arrival == visit.arrival for each in earlier)
