"""Finds the packets whose fate or path differs between two sets of rules."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cellring.errors import InputError
from cellring.parallel import on_all_cores
from cellring.rules.fields import FIELDS, FLOODED
from cellring.rules.ofctl.words import NotModelledError
from cellring.verifier.conditions import Conditions, HashChoice
from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import Fault, FaultBudget, fault_names
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import Header, PacketSet, PacketSpace, add
from cellring.verifier.results import Change, Comparison, Fate
from cellring.verifier.simulator import Simulation, Simulator

_UNDECIDED = "undecided"
_NOT_COMPARED = FLOODED | FIELDS["nw_ttl"].mask


class _End(NamedTuple):
    """What becomes of one copy of a packet."""

    fate: str
    path: tuple[int, ...] = ()
    changed_to: tuple[int, int] = (0, 0)
    """The header of an altered packet."""


_Ends = dict[_End, PacketSet]


@dataclass(frozen=True)
class _Difference:
    source: int
    target: int
    faults: frozenset[Fault]
    before: tuple[_End, ...]
    after: tuple[_End, ...]


def compare(
    old: Model, new: Model, failures: int = 0, only: Collection[str] = (), of: str = "cables"
) -> Comparison:
    """List each packet that fares differently, with a smallest set of faults that shows it.

    Args:
        old: The network with the rules as they were.
        new: The same network with the rules as they are to be.
        failures: The most faults at once, beyond those that the network has already.
        only: Any of "unicast", "arp" and "broadcast". Empty means all three.
        of: What may fail: "cables", "servers", "switches" or "any".

    Raises:
        InputError: An argument is not valid, or the rules tell too many headers apart.
    """
    fabric = new.fabric
    budget = FaultBudget(min(failures, fabric.cable_count), of)
    all_rules = [listing.rules for model in (old, new) for listing in model.listings()]
    coverage = Coverage(fabric, all_rules, only, fragments=True)
    try:
        jobs = [(kind, each) for kind in coverage.classes() for each in coverage.batches(kind)]
    except NotModelledError as what:
        raise InputError(f"cannot compare rules that have {what}") from None
    results = on_all_cores(lambda job: list(_differences(old, new, *job, budget)), jobs)
    classes_of: dict[_Difference, list[PacketClass]] = defaultdict(list)
    for (packet_class, _), differences in zip(jobs, results, strict=True):
        for difference in differences:
            classes_of[difference].append(packet_class)

    def fates(ends: tuple[_End, ...]) -> list[Fate]:
        return [{"fate": end.fate, "path": fabric.names(end.path)} for end in ends]

    changes: list[Change] = []
    undecided: list[Change] = []
    for each in sorted(classes_of, key=lambda each: (len(each.faults), each.source, each.target)):
        (undecided if each.before == each.after else changes).append(
            {
                "from": fabric.name(each.source),
                "to": fabric.name(each.target),
                "packets": coverage.describe(classes_of[each], each.source, each.target),
                "failures": fault_names(fabric, each.faults),
                "before": fates(each.before),
                "after": fates(each.after),
            }
        )
    return {
        "ok": not (changes or undecided),
        "changes": changes,
        "undecided": undecided,
        "failures": failures,
        "of": of,
        "covered": coverage.in_words(),
    }


def _differences(
    old: Model, new: Model, kind: PacketClass, sources: Sequence[int], budget: FaultBudget
) -> Iterator[_Difference]:
    """A fault is tried only if a packet depends on it, under either set of rules."""
    space = PacketSpace(new.fabric, kind, sources, kind.targets(new.fabric.servers))
    simulators = Simulator(old, space), Simulator(new, space)
    for source, unchanged in space.by_source(space.covered & ~space.to_self):
        not_yet_undecided = unchanged
        affected: dict[frozenset[Fault], PacketSet] = {frozenset(): unchanged}
        queue = deque(affected)
        while queue:
            faults = queue.popleft()
            packets = affected.pop(faults) & unchanged
            if not packets:
                continue
            causes: dict[Fault, PacketSet] = {}
            before, after = (
                _all_ends(each, source, packets, faults, budget, causes) for each in simulators
            )
            differing = undecided = 0
            for end in before.keys() | after.keys():
                differing |= before.get(end, 0) ^ after.get(end, 0)
                if end.fate == _UNDECIDED:
                    undecided |= after.get(end, 0) & not_yet_undecided
            unchanged &= ~differing
            not_yet_undecided &= ~undecided
            for target in space.targets_of(differing | undecided):
                packet = space.to_server(target)
                yield _Difference(source, target, faults, _of(before, packet), _of(after, packet))
            for cause, dependent in causes.items():
                further = faults | {cause}
                if further not in affected:
                    queue.append(further)
                add(affected, further, dependent)


def _of(ends: _Ends, packet: PacketSet) -> tuple[_End, ...]:
    return tuple(sorted(end for end, packets in ends.items() if packets & packet))


def _all_ends(
    simulator: Simulator,
    source: int,
    packets: PacketSet,
    faults: frozenset[Fault],
    budget: FaultBudget,
    causes: dict[Fault, PacketSet],
) -> _Ends:
    """Every end that a hash could lead to. The faults that would matter next go into `causes`."""
    ends: _Ends = {}
    start = simulator.first_arrival(source)
    tries = simulator.simulate_all(start, packets, FaultBudget(), given=Conditions(faults))
    for _, affected, simulation in tries:
        for end, ending in _ends(simulator.space, simulation, affected):
            if ending:
                add(ends, end, ending)
        if len(faults) == budget.most:
            continue
        for cable, dependent in simulator.dependencies(simulation, on_cables=True).items():
            if not isinstance(cable, HashChoice):
                for cause in set(budget.causes(simulator.model.fabric, cable)) - {source}:
                    add(causes, cause, dependent)
    return ends


def _ends(
    space: PacketSpace, simulation: Simulation, packets: PacketSet
) -> Iterator[tuple[_End, PacketSet]]:
    kind = space.packet_class
    looping = 0
    for visit in simulation.loops:
        looping |= visit.packets
    yield _End("loop"), looping
    packets &= ~looping  # their other copies were not all followed
    reached = ended = 0
    for visit, sent in simulation.deliveries:
        path = tuple(visit.nodes())
        arrived = sent.packets & packets & space.to_server(visit.arrival.node)
        header = Header(sent.header.bits & ~_NOT_COMPARED, sent.header.original)
        intact = arrived & space.intact(header)
        yield _End("delivered", path), intact
        yield _End("altered", path, header), arrived ^ intact
        yield _End("duplicated"), arrived & reached
        reached |= arrived
        if kind.is_broadcast and visit.arrival.node == path[0]:
            yield _End("returned to its sender", path), sent.packets & packets
        elif kind.has_one_receiver:
            yield _End("handed to another host", path), sent.packets & packets & ~arrived
    for visit, escape in simulation.escapes:
        yield _End(escape.kind, tuple(visit.nodes())), escape.packets & packets
        ended |= escape.packets
    lost = packets & ~reached & ~ended
    if not kind.has_one_receiver:  # these have no one path
        yield _End("dropped"), lost
        return
    for visit, outcome in simulation.steps:
        dropped = visit.packets & lost
        for sent, _ in outcome.sent:
            dropped &= ~sent.packets
        if dropped:
            yield _End("dropped", tuple(visit.nodes())), dropped
