"""Finds where packets go when there are no faults."""

from collections.abc import Iterator
from typing import NamedTuple

from cellring.verifier.fixpoint import ByArrival
from cellring.verifier.outputs import Sent
from cellring.verifier.packets import PacketSet, add, without
from cellring.verifier.simulator import Arrival, Simulator


class Passage(NamedTuple):
    """Some packets leave an arrival for the next one, or with `onward` None for the host."""

    arrival: Arrival
    sent: Sent
    onward: Arrival | None
    packets: PacketSet
    hops: int
    """For unicast, how many hops they have taken."""


def passages(simulator: Simulator, reaching: ByArrival) -> Iterator[Passage]:
    """Follow the packets in `reaching`. After each passage, its packets are added there.

    A hash gives all its results at once, and a packet that comes to an arrival again stops there.

    Unicast advances a hop at a time, so that hops can be counted. A broadcast does so only for
    its first hop. It then runs ahead, and takes along the other sources' packets that are waiting
    on its way, which saves most of the steps.
    """
    space, fabric = simulator.space, simulator.model.fabric
    this_hop, hops = dict(reaching), 0
    while this_hop:
        next_hop: ByArrival = {}
        counting_hops = hops == 0 or not space.packet_class.is_broadcast
        while this_hop:
            arrival, packets = this_hop.popitem()
            for sent, onward in simulator.outcome(arrival, frozenset(), None).sent:
                if not (going := space.both(sent.packets, packets)):
                    continue
                yield Passage(arrival, sent, onward, going, hops)
                if onward is None:
                    continue
                new = without(going, reaching.get(onward, 0))
                if onward.is_fork:  # routes of any length meet here, and each is to be counted
                    new |= going & space.to_server(onward.node)
                if new:
                    add(reaching, onward, new)
                    ends_hop = counting_hops and onward.ends_hop(fabric)
                    add(next_hop if ends_hop else this_hop, onward, new)
        this_hop, hops = next_hop, hops + 1
