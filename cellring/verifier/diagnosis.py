"""Follows one packet, and says exactly what becomes of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from cellring.rules.fields import FIELDS
from cellring.topologies import Cable, Fabric
from cellring.verifier.journey import Journey, Simulator, Visit
from cellring.verifier.model import Circumstances, Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import Header, Universe
from cellring.verifier.results import Step, Trace, ViolationKind

_SHOWN_FIELDS = ("eth_src", "eth_dst", "vlan_tci", "mpls", "eth_type", "ip_src", "ip_dst", "nw_tos")


@dataclass(frozen=True)
class Finding:
    kind: ViolationKind
    reason: str
    traffic: PacketClass
    source: int
    target: int | None
    cuts: frozenset[Cable]
    trace: list[Step]
    """Up to where it went wrong."""


class PacketTracer:
    """One packet under examination."""

    def __init__(self, model: Model, traffic: PacketClass, source: int, target: int) -> None:
        self._model, self._traffic, self._source, self._target = model, traffic, source, target
        self._universe = Universe(model.fabric, traffic, [source], [target])
        self._simulator = Simulator(model, self._universe, logged=True)
        self._departure = self._simulator.departure(source)

    def journey(self) -> Journey:
        return self._simulator.travel(self._departure, 1, Circumstances(), {})

    def examine(self, given: Circumstances, most_cuts: int) -> Finding | None:
        """What goes wrong under the given circumstances, or with the fewest cuts added to them."""
        everywhere = self._simulator.travel_in_all(self._departure, 1, most_cuts, {}, given)
        for (cuts, _), _, journey in everywhere:
            for kind, reason, target, visit in self._wrongs(journey, cuts):
                trace = steps(self._model.fabric, visit)
                return Finding(kind, reason, self._traffic, self._source, target, cuts, trace)
        return None

    def _wrongs(
        self, journey: Journey, cuts: frozenset[Cable]
    ) -> Iterator[tuple[ViolationKind, str, int | None, Visit]]:
        broadcast = self._traffic.is_broadcast
        target = None if broadcast else self._target
        for visit in journey.loops:
            yield "loop", "it comes round again unchanged", target, visit
        served = set()
        for visit, sent in journey.deliveries:
            host = visit.arrival.node
            if host == self._source and broadcast:
                yield "duplicate", "it comes back to its sender", host, visit
            elif host != target and not broadcast:
                if not self._traffic.shouted:
                    yield "misdelivery", "it is handed to another host", target, visit
            elif host in served:
                yield "duplicate", "a second copy arrives", host, visit
            elif not self._universe.intact(sent.header):
                yield "altered", f"it arrives with {self._change(sent.header)} changed", host, visit
            served.add(host)

        servers = range(self._model.fabric.servers) if broadcast else [self._target]
        if unserved := {*servers} - served - {self._source}:
            part = next(part for part in self._model.parts_with(cuts) if self._source in part)
            if owed := unserved & part:
                last = journey.endings[-1] if journey.endings else journey.deliveries[-1][0]
                yield "blackhole", last.ending or "it is passed on no further", min(owed), last

    def _change(self, header: Header) -> str:
        changed = header.bits ^ self._universe.as_sent.bits
        return next((name for name in _SHOWN_FIELDS if FIELDS[name].read(changed)), "its header")


def steps(fabric: Fabric, last: Visit) -> list[Step]:
    """Each bridge from the source to `last`, with the flows and buckets used there."""
    return [
        {
            "bridge": fabric.bridge(visit.arrival.node),
            "in_port": visit.arrival.port,
            "rules": visit.log or [],
        }
        for visit in reversed(list(last.lineage()))
    ]


def trace(model: Model, traffic: PacketClass, source: int, target: int) -> Trace:
    """The way of one packet. Where a select group has a choice, this is its first bucket's."""
    fabric = model.fabric
    journey = PacketTracer(model, traffic, source, target).journey()
    delivered = [visit for visit, _ in journey.deliveries if visit.arrival.node == target]
    last = [*delivered, *journey.loops, *journey.endings, *(v for v, _ in journey.deliveries)][0]
    nodes = [visit.arrival.node for visit in last.lineage()][::-1]
    ending = "it loops" if journey.loops else last.ending or "it is handed to another host"
    return {
        "delivered": bool(delivered),
        "ending": f"delivered to {fabric.name(target)}" if delivered else ending,
        "path": fabric.names(filter(fabric.is_server, nodes)),
        "nodes": fabric.names(nodes),
        "steps": steps(fabric, last),
    }
