"""Divides the headers that a sender may choose into classes that the rules treat alike.

Each pair of servers has its own classes. Only the flows that its addresses can match count, and
flows with the same actions count as one. So a long access list leaves each pair with two classes:
what is dropped, and what is passed.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from cellring.rules.fields import FIELDS, IPV4, as_pattern
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Rules
from cellring.verifier.field_usage import FieldUsage
from cellring.verifier.header_sets import FREE_BITS, HeaderSet, HeaderSets
from cellring.verifier.tables import by_table, precedence

MAX_CLASSES = 4_096  # for one pair of servers

_ETH_TYPE = FIELDS["eth_type"]


class Case(NamedTuple):
    """Packets with `value` under `mask`, between these servers. None stands for all servers."""

    value: int
    mask: int
    result: Hashable
    sources: Collection[int] | None = None
    targets: Collection[int] | None = None


Decision = tuple[Case, ...]
"""The first case that a packet fits gives the result."""


class Ends(NamedTuple):
    """The bits of a header that are known before it is sent, by what they depend on."""

    header: int
    header_mask: int
    by_source: Sequence[int]
    source_mask: int
    by_target: Sequence[int]
    target_mask: int


class PairGroup(NamedTuple):
    """From each of the sources to each of the targets, the same cases can apply."""

    sources: tuple[int, ...]
    targets: tuple[int, ...]
    cases: int
    """A bit for each case."""

    @property
    def is_one_server(self) -> bool:
        return len(self.sources) == 1 and self.sources == self.targets


def decisions_in(all_rules: Sequence[Rules], usage: FieldUsage, known: int) -> list[Decision]:
    """All that the rules ask about the free bits. Headers that get the same answers fare alike.

    A flow may also ask about bits that change on the way, such as `in_port`. Flows that stand
    together in a table, and ask the same of those bits, make one decision.

    Args:
        all_rules: The rules of every bridge.
        usage: What they do with each bit.
        known: A mask of the address bits that no rule overwrites.
    """
    overwritten = usage.written & FREE_BITS
    lone_tests = {(value, mask & overwritten) for value, mask in usage.tests}
    lone_tests |= {(value, mask & FREE_BITS) for value, mask in usage.action_tests}
    alone = [(Case(value & mask, mask, 0),) for value, mask in sorted(lone_tests) if mask]
    found: dict[Decision, None] = dict.fromkeys(alone)
    steady = known | (FREE_BITS & ~overwritten)

    def changing_part(case: Case) -> tuple[int, int]:
        return case.value & ~steady, case.mask & ~steady

    for rules in all_rules:
        for matches in by_table(rules.flows).values():
            in_order = sorted(matches, key=precedence, reverse=True)
            cases = (Case(*as_pattern(each.terms), rules.flows[each]) for each in in_order)
            for _, together in groupby(filter(_may_match_ipv4, cases), changing_part):
                decision = _simplified(together, steady)
                if any(case.mask & FREE_BITS for case in decision):
                    found[decision] = None
    return list(found)


def _may_match_ipv4(case: Case) -> bool:
    return not case.mask & _ETH_TYPE.mask or _ETH_TYPE.read(case.value) == IPV4


def _simplified(cases: Iterable[Case], steady: int) -> Decision:
    """With results numbered, bridges that share an access list share its decision."""
    numbers: dict[Hashable, int] = {}
    return tuple(
        Case(case.value & steady, case.mask & steady, numbers.setdefault(case.result, len(numbers)))
        for case in cases
    )


def pair_groups(cases: Sequence[Case], ends: Ends) -> Iterator[PairGroup]:
    """Divide the pairs of servers by the cases that their addresses fit."""
    possible = [
        (1 << position, case)
        for position, case in enumerate(cases)
        if not (case.value ^ ends.header) & case.mask & ends.header_mask
    ]
    of_sources = [(bit, case, case.sources) for bit, case in possible]
    of_targets = [(bit, case, case.targets) for bit, case in possible]
    target_groups = _server_groups(of_targets, ends.by_target, ends.target_mask)
    for fit_source, sources in _server_groups(of_sources, ends.by_source, ends.source_mask).items():
        targets_by_cases: dict[int, list[int]] = defaultdict(list)
        for fit_target, targets in target_groups.items():
            targets_by_cases[fit_source & fit_target] += targets
        for fit_both, targets in targets_by_cases.items():
            yield PairGroup(tuple(sources), tuple(sorted(targets)), fit_both)


def _server_groups(
    cases: list[tuple[int, Case, Collection[int] | None]], addresses: Sequence[int], mask: int
) -> dict[int, list[int]]:
    groups = defaultdict(list)
    for server, address in enumerate(addresses):
        fitting = 0
        for bit, case, named in cases:
            if not (case.value ^ address) & case.mask & mask and (named is None or server in named):
                fitting |= bit
        groups[fitting].append(server)
    return groups


class Classifier:
    """Finds the classes of header for each `PairGroup` of its `cases`."""

    def __init__(self, sets: HeaderSets, decisions: Sequence[Decision]) -> None:
        self._sets, self._decisions = sets, decisions
        self.cases = [case for decision in decisions for case in decision]
        self.classes = cache(self._classes)
        self.results = cache(self._results)

    def _classes(self, cases: int) -> list[HeaderSet]:
        """Partition refinement. Raises `NotModelledError` past `MAX_CLASSES`."""
        splitters: dict[HeaderSet, None] = {}
        for number, decision in enumerate(self._decisions):
            if own_cases := cases & ((1 << len(decision)) - 1):
                splitters |= dict.fromkeys(self.results(number, own_cases).values())
            cases >>= len(decision)
        classes, nothing = [self._sets.everything], self._sets.nothing
        for splitter in splitters:
            halves = (half for each in classes for half in (each & ~splitter, each & splitter))
            classes = [half for half in halves if half != nothing]
            if len(classes) > MAX_CLASSES:
                raise NotModelledError(
                    f"more than {MAX_CLASSES:,} classes of protocol, port and TOS for one pair"
                )
        return classes

    def _results(self, number: int, cases: int) -> dict[Hashable, HeaderSet]:
        """The headers that get each result of one decision, when only these cases apply.

        The cases are halved at fixed places, so pairs that differ in a few share most of the work.
        """
        sets = self._sets
        if not cases:
            return {}
        first, last = (cases & -cases).bit_length() - 1, cases.bit_length() - 1
        if first == last:
            case = self._decisions[number][first]
            return {case.result: sets.matching(case.value & FREE_BITS, case.mask & FREE_BITS)}
        level = (first ^ last).bit_length() - 1
        earlier = cases & ((1 << (last >> level << level)) - 1)
        results = dict(self.results(number, earlier))
        untaken = ~reduce(or_, results.values())
        for result, headers in self.results(number, cases ^ earlier).items():
            results[result] = results.get(result, sets.nothing) | (headers & untaken)
        return results

    def is_reached(self, position: int, cases: int) -> bool:
        """Whether this case of the first decision gets any header, when these cases apply."""
        (headers,) = self.results(0, 1 << position).values()
        for taken in self.results(0, cases & ((1 << position) - 1)).values():
            headers &= ~taken
        return bool(headers & self._sets.everything != self._sets.nothing)
