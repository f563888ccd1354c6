"""Runs the whole verification and sums it up."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import islice, product

from cellring.errors import InputError, listed, unknown
from cellring.parallel import on_all_cores
from cellring.rules.ofctl.words import NotModelledError
from cellring.topologies import Cable
from cellring.verifier.diagnosis import Finding
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ALWAYS, GROUPS, packet_classes
from cellring.verifier.results import Stretch, Verdict, Violation, ViolationKind
from cellring.verifier.search import Results, search

PAIRS_AT_ONCE = 200_000  # bounds memory: every arrival keeps several sets of this many bits
MAX_LISTED = 20


def verify(model: Model, failures: int = 0, groups: Collection[str] = ()) -> Verdict:
    """Check the rules with up to `failures` more cables cut and no controller to help."""
    groups = listed(groups) or GROUPS
    if failures < 0:
        raise InputError("the number of failures cannot be negative")
    for group in set(groups) - GROUPS.keys():
        raise unknown("kind of traffic", group, GROUPS)
    listings = [model.bridge(node).listing for node in model.fabric.nodes]
    not_modelled = [what for listing in listings for what in listing.not_modelled]
    results = []
    try:
        if not not_modelled:
            results = _search_all(model, min(failures, model.fabric.cable_count), groups)
    except NotModelledError as what:
        not_modelled.append(str(what))

    violations = [
        *_static("not modelled", not_modelled),
        *_static("overlap", list(_overlaps(model))),
        *_grouped(model, [finding for each in results for finding in each.findings]),
    ]
    partitions = sorted({cuts for each in results for cuts in each.partitions}, key=sorted)
    counts = [len(listing.rules) for listing in listings]
    return {
        "ok": not violations,
        "violations": violations,
        "failures": failures,
        "covered": [] if not_modelled else [*(GROUPS[group] for group in groups), ALWAYS],
        "partitions": [_cable_names(model, c) for c in sorted(partitions, key=len)[:MAX_LISTED]],
        "stretch": _stretch(sum((each.hops for each in results), Counter())),
        "rules": {"total": sum(counts), "most_on_a_bridge": max(counts)},
    }


def _search_all(model: Model, failures: int, groups: Collection[str]) -> list[Results]:
    fabric = model.fabric
    traffic = packet_classes([model.bridge(node).listing.rules for node in fabric.nodes], groups)
    servers, at_once = range(fabric.servers), max(1, PAIRS_AT_ONCE // fabric.servers)
    jobs = list(
        product(traffic, (servers[first : first + at_once] for first in servers[::at_once]))
    )
    return on_all_cores(lambda job: search(model, *job, failures), jobs)


def _stretch(hops: Counter[tuple[int, int]]) -> Stretch | None:
    if not hops:
        return None
    mean = sum(number * taken / least for (taken, least), number in hops.items()) / hops.total()
    return {"mean": mean, "max": max(taken / least for taken, least in hops)}


def _overlaps(model: Model) -> Iterator[str]:
    for node in model.fabric.nodes:
        bridge = model.bridge(node)
        for table in bridge.tables.values():
            for clash in islice(table.clashes(), MAX_LISTED):
                one, other = map(bridge.listing.describe, clash)
                yield f"{model.fabric.bridge(node)}: `{one}` and `{other}` have equal priority"


def _static(kind: ViolationKind, problems: list[str]) -> Iterator[Violation]:
    if problems:
        yield {
            "kind": kind,
            "reason": problems[0],
            "cases": len(problems),
            "others": problems[1:MAX_LISTED],
            "failures": [],
            "trace": [],
        }


def _grouped(model: Model, findings: list[Finding]) -> Iterator[Violation]:
    fabric = model.fabric
    alike: dict[object, dict[object, Finding]] = defaultdict(dict)
    for each in sorted(findings, key=lambda each: len(each.cuts)):
        case = each.traffic, each.source, each.target, each.cuts
        alike[each.kind, each.reason, each.traffic.is_broadcast].setdefault(case, each)
    for cases in alike.values():
        first = next(iter(cases.values()))
        yield {
            "kind": first.kind,
            "reason": first.reason,
            "cases": len(cases),
            "bridges": sorted({each.trace[-1]["bridge"] for each in cases.values()}),
            "packet": first.traffic.name,
            "from": fabric.name(first.source),
            "to": None if first.target is None else fabric.name(first.target),
            "failures": _cable_names(model, first.cuts),
            "trace": first.trace,
        }


def _cable_names(model: Model, cuts: frozenset[Cable]) -> list[str]:
    return [model.fabric.cable_name(cable) for cable in sorted(cuts)]
