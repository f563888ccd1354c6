"""Searches every class of packet on all cores, taking each short cut that the rules allow.

A short cut can only clear a class. Whatever is left open is searched pair by pair in a second
round, so no violation that is reported depends on one.
"""

from collections import defaultdict

from cellring.parallel import on_all_cores
from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import FaultBudget
from cellring.verifier.intent import Intent
from cellring.verifier.likeness import requests_leave_as_ipv4
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ARP_REPLY, ARP_REQUEST, PacketClass, ipv4
from cellring.verifier.search import SearchResult, search
from cellring.verifier.short_cuts import prove_with_sources_merged, prove_with_targets_merged

Results = dict[PacketClass, list[SearchResult]]


def search_all(model: Model, coverage: Coverage, budget: FaultBudget, intent: Intent) -> Results:
    """The results of every class, in the order of the classes.

    Raises:
        NotModelledError: The rules tell too many classes apart.
    """
    classes = coverage.classes()
    results: Results = defaultdict(list)
    if not (intent or any(each.blocks for each in classes)):  # then all pairs are asked the same
        for kind, result in _cleared(model, classes, coverage.twin_broadcasts(), budget).items():
            results[kind].append(result)
    left = [each for each in classes if each not in results]
    jobs = [(kind, sources) for kind in left for sources in coverage.batches(kind)]
    searches = on_all_cores(lambda job: search(model, *job, budget, intent), jobs)
    for (kind, _), result in zip(jobs, searches, strict=True):
        results[kind].append(result)
    return {kind: results[kind] for kind in classes}


def _cleared(
    model: Model,
    classes: list[PacketClass],
    twins: dict[PacketClass, PacketClass],
    budget: FaultBudget,
) -> dict[PacketClass, SearchResult]:
    """The classes that a short cut proves right."""

    def short_cut(kind: PacketClass) -> SearchResult | None:
        if kind.is_broadcast:
            return prove_with_targets_merged(model, kind, budget)
        # Replies are left out only where unicast goes by MAC address alone.
        if kind == ARP_REQUEST and ARP_REPLY not in classes and requests_leave_as_ipv4(model):
            return SearchResult(is_as_ipv4=True)
        return prove_with_sources_merged(model, kind, budget)

    tried = [each for each in classes if each not in twins]
    results = zip(tried, on_all_cores(short_cut, tried), strict=True)
    cleared = {kind: result for kind, result in results if result}
    if ipv4() not in cleared:
        cleared = {kind: result for kind, result in cleared.items() if not result.is_as_ipv4}
    for twin, first in twins.items():
        # No match tells them apart, so only an action on the bits in which they differ could.
        if first in cleared and not cleared[first].touched & (first.header ^ twin.header):
            cleared[twin] = cleared[first]
    return cleared
