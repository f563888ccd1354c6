"""Clears every server's broadcasts at once, with a bit for each source and none for a target.

No rule can see which server a copy is for, so it is enough to note the hosts that get one.

1. With no faults, each broadcast must reach every other host of its part once, and must come to
   no arrival twice.
2. From each of those arrivals, every set of faults must be harmless: the copies rejoin their usual
   ways further on, having reached the same live hosts as they would have by then.

By induction from the ends of the usual ways, every live host then gets one copy under any of the
faults. This asks more than correctness does, so `search` settles whatever fails it.
"""

from collections.abc import Iterable
from typing import TypeVar

from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import FaultBudget
from cellring.verifier.fixpoint import ByArrival
from cellring.verifier.outputs import Sent
from cellring.verifier.packets import PacketSet, without
from cellring.verifier.reach import passages
from cellring.verifier.simulator import Arrival, Simulation, Simulator, Stops

Place = TypeVar("Place")


class _UnprovedError(Exception):
    pass


class BroadcastProof:
    """For a simulator whose space has every server as a source, and a single target."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._space = simulator, simulator.space
        self._reaching: ByArrival = {
            simulator.first_arrival(source): self._space.from_source(source)
            for source in self._space.sources
        }

    def holds(self, budget: FaultBudget) -> bool:
        """Whether every broadcast is proved right, under the faults that the budget allows."""
        try:
            self._check_usual_ways()
            if budget.most:
                for arrival in self._reaching:
                    self._check_under_faults(arrival, budget)
        except _UnprovedError:
            return False
        return True

    def _check_usual_ways(self) -> None:
        space, deliveries = self._space, []
        for arrival, sent, onward, packets, _ in passages(self._simulator, self._reaching):
            if onward:
                _require(not packets & self._reaching.get(onward, 0))
            else:
                deliveries.append((arrival, sent._replace(packets=packets)))
        for arrival, packets in self._reaching.items():
            outcome = self._simulator.outcome(arrival, frozenset(), None)
            _require(not outcome.has_hashed)
            _require(not any(escape.packets & packets for escape in outcome.escapes))
        heard = self._heard(deliveries)
        for part in self._simulator.model.network.parts:
            senders = space.from_any(part)
            for host in part:
                _require(heard.get(host, 0) == senders ^ space.from_source(host))

    def _check_under_faults(self, arrival: Arrival, budget: FaultBudget) -> None:
        simulator, stops = self._simulator, Stops(self._reaching)
        tries = simulator.simulate_all(arrival, self._reaching[arrival], budget, lambda _: stops)
        for conditions, packets, faulty in tries:
            if not conditions.faults:
                continue
            _require(not (faulty.loops or faulty.escapes))
            dead = [each for each in conditions.faults if isinstance(each, int)]
            packets = without(packets, self._space.from_any(dead))
            rejoined = _once_each((onward, going & packets) for onward, going in faulty.stops)
            usual = simulator.simulate(arrival, packets, Conditions(), Stops(rejoined))
            _require(_once_each(usual.stops) == rejoined)
            _require(self._heard_in(usual, packets, dead) == self._heard_in(faulty, packets, dead))

    def _heard_in(
        self, simulation: Simulation, packets: PacketSet, dead: list[int]
    ) -> dict[int, PacketSet]:
        return self._heard(
            (visit.arrival, sent._replace(packets=sent.packets & packets))
            for visit, sent in simulation.deliveries
            if visit.arrival.node not in dead
        )

    def _heard(self, deliveries: Iterable[tuple[Arrival, Sent]]) -> dict[int, PacketSet]:
        """The packets that each host gets. It must get each once, and as it was sent."""
        copies = []
        for arrival, sent in deliveries:
            _require(not without(sent.packets, self._space.intact(sent.header)))
            copies.append((arrival.node, sent.packets))
        return _once_each(copies)


def _once_each(copies: Iterable[tuple[Place, PacketSet]]) -> dict[Place, PacketSet]:
    """The packets that come to each place. None may come twice."""
    by_place: dict[Place, PacketSet] = {}
    for place, packets in copies:
        if packets:
            earlier = by_place.get(place, 0)
            _require(not earlier & packets)
            by_place[place] = earlier | packets
    return by_place


def _require(condition: bool) -> None:
    if not condition:
        raise _UnprovedError
