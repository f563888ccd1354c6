"""Clears whole sets of packets at once, under every set of cuts up to a limit.

With nothing cut, packets come to a modest number of arrivals. Each arrival *owes* some of its
packets one delivery, and the others none. An arrival keeps its word if, whatever is cut, its
packets get exactly what it owes them, from deliveries on the way and from the next of these
arrivals that they reach. Each is checked alone and may use every cut again, so no work is ever
repeated for a different source, or a different fault upstream. A packet is cleared if every
arrival on its way keeps its word and none leads back to itself.

That can only err on the side of caution, and `diagnosis` settles whatever is left.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cellring.verifier.journey import Arrival, Journey, Simulator
from cellring.verifier.model import Circumstances
from cellring.verifier.packets import PacketSet, add

Sets = dict[Arrival, PacketSet]


class Unproved(NamedTuple):
    uncleared: PacketSet
    leads: list[tuple[Circumstances, PacketSet]]
    """Where an arrival broke its word: the likely causes."""
    partitions: list[Circumstances]
    """Cuts under which packets were lost because no path was left for them."""


class Proof:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._model = simulator, simulator.model
        self._universe = universe = simulator.universe
        self._broadcast = universe.traffic.is_broadcast
        sent = universe.everything if self._broadcast else universe.everything & ~universe.to_self
        self._departures = {
            simulator.departure(source): universe.from_source(index) & sent
            for index, source in enumerate(universe.sources)
        }
        self._reach: Sets = dict(self._departures)
        self._leads_to: dict[Arrival, Sets] = defaultdict(dict)
        self._owes: Sets = defaultdict(int)
        self.delivered_after: dict[int, PacketSet] = defaultdict(int)
        """For unicast with nothing cut, the packets that arrive after each number of hops."""
        self._spread()
        self._settle(self._owes, self._owed)

    def doubts(self, most_cuts: int) -> Unproved:
        doubts = Unproved(0, [], [])
        broken = {arrival: self._broken(arrival, most_cuts, doubts) for arrival in self._reach}
        doubted = dict(self._reach)  # from the top down, so that packets in a loop stay in doubt

        def in_doubt(arrival: Arrival) -> PacketSet:
            packets = broken[arrival]
            for onward, going in self._leads_to[arrival].items():
                if doubted[onward]:
                    packets |= going & doubted[onward]
            return packets

        self._settle(doubted, in_doubt)
        wanted = self._universe.connected(self._model.network.parts)
        uncleared = 0
        for departure, packets in self._departures.items():
            uncleared |= packets & (doubted[departure] | wanted & ~self._owes[departure])
        return doubts._replace(uncleared=uncleared)

    def _spread(self) -> None:
        """Find the arrivals. Unicast advances hop by hop; a broadcast gathers packets en route."""
        is_server = self._model.fabric.is_server
        waiting, hops = dict(self._departures), 0
        while waiting:
            later: Sets = {}
            while waiting:
                arrival, packets = waiting.popitem()
                for sent, onward in self._simulator.outcome(arrival, frozenset(), None).sent:
                    if not (going := self._universe.both(sent.packets, packets)):
                        continue
                    if onward is None:
                        delivered = going & self._universe.to_server(arrival.node)
                        self._owes[arrival] |= delivered
                        self.delivered_after[hops] |= delivered
                        continue
                    add(self._leads_to[arrival], onward, going)
                    if new := going ^ going & self._reach.get(onward, 0):
                        add(self._reach, onward, new)
                        next_hop = is_server(onward.node) and not (self._broadcast and hops)
                        add(later if next_hop else waiting, onward, new)
            waiting, hops = later, hops + 1

    def _owed(self, arrival: Arrival) -> PacketSet:
        packets = self._owes[arrival]
        for onward, going in self._leads_to[arrival].items():
            packets |= going & self._owes[onward]
        return packets

    def _settle(self, sets: Sets, update: Callable[[Arrival], PacketSet]) -> None:
        """Bring the sets to a fixed point, working back from where packets end."""
        order = self._downstream_first()
        leads_here = defaultdict(list)
        for arrival in order:
            for onward in self._leads_to[arrival]:
                leads_here[onward].append(arrival)
        stale = set(order)
        while stale:
            for arrival in filter(stale.__contains__, order):
                stale.remove(arrival)
                if (packets := update(arrival)) != sets[arrival]:
                    sets[arrival] = packets
                    stale.update(leads_here[arrival])

    def _downstream_first(self) -> list[Arrival]:
        order: list[Arrival | None] = []
        seen: set[Arrival] = set()
        stack: list[tuple[Arrival | None, Iterator[Arrival]]] = [(None, iter(self._departures))]
        while stack:
            onward = next((each for each in stack[-1][1] if each not in seen), None)
            if onward is None:
                order.append(stack.pop()[0])
            else:
                seen.add(onward)
                stack.append((onward, iter(self._leads_to[onward])))
        return [arrival for arrival in order if arrival]

    def _broken(self, arrival: Arrival, most_cuts: int, doubts: Unproved) -> PacketSet:
        """The packets to which the arrival breaks its word."""
        let_down, reach = 0, self._reach
        everywhere = self._simulator.travel_in_all(arrival, reach[arrival], most_cuts, reach)
        for circumstances, packets, journey in everywhere:
            for onward, going in journey.handed_over:
                add(self._leads_to[arrival], onward, going)
            served, wronged = self._tally(journey)
            owed = self._owes[arrival] & packets
            if served == owed and not wronged:
                continue
            short = owed & ~served
            if short and circumstances.cuts:
                connected = self._universe.connected(self._model.parts_with(circumstances.cuts))
                if short & ~connected:
                    doubts.partitions.append(circumstances)
                short &= connected
            if broken := wronged | short | served & ~owed:
                doubts.leads.append((circumstances, broken))
                let_down |= broken
        return let_down

    def _tally(self, journey: Journey) -> tuple[PacketSet, PacketSet]:
        """The packets that got a delivery or the promise of one, and those that were wronged."""
        universe = self._universe
        served = wronged = 0
        shares = [going & self._owes[onward] for onward, going in journey.handed_over]
        for visit in journey.loops:
            wronged |= visit.packets
        for visit, sent in journey.deliveries:
            theirs = sent.packets & universe.to_server(visit.arrival.node)
            shares.append(theirs)
            wronged |= theirs ^ theirs & universe.intact(sent.header)
            if self._broadcast:
                wronged |= theirs & universe.to_self
            elif not universe.traffic.shouted:
                wronged |= sent.packets ^ theirs
        for share in shares:
            wronged |= served & share
            served |= share
        return served, wronged
