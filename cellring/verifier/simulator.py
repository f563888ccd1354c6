"""Follows packets across the fabric, under one set of conditions or under all that matter."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cellring.rules.fields import FIELDS
from cellring.topologies import Cable
from cellring.topologies.model.fabric import HOST_PORT
from cellring.verifier.bridge import BridgePass
from cellring.verifier.conditions import BridgeConditions, Conditions, Dependencies, HashChoice
from cellring.verifier.model import BridgeModel, Model
from cellring.verifier.outputs import Sent
from cellring.verifier.packets import Header, PacketSet, PacketSpace, add
from cellring.verifier.tables import LookupCache

MAX_VISITS_PER_BRIDGE = 200  # on average; beyond that, copies are taken to multiply without end

_IN_PORT = FIELDS["in_port"]
_NOTHING_CUT = Conditions()


class Arrival(NamedTuple):
    """A bridge, and the header with which packets come to it. The header includes the port."""

    node: int
    header: Header

    @classmethod
    def by(cls, node: int, port: int, header: Header) -> "Arrival":
        return cls(node, Header(header.bits | (port << _IN_PORT.offset), header.original))

    @property
    def port(self) -> int:
        return _IN_PORT.read(self.header.bits)


@dataclass
class Visit:
    """An arrival of particular packets, linked to the visit that sent them."""

    arrival: Arrival
    packets: PacketSet
    previous: "Visit | None"
    log: list[str] | None = None
    drop_reason: str | None = None
    """Set if nothing left this bridge, or if a copy was lost here."""

    def back_to_source(self) -> Iterator["Visit"]:
        """This visit, then each earlier one."""
        visit: Visit | None = self
        while visit:
            yield visit
            visit = visit.previous

    def is_repeat(self) -> bool:
        if self.previous is None:
            return False
        return any(each.arrival == self.arrival for each in self.previous.back_to_source())


@dataclass
class Simulation:
    """What became of every copy of some packets, under one set of conditions."""

    deliveries: list[tuple[Visit, Sent]] = field(default_factory=list)
    stops: list[tuple[Arrival, PacketSet]] = field(default_factory=list)
    """The packets that were followed no further, because they reached a place in `stop_at`."""
    drops: list[Visit] = field(default_factory=list)
    loops: list[Visit] = field(default_factory=list)
    dependencies: Dependencies = field(default_factory=dict)


class Outcome(NamedTuple):
    """What a bridge does with an arrival."""

    sent: list[tuple[Sent, Arrival | None]]
    """Each copy that leaves, and where it comes next. None stands for the bridge's host."""
    dependencies: Dependencies
    drop_reason: str | None
    log: list[str] | None
    has_hashed: bool


class Simulator:
    """Moves the packets of one space. If `logged`, each visit lists the rules that it used."""

    def __init__(self, model: Model, space: PacketSpace, *, logged: bool = False) -> None:
        self.model, self.space, self._logged = model, space, logged
        self._lookups = LookupCache(space)
        self._outcomes: dict[tuple[object, ...], Outcome] = {}

    def first_arrival(self, source: int) -> Arrival:
        """Where a server's packets enter the fabric."""
        return Arrival.by(source, HOST_PORT, self.space.as_sent)

    def outcome(
        self, arrival: Arrival, cuts: frozenset[Cable], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        """What the bridge does with every packet that could make this arrival.

        With `choices` None, a hash gives all its results at once.
        """
        # Only this bridge's own cuts and choices matter, so many conditions share one result.
        node = arrival.node
        own_cuts = [cut for cut in cuts if node in cut]
        own_choices = [each for each in choices if each.node == node] if choices else ()
        key = arrival, choices is None, *own_cuts, *own_choices
        outcome = self._outcomes.get(key)
        if outcome is None:
            outcome = self._outcomes[key] = self._pass_through(arrival, cuts, choices)
            if choices is None and not outcome.has_hashed:  # then it is also right for no choices
                self._outcomes[(arrival, False, *own_cuts)] = outcome
        return outcome

    def _pass_through(
        self, arrival: Arrival, cuts: frozenset[Cable], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        bridge, space = self.model.bridge(arrival.node), self.space
        if arrival.port in bridge.peers:
            packets = space.everything
        else:
            packets = space.from_source(space.sources.index(arrival.node))
        log: list[str] | None = [] if self._logged else None
        conditions = BridgeConditions(bridge, space.as_sent, self.model.network.cut | cuts, choices)
        bridge_pass = BridgePass(bridge, self._lookups, conditions, log)
        sent, drop_reason = bridge_pass.run(packets, arrival.header)
        copies = [(each, _next_arrival(bridge, each)) for each in sent]
        return Outcome(copies, conditions.dependencies, drop_reason, log, conditions.has_hashed)

    def simulate(
        self,
        start: Arrival,
        packets: PacketSet,
        conditions: Conditions,
        stop_at: Mapping[Arrival, PacketSet],
    ) -> Simulation:
        """Follow every copy until it is delivered, is dropped, loops or is among `stop_at`."""
        simulation, both = Simulation(), self.space.both
        seen: set[Arrival] = set()
        looping = 0
        visits_left = MAX_VISITS_PER_BRIDGE * len(self.model.fabric.nodes)
        pending = [Visit(start, packets, None)]
        while pending:
            visit = pending.pop()
            if looping and not visit.packets & ~looping:
                continue
            visits_left -= 1
            if visits_left < 0 or (visit.arrival in seen and visit.is_repeat()):
                simulation.loops.append(visit)
                looping |= visit.packets
                continue
            seen.add(visit.arrival)
            outcome = self.outcome(visit.arrival, *conditions)
            visit.log, visit.drop_reason = outcome.log, outcome.drop_reason
            if outcome.drop_reason:
                simulation.drops.append(visit)
            for condition, dependent in outcome.dependencies.items():
                if affected := both(dependent, visit.packets):
                    add(simulation.dependencies, condition, affected)
            for sent, arrival in outcome.sent:
                going = both(sent.packets, visit.packets)
                if not going:
                    continue
                if arrival is None:
                    simulation.deliveries.append((visit, Sent(sent.port, going, sent.header)))
                    continue
                if stopping := going & stop_at.get(arrival, 0):
                    simulation.stops.append((arrival, stopping))
                    going = 0 if stopping == going else going ^ stopping
                if going:
                    pending.append(Visit(arrival, going, visit))
        return simulation

    def simulate_all(
        self,
        start: Arrival,
        packets: PacketSet,
        most_cuts: int,
        stop_at: Mapping[Arrival, PacketSet],
        given: Conditions = _NOTHING_CUT,
    ) -> Iterator[tuple[Conditions, PacketSet, Simulation]]:
        """Simulate under `given`, and under all further conditions that could change the result.

        A cut or a choice that no packet depended on changes nothing, so only those that some
        packet did depend on are added, one at a time. The fewest cuts come first. Each result
        comes with its conditions and the packets that they affect.
        """
        came_from = self.model.bridge(start.node).peers.get(start.port)
        cable_just_crossed = came_from.cable if came_from else None
        affected = {given: packets}
        tie_breaker = count()
        queue = [(0, 0, next(tie_breaker), given)]
        while queue:
            conditions = heapq.heappop(queue)[-1]
            cuts, choices = conditions
            packets = affected.pop(conditions)
            simulation = self.simulate(start, packets, conditions, stop_at)
            yield conditions, packets, simulation
            for condition, dependent in simulation.dependencies.items():
                if isinstance(condition, HashChoice):
                    further = Conditions(cuts, choices | {condition})
                elif len(cuts) < most_cuts and condition != cable_just_crossed:
                    further = Conditions(cuts | {condition}, choices)
                else:
                    continue
                if further not in affected:
                    entry = len(further.cuts), len(further.choices), next(tie_breaker), further
                    heapq.heappush(queue, entry)
                add(affected, further, dependent)


def _next_arrival(bridge: BridgeModel, sent: Sent) -> Arrival | None:
    peer = bridge.peers.get(sent.port)
    return Arrival.by(peer.node, peer.port, sent.header) if peer else None
