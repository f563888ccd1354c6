"""Follows packets across the fabric, under one set of conditions or under all that matter."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from cellring.rules.fields import FIELDS
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.fabric import HOST_PORT
from cellring.verifier.bridge import BridgePass, Call, Deferred
from cellring.verifier.conditions import BridgeConditions, Conditions, Dependencies, HashChoice
from cellring.verifier.faults import Fault, FaultBudget
from cellring.verifier.model import BridgeModel, Model
from cellring.verifier.outputs import Drop, Escape, Sent
from cellring.verifier.packets import Header, PacketSet, PacketSpace, add
from cellring.verifier.tables import LookupCache
from cellring.verifier.wildcards import WildcardCache

MAX_VISITS_PER_BRIDGE = 200  # on average; beyond that, copies are taken to multiply without end

_IN_PORT = FIELDS["in_port"]
_NO_PORT = 0  # packets on their way to a departure have not left the bridge
_NO_FAULTS = Conditions()


@dataclass(slots=True, eq=False)
class Arrival:
    """A bridge, and the header with which packets come to it. The header includes the port.

    A simulator makes each only once, so that they are quick to compare and to look up.
    """

    node: int
    header: Header
    call: Call | None = None
    """Set for a fork or a departure: the packets are part of the way through the bridge."""

    @property
    def port(self) -> int:
        return _IN_PORT.read(self.header.bits)

    @property
    def is_fork(self) -> bool:
        return self.call is not None and self.call.group is None

    def ends_hop(self, fabric: Fabric) -> bool:
        return self.call is None and fabric.holds_routes(self.node)


@dataclass(slots=True)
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

    def nodes(self) -> list[int]:
        """The way from the source to here."""
        return [visit.arrival.node for visit in self.back_to_source()][::-1]

    def is_repeat(self) -> bool:
        if self.previous is None:
            return False
        return any(each.arrival == self.arrival for each in self.previous.back_to_source())


@dataclass
class Simulation:
    """What became of every copy of some packets, under one set of conditions."""

    deliveries: list[tuple[Visit, Sent]] = field(default_factory=list)
    stops: list[tuple[Arrival, PacketSet]] = field(default_factory=list)
    """The packets that were followed no further, because they reached one of the `Stops`."""
    drops: list[Visit] = field(default_factory=list)
    loops: list[Visit] = field(default_factory=list)
    escapes: list[tuple[Visit, Escape]] = field(default_factory=list)
    steps: list[tuple[Visit, "Outcome"]] = field(default_factory=list)
    """Each visit to a bridge on the way, and what the bridge did."""

    def stop(self, arrival: Arrival, packets: PacketSet, stopping: PacketSet) -> PacketSet:
        """Stop those of the packets that are among `stopping`, and return the rest."""
        stopped = packets if packets is stopping else packets & stopping
        if stopped == packets:
            self.stops.append((arrival, packets))
            return 0
        if stopped:
            self.stops.append((arrival, stopped))
        return packets ^ stopped


class Stops(NamedTuple):
    """Where a simulation need follow packets no further."""

    known: Mapping[Arrival, PacketSet] = {}
    """Each arrival, with the packets that stop there."""
    at_checkpoints: PacketSet = 0
    """These also stop at every checkpoint."""


class Outcome(NamedTuple):
    """What a bridge does with an arrival."""

    sent: list[tuple[Sent, Arrival | None]]
    """Each copy that leaves, and where it comes next. None stands for the bridge's host."""
    dependencies: Dependencies
    drop_reason: str | None
    log: list[str] | None
    has_hashed: bool
    is_checkpoint: bool
    """The arrival is a departure, or a fork or landing that has some."""
    drops: list[Drop]
    escapes: list[Escape]
    dead_bits: int
    carried_bits: int


_NO_STOPS = Stops()


class Simulator:
    """Moves the packets of one space.

    If `logged`, each visit lists the rules that it used. With `departures`, each fork and
    departure is a visit of its own, which all the ways into that bridge share.
    """

    def __init__(
        self, model: Model, space: PacketSpace, *, logged: bool = False, departures: bool = False
    ) -> None:
        self.model, self.space = model, space
        self._logged, self._departures = logged, departures
        self._most_visits = MAX_VISITS_PER_BRIDGE * len(model.fabric.nodes)
        self._lookups = LookupCache(space)
        self._arrivals: dict[tuple[object, ...], Arrival] = {}
        self._outcomes: dict[tuple[object, ...], Outcome] = {}
        self._forks: WildcardCache[Arrival] = WildcardCache()
        self._passes: WildcardCache[tuple[int, Outcome]] = WildcardCache()

    def first_arrival(self, source: int) -> Arrival:
        """Where a server's packets enter the fabric."""
        return self.arrival_by(source, HOST_PORT, self.space.as_sent)

    def arrival_by(self, node: int, port: int, header: Header) -> Arrival:
        """The arrival of packets with this header by a port of a node's bridge."""
        return self._arrival(node, header.bits | (port << _IN_PORT.offset), header.original)

    def _arrival(self, node: int, bits: int, original: int, call: Call | None = None) -> Arrival:
        key = node, bits, original, call
        arrival = self._arrivals.get(key)
        if arrival is None:
            arrival = self._arrivals[key] = Arrival(node, Header(bits, original), call)
        return arrival

    def _next_arrival(self, bridge: BridgeModel, sent: Sent) -> Arrival | None:
        peer = bridge.peers.get(sent.port)
        return self.arrival_by(peer.node, peer.port, sent.header) if peer else None

    def outcome(
        self, arrival: Arrival, faults: frozenset[Fault], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        """What the bridge does with every packet that could make this arrival.

        With `choices` None, a hash gives all its results at once.
        """
        own_cuts = self.model.cuts_by_node(faults).get(arrival.node, ())
        return self._outcome(arrival, own_cuts, choices)

    def _outcome(
        self, arrival: Arrival, cuts: tuple[Cable, ...], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        """Only this bridge's own cuts and choices matter, so many conditions share one result."""
        if choices:
            choices = frozenset(each for each in choices if each.node == arrival.node)
        outcome = self._outcomes.get((arrival, cuts, choices))
        if outcome is None:
            outcome = self._new_outcome(arrival, cuts, choices)
            self._outcomes[arrival, cuts, choices] = outcome
            if choices is None and not outcome.has_hashed:  # then it is also right for no choices
                self._outcomes[arrival, cuts, frozenset()] = outcome
        return outcome

    def _new_outcome(
        self, arrival: Arrival, cuts: tuple[Cable, ...], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        """An earlier pass will do if it met none of these cuts, or only carried other bits."""
        if cuts:
            uncut = self._outcome(arrival, (), choices)
            if uncut.dependencies.keys().isdisjoint(cuts):
                return uncut
        bits, original = arrival.header
        place = arrival.node, arrival.call, original, cuts, choices
        if known := self._passes.get(place, bits):
            earlier_bits, outcome = known
            return self._with_bits_flipped(outcome, bits ^ earlier_bits)
        outcome = self._pass_through(arrival, cuts, choices)
        if outcome.carried_bits:
            self._passes.add(place, bits, outcome.carried_bits, (bits, outcome))
        return outcome

    def _with_bits_flipped(self, outcome: Outcome, flipped: int) -> Outcome:
        copies = []
        for (port, packets, (bits, original)), onward in outcome.sent:
            if onward:
                onward = self._arrival(onward.node, onward.header.bits ^ flipped, original)
            copies.append((Sent(port, packets, Header(bits ^ flipped, original)), onward))
        return Outcome(copies, *outcome[1:])

    def _pass_through(
        self, arrival: Arrival, cuts: tuple[Cable, ...], choices: frozenset[HashChoice] | None
    ) -> Outcome:
        bridge, space = self.model.bridge(arrival.node), self.space
        is_from_host = bridge.is_host_port(arrival.port)
        if arrival.call or not is_from_host:
            packets = space.everything
        else:
            space, packets = space.sent_by(arrival.node)
        log: list[str] | None = [] if self._logged else None
        cut = self.model.network.cut.union(cuts)
        conditions = BridgeConditions(bridge, space.as_sent, cut, choices)
        bridge_pass = BridgePass(bridge, space, self._lookups, conditions, log)
        if arrival.call:
            sent, drop_reason = bridge_pass.resume(Deferred(arrival.call, packets, arrival.header))
        else:
            defer = self._departures and self.model.fabric.holds_routes(arrival.node)
            sent, drop_reason = bridge_pass.run(packets, arrival.header, defer=defer)
        copies = [(each, self._next_arrival(bridge, each)) for each in sent]
        is_checkpoint = arrival.call is not None and not arrival.is_fork
        for call, leaving, header in bridge_pass.deferred:
            onward = self._arrival(arrival.node, *header, call)
            if onward.is_fork:
                onward = self._first_fork_like(onward)
            elif not is_from_host:
                is_checkpoint = True
            copies.append((Sent(_NO_PORT, leaving, onward.header), onward))
        return Outcome(
            copies,
            conditions.dependencies,
            drop_reason,
            log,
            conditions.has_hashed,
            is_checkpoint,
            bridge_pass.drops,
            bridge_pass.escapes,
            bridge_pass.dead_bits,
            bridge_pass.carried_bits,
        )

    def _first_fork_like(self, fork: Arrival) -> Arrival:
        """The first fork found that differs from this in dead bits alone, and so does the same.

        What is left of a tunnel's tag is such bits. So all the ways into a bridge meet at one
        fork, and the work grows with a node's degree rather than with its square.
        """
        place, bits = (fork.node, fork.call, fork.header.original), fork.header.bits
        if known := self._forks.get(place, bits):
            return known
        self._forks.add(place, bits, self._outcome(fork, (), None).dead_bits, fork)
        return fork

    def simulate(
        self,
        start: Arrival,
        packets: PacketSet,
        conditions: Conditions,
        stops: Stops = _NO_STOPS,
    ) -> Simulation:
        """Follow every copy until it is delivered, is dropped, loops or comes to a stop."""
        simulation, both = Simulation(), self.space.both
        cuts_at, choices = self.model.cuts_by_node(conditions.faults), conditions.choices
        seen: set[Arrival] = set()
        looping = 0
        visits_left = self._most_visits
        pending = [Visit(start, packets, None)]
        while pending:
            visit = pending.pop()
            here = visit.arrival
            if looping and not visit.packets & ~looping:
                continue
            visits_left -= 1
            if visits_left < 0 or (here in seen and visit.is_repeat()):
                simulation.loops.append(visit)
                looping |= visit.packets
                continue
            seen.add(here)
            outcome = self._outcome(here, cuts_at.get(here.node, ()), choices)
            if outcome.is_checkpoint and visit.previous:
                visit.packets = simulation.stop(here, visit.packets, stops.at_checkpoints)
                if not visit.packets:
                    continue
            visit.log, visit.drop_reason = outcome.log, outcome.drop_reason
            if outcome.drop_reason:
                simulation.drops.append(visit)
            simulation.steps.append((visit, outcome))
            for escape in outcome.escapes:
                if escaping := escape.packets & visit.packets:
                    simulation.escapes.append((visit, escape._replace(packets=escaping)))
            for sent, arrival in outcome.sent:
                going = both(sent.packets, visit.packets)
                if not going:
                    continue
                if arrival is None:
                    simulation.deliveries.append((visit, Sent(sent.port, going, sent.header)))
                    continue
                if stopping := stops.known.get(arrival):
                    going = simulation.stop(arrival, going, stopping)
                if going:
                    pending.append(Visit(arrival, going, visit))
        return simulation

    def simulate_all(
        self,
        start: Arrival,
        packets: PacketSet,
        budget: FaultBudget,
        stops_under: Callable[[frozenset[Fault]], Stops] = lambda _: _NO_STOPS,
        given: Conditions = _NO_FAULTS,
    ) -> Iterator[tuple[Conditions, PacketSet, Simulation]]:
        """Simulate under `given`, and under all further conditions that could change the result.

        A fault or a choice that no packet depended on changes nothing, so only those that some
        packet did depend on are added, one at a time. The fewest faults come first. Each result
        comes with its conditions and the packets that they affect.
        """
        known_to_work: set[Fault] = {start.node}
        if came_from := self.model.bridge(start.node).peers.get(start.port):
            known_to_work |= {came_from.cable, came_from.node}
        affected = {given: packets}
        tie_breaker = count()
        queue = [(0, 0, next(tie_breaker), given)]
        while queue:
            conditions = heapq.heappop(queue)[-1]
            packets = affected.pop(conditions)
            simulation = self.simulate(start, packets, conditions, stops_under(conditions.faults))
            yield conditions, packets, simulation
            may_fail = len(conditions.faults) < budget.most
            for dependency, dependent in self.dependencies(simulation, may_fail).items():
                for further in self._upsetting(dependency, conditions, budget):
                    if not further.faults.isdisjoint(known_to_work):
                        continue
                    if further not in affected:
                        size = len(further.faults), len(further.choices)
                        heapq.heappush(queue, (*size, next(tie_breaker), further))
                    add(affected, further, dependent)

    def dependencies(self, simulation: Simulation, on_cables: bool) -> Dependencies:
        """The choices that the packets depended on, and if asked the cables too."""
        dependencies: Dependencies = {}
        for visit, outcome in simulation.steps:
            if not (on_cables or outcome.has_hashed):
                continue
            for dependency, dependent in outcome.dependencies.items():
                is_wanted = on_cables or isinstance(dependency, HashChoice)
                if is_wanted and (affected := self.space.both(dependent, visit.packets)):
                    add(dependencies, dependency, affected)
        return dependencies

    def _upsetting(
        self, dependency: Cable | HashChoice, conditions: Conditions, budget: FaultBudget
    ) -> list[Conditions]:
        """The conditions with one more choice or fault, under which the dependency is not met."""
        faults, choices = conditions
        if isinstance(dependency, HashChoice):
            return [Conditions(faults, choices | {dependency})]
        causes = budget.causes(self.model.fabric, dependency)
        return [Conditions(faults | {cause}, choices) for cause in causes]
