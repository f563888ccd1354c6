"""Follows one packet, and says exactly what becomes of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cellring.rules.fields import FIELDS
from cellring.topologies import Fabric
from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import Fault, FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import Header, PacketSpace
from cellring.verifier.results import Step, Trace, ViolationKind
from cellring.verifier.simulator import Simulation, Simulator, Visit

_SHOWN_FIELDS = ("eth_src", "eth_dst", "vlan_tci", "mpls", "eth_type", "ip_src", "ip_dst", "nw_tos")
_NO_MORE = FaultBudget()


@dataclass(frozen=True)
class Finding:
    """One packet that goes wrong under one set of faults."""

    kind: ViolationKind
    reason: str
    packet_class: PacketClass
    source: int
    target: int | None
    faults: frozenset[Fault]
    trace: list[Step]
    """Up to where it went wrong."""


class _Problem(NamedTuple):
    kind: ViolationKind
    reason: str
    target: int | None
    visit: Visit


class PacketTracer:
    """Follows one packet from `source` to `target`. For a broadcast, the target is ignored."""

    def __init__(self, model: Model, packet_class: PacketClass, source: int, target: int) -> None:
        self._model, self._packet_class = model, packet_class
        self._source, self._target = source, target
        self._space = PacketSpace(model.fabric, packet_class, [source], [target])
        self._simulator = Simulator(model, self._space, logged=True)
        self._start = self._simulator.first_arrival(source)

    def simulate(self) -> Simulation:
        """What becomes of the packet with no more faults, and each hash at its first option."""
        return self._simulator.simulate(self._start, self._space.everything, Conditions())

    def examine(self, given: Conditions, budget: FaultBudget = _NO_MORE) -> Finding | None:
        """What goes wrong under the given conditions, or with the fewest faults added to them."""
        source, packet = self._source, self._space.everything
        if source in given.faults:
            return None
        simulations = self._simulator.simulate_all(self._start, packet, budget, given=given)
        for (faults, _), _, simulation in simulations:
            problem = next(self._problems(simulation, faults), None)
            if problem:
                kind, reason, target, visit = problem
                steps = _steps(self._model.fabric, visit)
                return Finding(kind, reason, self._packet_class, source, target, faults, steps)
        return None

    def _problems(self, simulation: Simulation, faults: frozenset[Fault]) -> Iterator[_Problem]:
        is_broadcast = self._packet_class.is_broadcast
        target = None if is_broadcast else self._target
        for visit in simulation.loops:
            yield _Problem("loop", "it comes round again unchanged", target, visit)
        reached = set()
        for visit, sent in simulation.deliveries:
            host = visit.arrival.node
            if host == self._source and is_broadcast:
                yield _Problem("duplicate", "it comes back to its sender", host, visit)
            elif host != target and not is_broadcast:
                if not self._packet_class.others_may_hear:
                    yield _Problem("misdelivery", "it is handed to another host", target, visit)
            elif host in reached:
                yield _Problem("duplicate", "a second copy arrives", host, visit)
            elif not self._space.intact(sent.header):
                reason = f"it arrives with {self._changed_field(sent.header)} changed"
                yield _Problem("altered", reason, host, visit)
            reached.add(host)

        if missed := self._missed(reached, faults):
            last = simulation.drops[-1] if simulation.drops else simulation.deliveries[-1][0]
            reason = last.drop_reason or "it is passed on no further"
            yield _Problem("blackhole", reason, min(missed), last)

    def _missed(self, reached: set[int], faults: frozenset[Fault]) -> set[int]:
        """The servers that should have got the packet, still have a path, and did not get it."""
        if self._packet_class.is_broadcast:
            targets = set(range(self._model.fabric.servers))
        else:
            targets = {self._target}
        missed = targets - reached - {self._source}
        if not missed:
            return missed
        return missed & next(
            part for part in self._model.parts_with(faults) if self._source in part
        )

    def _changed_field(self, header: Header) -> str:
        changed = header.bits ^ self._space.as_sent.bits
        return next((name for name in _SHOWN_FIELDS if FIELDS[name].read(changed)), "its header")


def trace(model: Model, packet_class: PacketClass, source: int, target: int) -> Trace:
    """The way of one packet. Where a hash has a choice, this is its first option's way.

    Args:
        model: The network and its rules.
        packet_class: The kind of packet, such as `ipv4()`.
        source: The number of the server that sends it.
        target: The number of the server that it is for.

    Raises:
        NotModelledError: The packet meets something that the verifier cannot follow.
    """
    fabric = model.fabric
    simulation = PacketTracer(model, packet_class, source, target).simulate()
    at_hosts = [visit for visit, _ in simulation.deliveries]
    at_target = [visit for visit in at_hosts if visit.arrival.node == target]
    if at_target:
        last, ending = at_target[0], f"delivered to {fabric.name(target)}"
    elif simulation.loops:
        last, ending = simulation.loops[0], "it loops"
    else:
        last = simulation.drops[0] if simulation.drops else at_hosts[0]
        ending = last.drop_reason or "it is handed to another host"
    nodes = [visit.arrival.node for visit in _from_source(last)]
    return {
        "delivered": bool(at_target),
        "ending": ending,
        "path": fabric.names(filter(fabric.holds_routes, nodes)),
        "nodes": fabric.names(nodes),
        "steps": _steps(fabric, last),
    }


def _steps(fabric: Fabric, last: Visit) -> list[Step]:
    """Each bridge from the source to `last`, with the flows and buckets used there."""
    return [
        {
            "bridge": fabric.bridge(visit.arrival.node),
            "in_port": visit.arrival.port,
            "rules": visit.log or [],
        }
        for visit in _from_source(last)
    ]


def _from_source(last: Visit) -> list[Visit]:
    return list(last.back_to_source())[::-1]
