"""Proves whole sets of packets correct at once, under every set of faults up to a limit.

The argument is by induction over arrivals. An arrival is a bridge, a port and a header.

1. With no faults, packets come to a modest number of arrivals. From each arrival, some of its
   packets are *expected* to be delivered once, and the others not at all.
2. Each arrival is checked alone. Its packets are followed, under every set of faults, until they
   are delivered or reach another of those arrivals. Reaching one that expects a delivery counts
   as a delivery. The arrival *holds* for a packet if the count is as expected.
3. A packet is proved if every arrival on its way holds for it, and none leads back to itself.

Two things keep the work small for rules that use tunnels:

- A bridge's work is cut at *forks* and *departures*, which count as arrivals, so that what lies
  beyond them is tried once for all the ways in. A fork is a look-up that sends packets several
  ways, with no trace of the port that they came in by. A *landing* is an arrival with no such
  trace that hands some packets to the host. A departure is a failover group that a fork, a landing
  or the sender's own bridge ends with. It is a *checkpoint*, as is a fork or landing that has one.
- A unicast packet that has gone round a fault may never come back to the first set of arrivals. So
  any checkpoint that it reaches is added, and is expected to deliver every packet. If only one set
  of faults leads there, with no room for another fault, it is checked under that set alone.

Each arrival may use all the faults again, so no work is repeated for a different source or a
different fault upstream. That can leave a correct packet unproved, but never proves a wrong one.
`search` settles the unproved packets.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import Fault, FaultBudget
from cellring.verifier.fixpoint import ByArrival, Ways, solve
from cellring.verifier.packets import PacketSet, add, without
from cellring.verifier.reach import passages
from cellring.verifier.simulator import Arrival, Simulation, Simulator, Stops


@dataclass
class Unproved:
    packets: PacketSet = 0
    suspects: list[tuple[Conditions, PacketSet]] = field(default_factory=list)
    """The conditions and packets for which some arrival does not hold: the likely causes."""
    partitions: list[Conditions] = field(default_factory=list)
    """Faults that left no path for some packets between two servers that were still alive."""


class Proof:
    """The proof for some packets of one simulator, given by the arrivals that they start from."""

    def __init__(self, simulator: Simulator, first_arrivals: ByArrival) -> None:
        self._simulator, self._model = simulator, simulator.model
        self._space = simulator.space
        self._is_broadcast = simulator.space.packet_class.is_broadcast
        self._first_arrivals = first_arrivals
        self._reaching: ByArrival = dict(self._first_arrivals)
        self._leads_to: Ways = defaultdict(dict, {each: {} for each in first_arrivals})
        self._expected: ByArrival = defaultdict(int)
        self.delivered_after: dict[int, PacketSet] = defaultdict(int)
        """For unicast with no faults, the packets that arrive after each number of hops."""
        self._find_arrivals()
        solve(self._expected, self._expected_here_or_later, self._leads_to)
        self._to_check = dict(self._reaching)
        """Also has the checkpoints that packets reach after faults."""
        self._unchecked: list[Arrival] = []
        self._only_under: dict[Arrival, frozenset[Fault]] = {}
        """The checkpoints to which just one set of faults leads, with no room for another."""
        if not self._is_broadcast:
            for arrival in self._reaching:
                if simulator.outcome(arrival, frozenset(), None).is_checkpoint:
                    self._add_checkpoint(arrival)

    def ways_to_delivery(self) -> Ways:
        """Before `unproved` is called, these are the ways that packets take with no faults."""
        return {
            arrival: {onward: going & self._expected[onward] for onward, going in ways.items()}
            for arrival, ways in self._leads_to.items()
        }

    def unproved(self, budget: FaultBudget, *, any_will_do: bool = False) -> Unproved:
        """What cannot be proved under the faults that the budget allows, or just some of it."""
        result, failing = Unproved(), {}
        self._unchecked, self._only_under = list(self._to_check), {}
        while self._unchecked:
            arrival = self._unchecked.pop()
            failing[arrival] = self._check(arrival, budget, result)
            if any_will_do and result.suspects:
                return Unproved(packets=result.suspects[0][1])
        # Every packet starts unproved, so that those in a loop stay so.
        unproved = dict(self._to_check)

        def failing_here_or_later(arrival: Arrival) -> PacketSet:
            packets = failing[arrival]
            for onward, going in self._leads_to[arrival].items():
                if unproved[onward]:
                    packets |= going & unproved[onward]
            return packets

        solve(unproved, failing_here_or_later, self._leads_to)
        for part in self._model.network.parts:
            within_reach = self._space.to_any(part)
            for source in part.intersection(self._space.sources):
                arrival = self._simulator.first_arrival(source)
                owed = without(within_reach, self._space.to_server(source))
                never_delivered = without(owed, self._expected[arrival])
                result.packets |= self._first_arrivals[arrival] & (
                    unproved[arrival] | never_delivered
                )
        return result

    def _find_arrivals(self) -> None:
        for arrival, _, onward, going, hops in passages(self._simulator, self._reaching):
            if onward:
                add(self._leads_to[arrival], onward, going)
            else:
                delivered = going & self._space.to_server(arrival.node)
                self._expected[arrival] |= delivered
                self.delivered_after[hops] |= delivered

    def _expected_here_or_later(self, arrival: Arrival) -> PacketSet:
        packets = self._expected[arrival]
        for onward, going in self._leads_to[arrival].items():
            packets |= going & self._expected[onward]
        return packets

    def _check(self, arrival: Arrival, budget: FaultBudget, result: Unproved) -> PacketSet:
        """The packets for which the arrival does not hold. The causes are added to `result`."""
        stops_under = partial(self._stops, arrival)
        failing, to_check = 0, self._to_check[arrival]
        given = Conditions(self._only_under.get(arrival, frozenset()))
        simulations = self._simulator.simulate_all(arrival, to_check, budget, stops_under, given)
        for conditions, packets, simulation in simulations:
            for onward, going in simulation.stops:
                add(self._leads_to[arrival], onward, going)
                if onward in self._only_under or without(going, self._to_check.get(onward, 0)):
                    self._reach(onward, conditions.faults, budget)
            delivered, mishandled = self._tally(simulation)
            expected = self._expected[arrival] & packets
            if delivered == expected and not mishandled:
                continue
            missing, unexpected = without(expected, delivered), without(delivered, expected)
            if missing and conditions.faults:
                missing = self._unexcused(missing, arrival, conditions, result)
            if wrong := mishandled | missing | unexpected:
                failing |= wrong
                # Other packets come only after faults, and those are not among the conditions.
                if usual := wrong & self._reaching.get(arrival, 0):
                    result.suspects.append((conditions, usual))
        return failing

    def _stops(self, arrival: Arrival, faults: frozenset[Fault]) -> Stops:
        if self._is_broadcast:
            return Stops(self._reaching)
        # A packet with no way left is followed to its end, as no landing would deliver it.
        stopping = self._space.everything
        if self._may_split(faults):
            stranded = [each for each in self._cut_off(arrival, faults) if each not in faults]
            if stranded:
                stopping ^= self._space.to_any(stranded)
        return Stops(self._reaching, stopping)

    def _may_split(self, faults: frozenset[Fault]) -> bool:
        """The search for what is cut off is slow, and only saves work where a split is likely."""
        if not faults:
            return False
        connectivity = self._model.fabric.connectivity
        if len(faults) > 1:
            return len(faults) >= connectivity
        return len(self._model.network_with(faults).cut) >= connectivity

    def _reach(self, checkpoint: Arrival, faults: frozenset[Fault], budget: FaultBudget) -> None:
        """See to it that a checkpoint is checked, now that these faults bring packets there."""
        if checkpoint in self._only_under:
            if self._only_under[checkpoint] == faults:
                return
            del self._only_under[checkpoint]
        elif checkpoint not in self._to_check and len(faults) == budget.most:
            self._only_under[checkpoint] = faults
        self._add_checkpoint(checkpoint)

    def _add_checkpoint(self, arrival: Arrival) -> None:
        """Check it for every packet at once, rather than again for each that a fault may bring."""
        everything = self._space.everything
        lost = self._reaching.get(arrival, 0) & ~self._expected[arrival]
        self._expected[arrival] = everything ^ lost if lost else everything
        self._to_check[arrival] = everything
        self._unchecked.append(arrival)

    def _unexcused(
        self, missing: PacketSet, arrival: Arrival, conditions: Conditions, result: Unproved
    ) -> PacketSet:
        """Leave out the packets that could not have come here, or had no way on from here."""
        space, faults = self._space, conditions.faults
        dead = [each for each in faults if isinstance(each, int) and each in space.targets]
        missing = without(missing, space.from_any(dead) | space.to_any(dead))
        if not missing:
            return 0
        if self._model.is_split_by(faults):
            result.partitions.append(conditions)
        cut_off = self._cut_off(arrival, faults)
        return without(missing, space.from_any(cut_off) | space.to_any(cut_off))

    def _cut_off(self, arrival: Arrival, faults: frozenset[Fault]) -> list[int]:
        """The servers, dead or alive, with no path to this arrival."""
        fabric, router = self._model.fabric, arrival.node
        if not fabric.holds_routes(router):  # a mini-switch has no host, so no departures
            router = self._model.bridge(router).peers[arrival.port].node
        parts = self._model.network_with(faults).router_parts
        others = (other for part in parts if router not in part for other in part)
        return list(filter(fabric.is_server, others))

    def _tally(self, simulation: Simulation) -> tuple[PacketSet, PacketSet]:
        """The packets that count as delivered, and those that were mishandled.

        Mishandled means looped, altered, duplicated, handed to the wrong host or left undecided.
        """
        space = self._space
        delivered = mishandled = 0
        copies = [going & self._expected[onward] for onward, going in simulation.stops]
        for visit in simulation.loops:
            mishandled |= visit.packets
        for _, escape in simulation.escapes:
            if escape.kind == "undecided":
                mishandled |= escape.packets
        for visit, sent in simulation.deliveries:
            for_this_host = sent.packets & space.to_server(visit.arrival.node)
            copies.append(for_this_host)
            mishandled |= without(for_this_host, space.intact(sent.header))
            if self._is_broadcast:
                mishandled |= for_this_host & space.to_self
            elif not space.packet_class.others_may_hear:
                mishandled |= without(sent.packets, for_this_host)
        for packets in copies:
            mishandled |= delivered & packets
            delivered |= packets
        return delivered, mishandled
