"""Runs the whole verification and sums it up."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from cellring.rules.ofctl.words import NotModelledError
from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import FaultBudget, fault_names, listing_order
from cellring.verifier.intent import Intent
from cellring.verifier.limits import require_few_turns
from cellring.verifier.model import Model
from cellring.verifier.results import Stretch, Verdict, Violation, ViolationKind
from cellring.verifier.schedule import search_all
from cellring.verifier.search import SearchResult
from cellring.verifier.violations import about_packets

MAX_LISTED = 20


def verify(
    model: Model,
    failures: int = 0,
    only: Collection[str] = (),
    of: str = "cables",
    intent: Intent = (),
) -> Verdict:
    """Check that every packet is delivered exactly once, with no controller to help.

    Args:
        model: The network and its rules.
        failures: The most faults at once, beyond those that the network has already.
        only: Any of "unicast", "arp" and "broadcast". Empty means all three.
        of: What may fail: "cables", "servers", "switches" or "any".
        intent: The packets of which something else is asked.

    Raises:
        InputError: `failures` is negative, or `only` or `of` names something else.

    >>> from cellring.rules.ofctl.parse import parse_listing
    >>> from cellring.topologies import Network, parse_spec
    >>> listing = parse_listing("s0", "actions=flood")
    >>> verify(Model(Network(parse_spec("hypercube,1")), lambda node: listing))["ok"]
    True
    """
    budget = FaultBudget(min(failures, model.fabric.cable_count), of)
    require_few_turns(model.fabric)
    listings = model.listings()
    coverage = Coverage(model.fabric, [each.rules for each in listings], only, intent)
    violations = list(_about_rules("overlap", list(_overlaps(model))))
    try:
        by_class = search_all(model, coverage, budget, intent)
    except NotModelledError as what:
        by_class = {}
        violations += _about_rules("undecided", [f"the rules have {what}"])
    results = [result for its_results in by_class.values() for result in its_results]
    found = [
        (packet_class, finding)
        for packet_class, its_results in by_class.items()
        for result in its_results
        for finding in result.findings
    ]
    to_controller: list[Violation] = []
    for each in about_packets(model, coverage, intent, found):
        (to_controller if each["kind"] == "to controller" else violations).append(each)

    warnings = [warning for listing in listings for warning in listing.warnings]
    warnings += [
        f"{entry.place}: this entry can match nothing: no packet that is checked fits it, "
        "or earlier entries take all that do"
        for entry in coverage.idle_entries()
    ]
    counts = [len(listing.rules) for listing in listings]
    return {
        "ok": not violations,
        "violations": violations,
        "complete": all(each.is_complete for each in results),
        "to_controller": to_controller,
        "not_modelled": [what for listing in listings for what in listing.not_modelled],
        "warnings": warnings,
        "failures": failures,
        "of": of,
        "covered": coverage.in_words() if results else [],
        "partitions": _smallest_partitions(model, results),
        "stretch": _stretch(sum((each.hops for each in results), Counter())),
        "rules": {"total": sum(counts), "most_on_a_bridge": max(counts)},
    }


def _smallest_partitions(model: Model, results: list[SearchResult]) -> list[list[str]]:
    partitions = {faults for each in results for faults in each.partitions}
    smallest = sorted(
        partitions, key=lambda faults: (len(faults), sorted(map(listing_order, faults)))
    )
    return [fault_names(model.fabric, faults) for faults in smallest[:MAX_LISTED]]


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
