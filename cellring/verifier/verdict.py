"""Runs the whole verification and sums it up."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, product

from cellring.errors import listed, unknown
from cellring.parallel import on_all_cores
from cellring.rules.ofctl.words import NotModelledError
from cellring.verifier.diagnosis import Finding
from cellring.verifier.faults import Fault, FaultBudget, listing_order
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import TRAFFIC_KINDS, TRUE_OF_ALL, packet_classes
from cellring.verifier.results import Stretch, Verdict, Violation, ViolationKind
from cellring.verifier.search import SearchResult, search

PAIRS_AT_ONCE = 200_000  # bounds memory: every arrival keeps several sets of this many bits
MAX_LISTED = 20


def verify(
    model: Model, failures: int = 0, only: Collection[str] = (), of: str = "cables"
) -> Verdict:
    """Check that every packet is delivered exactly once, with no controller to help.

    Args:
        model: The network and its rules.
        failures: The most faults at once, beyond those that the network has already.
        only: Any of "unicast", "arp" and "broadcast". Empty means all three.
        of: What may fail: "cables", "servers", "switches" or "any".

    Raises:
        InputError: `failures` is negative, or `only` or `of` names something else.

    >>> from cellring.rules.ofctl.parse import parse_listing
    >>> from cellring.topologies import Network, parse_spec
    >>> listing = parse_listing("s0", "actions=flood")
    >>> verify(Model(Network(parse_spec("hypercube,1")), lambda node: listing))["ok"]
    True
    """
    kinds = listed(only) or TRAFFIC_KINDS
    budget = FaultBudget(min(failures, model.fabric.cable_count), of)
    for kind in kinds:
        if kind not in TRAFFIC_KINDS:
            raise unknown("kind of traffic", kind, TRAFFIC_KINDS)
    listings = [model.bridge(node).listing for node in model.fabric.nodes]
    not_modelled = [what for listing in listings for what in listing.not_modelled]
    results, covered = [], []
    if not not_modelled:
        try:
            results = _search_all(model, budget, kinds)
            covered = [*(TRAFFIC_KINDS[kind] for kind in kinds), TRUE_OF_ALL]
        except NotModelledError as what:
            not_modelled.append(str(what))

    violations = [
        *_about_rules("not modelled", not_modelled),
        *_about_rules("overlap", list(_overlaps(model))),
        *_about_packets(model, [finding for each in results for finding in each.findings]),
    ]
    counts = [len(listing.rules) for listing in listings]
    return {
        "ok": not violations,
        "violations": violations,
        "failures": failures,
        "of": of,
        "covered": covered,
        "partitions": _smallest_partitions(model, results),
        "stretch": _stretch(sum((each.hops for each in results), Counter())),
        "rules": {"total": sum(counts), "most_on_a_bridge": max(counts)},
    }


def _search_all(model: Model, budget: FaultBudget, kinds: Collection[str]) -> list[SearchResult]:
    fabric = model.fabric
    classes = packet_classes([model.bridge(node).listing.rules for node in fabric.nodes], kinds)
    servers = range(fabric.servers)
    batch_size = max(1, PAIRS_AT_ONCE // fabric.servers)
    batches = [servers[first : first + batch_size] for first in servers[::batch_size]]
    jobs = list(product(classes, batches))
    return on_all_cores(lambda job: search(model, *job, budget), jobs)


def _smallest_partitions(model: Model, results: list[SearchResult]) -> list[list[str]]:
    partitions = {faults for each in results for faults in each.partitions}
    smallest = sorted(
        partitions, key=lambda faults: (len(faults), sorted(map(listing_order, faults)))
    )
    return [_names(model, faults) for faults in smallest[:MAX_LISTED]]


def _stretch(hops: Counter[tuple[int, int]]) -> Stretch | None:
    if not hops:
        return None
    mean = sum(number * taken / fewest for (taken, fewest), number in hops.items()) / hops.total()
    return {"mean": mean, "max": max(taken / fewest for taken, fewest in hops)}


def _overlaps(model: Model) -> Iterator[str]:
    for node in model.fabric.nodes:
        bridge = model.bridge(node)
        for table in bridge.tables.values():
            for pair in islice(table.overlaps(), MAX_LISTED):
                one, other = map(bridge.listing.describe, pair)
                yield f"{model.fabric.bridge(node)}: `{one}` and `{other}` have equal priority"


def _about_rules(kind: ViolationKind, problems: list[str]) -> Iterator[Violation]:
    if problems:
        yield {
            "kind": kind,
            "reason": problems[0],
            "cases": len(problems),
            "others": problems[1:MAX_LISTED],
            "failures": [],
            "trace": [],
        }


def _about_packets(model: Model, findings: list[Finding]) -> Iterator[Violation]:
    """One violation for each kind and reason, shown by a finding with the fewest faults."""
    fabric = model.fabric
    alike: dict[object, dict[object, Finding]] = defaultdict(dict)
    for each in sorted(findings, key=lambda each: len(each.faults)):
        case = each.packet_class, each.source, each.target, each.faults
        cause = each.kind, each.reason, each.packet_class.is_broadcast
        alike[cause].setdefault(case, each)
    for cases in alike.values():
        first = next(iter(cases.values()))
        yield {
            "kind": first.kind,
            "reason": first.reason,
            "cases": len(cases),
            "bridges": sorted({each.trace[-1]["bridge"] for each in cases.values()}),
            "packet": first.packet_class.name,
            "from": fabric.name(first.source),
            "to": None if first.target is None else fabric.name(first.target),
            "failures": _names(model, first.faults),
            "trace": first.trace,
        }


def _names(model: Model, faults: frozenset[Fault]) -> list[str]:
    return [model.fabric.component_name(each) for each in sorted(faults, key=listing_order)]
