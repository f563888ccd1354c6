"""Follows one packet, and says exactly what becomes of it."""

from collections import Counter
from collections.abc import Iterator

from cellring.errors import InputError
from cellring.rules.fields import FIELDS, located
from cellring.verifier.conditions import Conditions
from cellring.verifier.intent import Duties, Intent
from cellring.verifier.judging import Judge, Problem
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packet_text import read_packet
from cellring.verifier.packets import PacketSpace
from cellring.verifier.results import Step, Trace
from cellring.verifier.simulator import Simulation, Simulator, Visit

BROADCAST = "broadcast"

_NO_FAULTS = Conditions()


class PacketTracer:
    """Follows one packet from `source` to `target`. For a broadcast, that is one server's copy."""

    def __init__(
        self, model: Model, packet_class: PacketClass, source: int, target: int, intent: Intent = ()
    ) -> None:
        self._model = model
        self.space = PacketSpace(model.fabric, packet_class, [source], [target])
        self.duties = Duties(self.space, intent)
        self._judge = Judge(model, self.space, self.duties)
        self._simulator = Simulator(model, self.space, logged=True)
        self._start = self._simulator.first_arrival(source)

    def simulate(self, conditions: Conditions = _NO_FAULTS) -> Simulation:
        """What becomes of the packet. A hash takes its first option, unless `conditions` say."""
        return self._simulator.simulate(self._start, self.space.everything, conditions)

    def problems(self, conditions: Conditions) -> Iterator[Problem]:
        """What goes wrong under exactly these conditions."""
        simulation = self.simulate(conditions)
        return self._judge.problems(simulation, self.space.everything, conditions.faults)

    def steps_to(self, last: Visit) -> list[Step]:
        """Each bridge from the source to `last`, with the flows and buckets used there."""
        return self.steps(list(last.back_to_source())[::-1])

    def steps(self, visits: list[Visit]) -> list[Step]:
        with_bridges = (each for each in visits if self._model.has_bridge(each.arrival.node))
        return [self._step(visit) for visit in with_bridges]

    def _step(self, visit: Visit) -> Step:
        header = visit.arrival.header.bits
        step: Step = {
            "bridge": self._model.fabric.bridge(visit.arrival.node),
            "in_port": visit.arrival.port,
            "rules": visit.log or [],
        }
        if self._model.tag and FIELDS["eth_src"].read(header ^ self.space.as_sent.bits):
            step["tag"] = {name: located(at).read(header) for name, at in self._model.tag.items()}
        return step


def trace_named(model: Model, source: str, target: str, packet: str) -> Trace:
    """Like `trace`, for servers by name or the target `broadcast`, and a packet as a match."""
    fabric = model.fabric
    sender = fabric.server(source)
    if target == BROADCAST and fabric.labelled(BROADCAST) is None:
        return trace(model, read_packet(packet, broadcast=True), sender, sender)
    if fabric.server(target) == sender:
        raise InputError(f"a trace needs two different servers, not {source} twice")
    return trace(model, read_packet(packet), sender, fabric.server(target))


def trace(model: Model, packet_class: PacketClass, source: int, target: int) -> Trace:
    """The way of one packet. Where a hash has a choice, this is its first option's way.

    Args:
        model: The network and its rules.
        packet_class: The kind of packet, such as `ipv4()`.
        source: The number of the server that sends it.
        target: The number of the server that it is for. A broadcast ignores it.
    """
    fabric = model.fabric
    tracer = PacketTracer(model, packet_class, source, target)
    simulation = tracer.simulate()
    copies = Counter(visit.arrival.node for visit, _ in simulation.deliveries)
    if packet_class.is_broadcast:
        visits = [visit for visit, _ in simulation.steps]
        delivered, ending = _broadcast_ending(model, simulation, source, copies)
    else:
        last, ending = _unicast_ending(model, simulation, target)
        visits, delivered = list(last.back_to_source())[::-1], target in copies
    nodes = [visit.arrival.node for visit in visits]
    return {
        "delivered": delivered,
        "ending": ending,
        "path": fabric.names(filter(fabric.holds_routes, nodes)),
        "nodes": fabric.names(nodes),
        "steps": tracer.steps(visits),
        "copies": {fabric.name(host): copies[host] for host in sorted(copies)},
    }


def _unicast_ending(model: Model, simulation: Simulation, target: int) -> tuple[Visit, str]:
    at_hosts = [visit for visit, _ in simulation.deliveries]
    for visit in at_hosts:
        if visit.arrival.node == target:
            also = ", but a copy loops" if simulation.loops else ""
            return visit, f"delivered to {model.fabric.name(target)}{also}"
    if ending := _loop_or_escape(simulation):
        return ending
    last = simulation.drops[0] if simulation.drops else at_hosts[0]
    return last, last.drop_reason or "it is handed to another host"


def _broadcast_ending(
    model: Model, simulation: Simulation, source: int, copies: Counter[int]
) -> tuple[bool, str]:
    """It is delivered if each server that has a path to the source gets one copy."""
    reachable = next(part for part in model.network.parts if source in part) - {source}
    missed = sorted(reachable - set(copies))
    repeated = sorted(copies - Counter(reachable))
    if not (missed or repeated or simulation.loops):
        return True, f"delivered once to each of {len(reachable):,} servers"
    if ending := _loop_or_escape(simulation):
        return False, ending[1]
    wrongs = {"it does not reach": missed, "an extra copy reaches": repeated}
    names = model.fabric.names
    return False, "; ".join(f"{what} {' '.join(names(at))}" for what, at in wrongs.items() if at)


def _loop_or_escape(simulation: Simulation) -> tuple[Visit, str] | None:
    if simulation.loops:
        return simulation.loops[0], "it loops"
    for visit, escape in simulation.escapes:
        return visit, f"{escape.kind}: {escape.reason}"
    return None
