"""A bridge's flow tables, indexed for looking up whole sets of packets."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from cellring.rules.fields import as_pattern, unmodelled_terms
from cellring.rules.values import Flows, Match
from cellring.verifier.packets import Header, PacketSet, PacketSpace, add

_pattern = lru_cache(1 << 17)(as_pattern)

LookupResult = list[tuple[PacketSet, Match | None]]
"""Which packets take which flow, with None for those that match no flow."""


def precedence(match: Match) -> tuple[int, int, int]:
    """Of two flows that a packet matches, it is taken to use the one for which this is higher."""
    return match.priority, _pattern(match.terms)[1], len(unmodelled_terms(match.terms))


class _Subtable(NamedTuple):
    priority: int
    mask: int
    by_value: dict[int, Match]


class FlowTable:
    """Flows with the same priority and mask form a subtable, in which they are found by hashing.

    This is tuple space search, which Open vSwitch's lib/classifier.h describes.
    """

    def __init__(self, matches: list[Match], flows: Flows) -> None:
        self._flows = flows
        self.matched_bits = 0
        """The header bits that any flow here looks at."""
        grouped: dict[tuple[int, int], dict[int, Match]] = defaultdict(dict)
        for match in matches:
            value, mask = _pattern(match.terms)
            by_value = grouped[match.priority, mask]
            # Two flows have one pattern only if a term that is not modelled tells them apart.
            if value not in by_value or unmodelled_terms(match.terms):
                by_value[value] = match
            self.matched_bits |= mask
        self._subtables = [_Subtable(*key, grouped[key]) for key in sorted(grouped, reverse=True)]

    def look_up(self, space: PacketSpace, header: Header) -> LookupResult:
        """Divide all the packets among the flows. Flows that share their actions count as one."""
        taken: dict[int, PacketSet] = {}
        examples: dict[int, Match] = {}
        unmatched = space.everything
        for subtable in self._subtables:
            for matching, match in _matches_in(subtable, space, header):
                hit = space.both(unmatched, matching)
                if hit:
                    unmatched = 0 if hit is unmatched else unmatched ^ hit
                    actions_id = id(self._flows[match])
                    add(taken, actions_id, hit)
                    examples[actions_id] = match
            if not unmatched:
                break
        result: LookupResult = [(packets, examples[key]) for key, packets in taken.items()]
        if unmatched:
            result.append((unmatched, None))
        return result

    def overlaps(self) -> Iterator[tuple[Match, Match]]:
        """Flows of equal priority that some packet matches both of, and that act differently."""
        for first, second in combinations(self._subtables, 2):
            if first.priority != second.priority:
                continue
            shared_mask = first.mask & second.mask
            by_shared_bits = defaultdict(list)
            for value, match in first.by_value.items():
                by_shared_bits[value & shared_mask].append(match)
            for value, other in second.by_value.items():
                for match in by_shared_bits.get(value & shared_mask, ()):
                    is_certain = not unmodelled_terms(match.terms + other.terms)
                    if is_certain and self._flows[match] != self._flows[other]:
                        yield match, other


def _matches_in(
    subtable: _Subtable, space: PacketSpace, header: Header
) -> list[tuple[PacketSet, Match]]:
    """The flows of a subtable that packets with this header may match, each with those packets."""
    varying_mask = subtable.mask & header.original
    fixed_bits = header.bits & subtable.mask
    if not varying_mask:
        found = subtable.by_value.get(fixed_bits)
        return [] if found is None else [(space.everything, found)]
    fixed_mask = ~varying_mask
    return [
        (space.having(value, varying_mask), match)
        for value, match in subtable.by_value.items()
        if value & fixed_mask == fixed_bits
    ]


class LookupCache:
    """Remembers look-ups for one space of packets, by the header bits that each table reads."""

    def __init__(self, space: PacketSpace) -> None:
        self.space = space
        self._results: dict[tuple[FlowTable, int, int], LookupResult] = {}

    def look_up(self, table: FlowTable | None, header: Header) -> LookupResult:
        """None stands for a table that has no flows."""
        if table is None:
            return [(self.space.everything, None)]
        key = table, header.bits & table.matched_bits, header.original & table.matched_bits
        if key not in self._results:
            self._results[key] = table.look_up(self.space, header)
        return self._results[key]


def tables_of(flows: Flows) -> dict[int, FlowTable]:
    """The tables that have any flows, by number."""
    return {number: FlowTable(matches, flows) for number, matches in by_table(flows).items()}


def by_table(flows: Flows) -> dict[int, list[Match]]:
    matches = defaultdict(list)
    for match in flows:
        matches[match.table].append(match)
    return matches
