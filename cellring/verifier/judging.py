"""Says what is wrong, if anything, with what became of some packets."""

from collections.abc import Iterator
from typing import NamedTuple

from cellring.rules.fields import FIELDS, FLOODED
from cellring.verifier.faults import Fault
from cellring.verifier.intent import Duties, PathLimits
from cellring.verifier.model import Model
from cellring.verifier.outputs import SENT_NOWHERE
from cellring.verifier.packets import Header, PacketSet, PacketSpace
from cellring.verifier.results import ViolationKind
from cellring.verifier.simulator import Simulation, Visit

_SHOWN_FIELDS = (
    "eth_src", "eth_dst", "vlan_tci", "mpls", "eth_type", "ip_src", "ip_dst", "nw_tos",
    "tp_src", "tp_dst",
)  # fmt: skip
_MAY_BE_LEARNT = "`normal` forwards it by what it has learnt, and the cables form a loop"
_MAY_BE_SENT_ON = "it is denied, but goes to the controller, which may send it on"


class Problem(NamedTuple):
    kind: ViolationKind
    reason: str
    packets: PacketSet
    visit: Visit


class Judge:
    """Holds the packets of one space to their duties."""

    def __init__(self, model: Model, space: PacketSpace, duties: Duties) -> None:
        self._model, self._space, self._duties = model, space, duties
        self._kind = space.packet_class

    def problems(
        self, simulation: Simulation, packets: PacketSet, faults: frozenset[Fault]
    ) -> Iterator[Problem]:
        """Each breach of the intent, and for each packet the first other thing that goes wrong."""
        unsettled = packets & (self._duties.must_arrive | self._duties.denied)
        for problem in self._breaches(simulation):
            if problem.packets:
                unsettled &= ~problem.packets
                yield problem
        for problem in self._mishaps(simulation, packets, faults):
            if new := problem.packets & unsettled:
                unsettled ^= new
                yield problem._replace(packets=new)

    def _breaches(self, simulation: Simulation) -> Iterator[Problem]:
        space = self._space
        for visit, sent in simulation.deliveries:
            arrived = sent.packets & space.to_server(visit.arrival.node) & ~space.to_self
            yield Problem("leak", "it is denied, but arrives", arrived & self._duties.denied, visit)
            for limits, limited in self._duties.limited.items():
                if arrived & limited:
                    for kind, reason in self._limits_broken(limits, visit.nodes()):
                        yield Problem(kind, reason, arrived & limited, visit)

    def _limits_broken(
        self, limits: PathLimits, nodes: list[int]
    ) -> Iterator[tuple[ViolationKind, str]]:
        fabric = self._model.fabric
        for waypoint in limits.via:
            if waypoint.nodes.isdisjoint(nodes):
                yield "bypass", f"it does not pass {waypoint.name}"
        for node in sorted(limits.avoid.intersection(nodes) - {nodes[0], nodes[-1]}):
            yield "bypass", f"it passes {fabric.name(node)}"
        hops = sum(map(fabric.holds_routes, nodes)) - 1
        if limits.max_hops is not None and hops > limits.max_hops:
            yield "too long", f"it takes more than {limits.max_hops} hop(s)"

    def _mishaps(
        self, simulation: Simulation, packets: PacketSet, faults: frozenset[Fault]
    ) -> Iterator[Problem]:
        space = self._space
        for visit in simulation.loops:
            yield Problem("loop", "it comes round again unchanged", visit.packets, visit)
        reached = 0
        for visit, sent in simulation.deliveries:
            for_this_host = sent.packets & space.to_server(visit.arrival.node)
            if self._kind.has_one_receiver:
                # A host's network card discards what `normal` floods to it by mistake.
                stray = 0 if sent.header.bits & FLOODED else sent.packets ^ for_this_host
                yield Problem("misdelivery", "it is handed to another host", stray, visit)
            yield from self._bad_deliveries(visit, for_this_host, sent.header, reached)
            reached |= for_this_host

        for visit, escape in simulation.escapes:
            if escape.kind == "undecided":
                yield Problem("undecided", escape.reason, escape.packets, visit)
        missing = packets & self._duties.must_arrive & ~reached & ~space.to_self
        if missing:
            missing &= self._able_to_arrive(faults)
        for visit, escape in simulation.escapes:
            if escape.kind == "to controller":
                denied = escape.packets & self._duties.denied & ~space.to_self
                yield Problem("undecided", _MAY_BE_SENT_ON, denied, visit)
                yield Problem("to controller", escape.reason, escape.packets & missing, visit)
        if missing:
            for visit, reason, dropped in _drops(simulation):
                yield Problem("blackhole", reason, dropped & missing, visit)
        for visit, sent in simulation.deliveries:
            if sent.header.bits & FLOODED and self._model.has_cycle:
                yield Problem("undecided", _MAY_BE_LEARNT, sent.packets, visit)

    def _bad_deliveries(
        self, visit: Visit, packets: PacketSet, header: Header, reached: PacketSet
    ) -> Iterator[Problem]:
        space = self._space
        yield Problem("duplicate", "it comes back to its sender", packets & space.to_self, visit)
        yield Problem("duplicate", "a second copy arrives", packets & reached, visit)
        header = header._replace(bits=header.bits & ~FLOODED)
        if altered := packets & ~space.intact(header):
            changed = (header.bits ^ space.as_sent.bits) | (
                header.original ^ space.as_sent.original
            )
            name = next((each for each in _SHOWN_FIELDS if FIELDS[each].read(changed)), None)
            reason = f"it arrives with {name or 'its header'} changed"
            yield Problem("altered", reason, altered, visit)

    def _able_to_arrive(self, faults: frozenset[Fault]) -> PacketSet:
        """The packets that still have a path, by way of their `via` and clear of their `avoid`."""
        space, model = self._space, self._model
        able = space.connected(model.parts_with(faults))
        for limits, limited in self._duties.limited.items():
            if limits.avoid:
                ends_there = space.from_any(limits.avoid) | space.to_any(limits.avoid)
                clear = space.connected(model.parts_with(faults | limits.avoid)) | ends_there
                able &= clear | ~limited
            network = model.network_with(faults)
            for waypoint in limits.via:
                near = {far for node in waypoint.nodes for far in network.attached(node)}
                near |= waypoint.nodes  # a mini-switch is in no part, but its neighbours are
                for part in network.router_parts:
                    if part.isdisjoint(near):
                        able &= ~(limited & space.from_any(part))
        return able


def _drops(simulation: Simulation) -> Iterator[tuple[Visit, str, PacketSet]]:
    """Where copies ended and why, the latest first."""
    for visit, outcome in reversed(simulation.steps):
        ended = visit.packets
        for sent, _ in outcome.sent:
            ended &= ~sent.packets
        for drop in reversed(outcome.drops):
            yield visit, drop.reason, drop.packets & (visit.packets if drop.is_a_copy else ended)
        yield visit, SENT_NOWHERE, ended
    for visit, _ in reversed(simulation.steps):
        yield visit, "it is passed on no further", visit.packets
