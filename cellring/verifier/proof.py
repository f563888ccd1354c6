"""Proves whole sets of packets correct at once, under every set of cuts up to a limit.

The argument is by induction over arrivals. An arrival is a bridge, a port and a header.

1. With nothing cut, packets come to a modest number of arrivals. From each arrival, some of its
   packets are *expected* to be delivered once, and the others not at all.
2. Each arrival is checked alone. Its packets are followed, under every set of cuts, until they
   are delivered or reach another of those arrivals. Reaching one that expects a delivery counts
   as a delivery. The arrival *holds* for a packet if the count is as expected.
3. A packet is proved if every arrival on its way holds for it, and none leads back to itself.

Each arrival may use all the cuts again, so no work is repeated for a different source or a
different fault upstream. That can leave a correct packet unproved, but never proves a wrong one.
`diagnosis` settles the unproved packets.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cellring.verifier.conditions import Conditions
from cellring.verifier.packets import PacketSet, add
from cellring.verifier.simulator import Arrival, Simulation, Simulator

ByArrival = dict[Arrival, PacketSet]


@dataclass
class Unproved:
    packets: PacketSet = 0
    suspects: list[tuple[Conditions, PacketSet]] = field(default_factory=list)
    """The conditions and packets for which some arrival does not hold: the likely causes."""
    partitions: list[Conditions] = field(default_factory=list)
    """Cuts under which packets were lost because no path was left for them."""


class Proof:
    """The proof for all the packets of one simulator."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._model = simulator, simulator.model
        self._space = space = simulator.space
        self._is_broadcast = space.packet_class.is_broadcast
        sent = space.everything if self._is_broadcast else space.everything & ~space.to_self
        self._first_arrivals = {
            simulator.first_arrival(source): space.from_source(index) & sent
            for index, source in enumerate(space.sources)
        }
        self._reaching: ByArrival = dict(self._first_arrivals)
        self._leads_to: dict[Arrival, ByArrival] = defaultdict(dict)
        self._expected: ByArrival = defaultdict(int)
        self.delivered_after: dict[int, PacketSet] = defaultdict(int)
        """For unicast with nothing cut, the packets that arrive after each number of hops."""
        self._find_arrivals()
        self._solve(self._expected, self._expected_here_or_later)

    def unproved(self, most_cuts: int) -> Unproved:
        """What cannot be proved when up to `most_cuts` cables are cut."""
        result = Unproved()
        failing = {each: self._check(each, most_cuts, result) for each in self._reaching}
        # Every packet starts unproved, so that those in a loop stay so.
        unproved = dict(self._reaching)

        def failing_here_or_later(arrival: Arrival) -> PacketSet:
            packets = failing[arrival]
            for onward, going in self._leads_to[arrival].items():
                if unproved[onward]:
                    packets |= going & unproved[onward]
            return packets

        self._solve(unproved, failing_here_or_later)
        connected = self._space.connected(self._model.network.parts)
        for arrival, packets in self._first_arrivals.items():
            never_delivered = connected & ~self._expected[arrival]
            result.packets |= packets & (unproved[arrival] | never_delivered)
        return result

    def _find_arrivals(self) -> None:
        """Unicast advances a hop at a time, so that hops can be counted.

        A broadcast does so only for its first hop. It then runs ahead, and takes along the other
        sources' packets that are waiting on its way, which saves most of the steps.
        """
        is_server = self._model.fabric.is_server
        this_hop, hops = dict(self._first_arrivals), 0
        while this_hop:
            next_hop: ByArrival = {}
            counting_hops = hops == 0 or not self._is_broadcast
            while this_hop:
                arrival, packets = this_hop.popitem()
                for onward, new in self._advance(arrival, packets, hops):
                    ends_hop = counting_hops and is_server(onward.node)
                    add(next_hop if ends_hop else this_hop, onward, new)
            this_hop, hops = next_hop, hops + 1

    def _advance(
        self, arrival: Arrival, packets: PacketSet, hops: int
    ) -> Iterator[tuple[Arrival, PacketSet]]:
        """Record where a bridge sends the packets. Yield those that are new at the next one."""
        for sent, onward in self._simulator.outcome(arrival, frozenset(), None).sent:
            going = self._space.both(sent.packets, packets)
            if not going:
                continue
            if onward is None:
                delivered = going & self._space.to_server(arrival.node)
                self._expected[arrival] |= delivered
                self.delivered_after[hops] |= delivered
                continue
            add(self._leads_to[arrival], onward, going)
            if new := _without(going, self._reaching.get(onward, 0)):
                add(self._reaching, onward, new)
                yield onward, new

    def _expected_here_or_later(self, arrival: Arrival) -> PacketSet:
        packets = self._expected[arrival]
        for onward, going in self._leads_to[arrival].items():
            packets |= going & self._expected[onward]
        return packets

    def _solve(self, sets: ByArrival, update: Callable[[Arrival], PacketSet]) -> None:
        """Update the sets until none changes, working back from where packets end."""
        order = self._downstream_first()
        leads_here = defaultdict(list)
        for arrival in order:
            for onward in self._leads_to[arrival]:
                leads_here[onward].append(arrival)
        stale = set(order)
        while stale:
            for arrival in order:
                if arrival not in stale:
                    continue
                stale.remove(arrival)
                packets = update(arrival)
                if packets != sets[arrival]:
                    sets[arrival] = packets
                    stale.update(leads_here[arrival])

    def _downstream_first(self) -> list[Arrival]:
        """A depth-first post-order. It uses no recursion, since a ring can be very long."""
        order: list[Arrival] = []
        seen = set(self._first_arrivals)
        stack = [(each, iter(self._leads_to[each])) for each in reversed(self._first_arrivals)]
        while stack:
            arrival, successors = stack[-1]
            for onward in successors:
                if onward not in seen:
                    seen.add(onward)
                    stack.append((onward, iter(self._leads_to[onward])))
                    break
            else:
                stack.pop()
                order.append(arrival)
        return order

    def _check(self, arrival: Arrival, most_cuts: int, result: Unproved) -> PacketSet:
        """The packets for which the arrival does not hold. The causes are added to `result`."""
        failing, reaching = 0, self._reaching
        simulations = self._simulator.simulate_all(arrival, reaching[arrival], most_cuts, reaching)
        for conditions, packets, simulation in simulations:
            for onward, going in simulation.stops:
                add(self._leads_to[arrival], onward, going)
            delivered, mishandled = self._tally(simulation)
            expected = self._expected[arrival] & packets
            if delivered == expected and not mishandled:
                continue
            missing, unexpected = expected & ~delivered, delivered & ~expected
            if missing and conditions.cuts:
                connected = self._space.connected(self._model.parts_with(conditions.cuts))
                if missing & ~connected:
                    result.partitions.append(conditions)
                missing &= connected
            if wrong := mishandled | missing | unexpected:
                result.suspects.append((conditions, wrong))
                failing |= wrong
        return failing

    def _tally(self, simulation: Simulation) -> tuple[PacketSet, PacketSet]:
        """The packets that count as delivered, and those that were mishandled.

        Mishandled means looped, altered, duplicated or handed to the wrong host.
        """
        space = self._space
        delivered = mishandled = 0
        copies = [going & self._expected[onward] for onward, going in simulation.stops]
        for visit in simulation.loops:
            mishandled |= visit.packets
        for visit, sent in simulation.deliveries:
            for_this_host = sent.packets & space.to_server(visit.arrival.node)
            copies.append(for_this_host)
            mishandled |= _without(for_this_host, space.intact(sent.header))
            if self._is_broadcast:
                mishandled |= for_this_host & space.to_self
            elif not space.packet_class.others_may_hear:
                mishandled |= _without(sent.packets, for_this_host)
        for packets in copies:
            mishandled |= delivered & packets
            delivered |= packets
        return delivered, mishandled


def _without(packets: PacketSet, others: PacketSet) -> PacketSet:
    """`packets & ~others`. This way is quicker, as it makes no long negative number."""
    return packets ^ (packets & others)
