"""Gathers the packets that go wrong into violations, each with a traced example."""

from collections import defaultdict
from collections.abc import Iterator

from cellring.topologies import Fabric
from cellring.verifier.coverage import Coverage
from cellring.verifier.diagnosis import PacketTracer
from cellring.verifier.faults import Fault, fault_names
from cellring.verifier.intent import Intent
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packet_text import packet_text
from cellring.verifier.results import Affected, Violation
from cellring.verifier.search import Finding

Found = list[tuple[PacketClass, Finding]]


def about_packets(
    model: Model, coverage: Coverage, intent: Intent, found: Found
) -> Iterator[Violation]:
    """One violation for each kind and reason, shown by a finding with the fewest faults."""
    fabric = model.fabric
    alike: dict[object, Found] = defaultdict(list)
    for packet_class, each in sorted(found, key=lambda pair: len(pair[1].conditions.faults)):
        alike[each.kind, each.reason, packet_class.is_broadcast].append((packet_class, each))
    for cases in alike.values():
        packet_class, first = cases[0]
        tracer = PacketTracer(model, packet_class, first.source, first.targets[0], intent)
        problems = (each for each in tracer.problems(first.conditions) if each.kind == first.kind)
        is_about_all_copies = packet_class.is_broadcast and first.kind == "loop"
        violation: Violation = {
            "kind": first.kind,
            "reason": first.reason,
            "cases": sum(len(each.targets) for _, each in cases),
            "bridges": sorted({fabric.bridge(each.node) for _, each in cases}),
            "packet": packet_class.name,
            "match": packet_text(packet_class),
            "from": fabric.name(first.source),
            "to": None if is_about_all_copies else fabric.name(first.targets[0]),
            "failures": fault_names(fabric, first.conditions.faults),
            "trace": next((tracer.steps_to(each.visit) for each in problems), []),
            "affected": list(_affected(fabric, coverage, cases)),
        }
        for entry, _ in tracer.duties.deciding:
            violation["intent"] = entry.place
        yield violation


def _affected(fabric: Fabric, coverage: Coverage, cases: Found) -> Iterator[Affected]:
    classes: dict[tuple[int, frozenset[Fault], int], list[PacketClass]] = defaultdict(list)
    for packet_class, each in cases:
        for target in each.targets:
            classes[each.source, each.conditions.faults, target].append(packet_class)
    targets = defaultdict(list)
    for (source, faults, target), its_classes in classes.items():
        packets = tuple(coverage.describe(its_classes, source, target))
        targets[source, faults, packets].append(target)
    for (source, faults, packets), its_targets in targets.items():
        yield {
            "from": fabric.name(source),
            "to": fabric.names(sorted(its_targets)),
            "packets": list(packets),
            "failures": fault_names(fabric, faults),
        }
