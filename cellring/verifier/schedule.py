"""Searches every class of packet on all cores, taking each short cut that the rules allow.

A short cut can only clear a class. Whatever is left open is searched pair by pair in a second
round, so no violation that is reported depends on one.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from cellring.parallel import on_all_cores
from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import FaultBudget
from cellring.verifier.intent import Intent
from cellring.verifier.likeness import requests_leave_as_ipv4
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ARP_REPLY, ARP_REQUEST, PacketClass, ipv4
from cellring.verifier.search import (
    SearchResult,
    prove_with_sources_merged,
    prove_with_targets_merged,
    search,
)

MAX_SHARES = 4  # of one proof's faults; each repeats the work that is done with no faults

_Job = tuple[PacketClass, Callable[[], SearchResult | None]]
"""It gives None if it cannot settle its class."""

Results = dict[PacketClass, list[SearchResult]]


class Schedule:
    """The searches of one verification. Raises `NotModelledError` as `Coverage.classes` does."""

    def __init__(
        self, model: Model, coverage: Coverage, budget: FaultBudget, intent: Intent
    ) -> None:
        self._model, self._coverage, self._budget, self._intent = model, coverage, budget, intent
        self._classes = coverage.classes()
        self._asks_the_same_of_all = not (intent or any(each.blocks for each in self._classes))

    def run(self) -> Results:
        """The results of each class that needed a search of its own, in the classes' order."""
        results: Results = {}
        cleared: set[PacketClass] = set()
        if self._asks_the_same_of_all:
            twins = self._coverage.twin_broadcasts()
            untwinned = (each for each in self._classes if each not in twins)
            results = _run([job for each in untwinned for job in self._short_cuts(each)])
            if ARP_REQUEST in results and results[ARP_REQUEST][0].is_as_ipv4:
                del results[ARP_REQUEST]
                if ipv4() in results:
                    cleared.add(ARP_REQUEST)
            for twin, first in twins.items():
                # No match tells them apart, so only an action on the bits that differ could.
                differing = first.header ^ twin.header
                if first in results and not results[first][0].touched & differing:
                    cleared.add(twin)
        left = [each for each in self._classes if each not in results and each not in cleared]
        results |= _run([job for each in left for job in self._pair_by_pair(each)])
        return {each: results[each] for each in self._classes if each in results}

    def _short_cuts(self, kind: PacketClass) -> list[_Job]:
        if kind.is_broadcast:
            return [(kind, partial(prove_with_targets_merged, self._model, kind, self._budget))]
        # Replies are left out only where unicast goes by MAC address alone.
        if kind == ARP_REQUEST and ARP_REPLY not in self._classes:
            return [(kind, self._requests_as_ipv4)]
        cores = len(os.sched_getaffinity(0))
        if self._budget.of == "cables":  # these are quick, and the other classes need a core
            cores = max(1, cores - 1)
        budgets = self._budget.divided(min(cores, MAX_SHARES))
        return [
            (kind, partial(prove_with_sources_merged, self._model, kind, each)) for each in budgets
        ]

    def _requests_as_ipv4(self) -> SearchResult | None:
        if requests_leave_as_ipv4(self._model):
            return SearchResult(is_as_ipv4=True)
        return prove_with_sources_merged(self._model, ARP_REQUEST, self._budget)

    def _pair_by_pair(self, kind: PacketClass) -> list[_Job]:
        return [
            (kind, partial(search, self._model, kind, sources, self._budget, self._intent))
            for sources in self._coverage.batches(kind)
        ]


def _run(jobs: list[_Job]) -> Results:
    """The results of each class that all its jobs settled."""
    results: Results = defaultdict(list)
    unsettled = set()
    for (kind, _), result in zip(jobs, on_all_cores(lambda job: job[1](), jobs), strict=True):
        if result:
            results[kind].append(result)
        else:
            unsettled.add(kind)
    return {kind: its_results for kind, its_results in results.items() if kind not in unsettled}
