"""A bridge's flow tables, indexed for looking up whole sets of packets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations

from cellring.rules.fields import as_pattern, unmodelled_terms
from cellring.rules.values import DROP, Actions, Flows, Match
from cellring.verifier.merged_sources import SourceMattersError
from cellring.verifier.packets import Header, PacketSet, PacketSpace

_pattern = lru_cache(1 << 17)(as_pattern)

LookupResult = list[tuple[PacketSet, Match | None, Actions]]
"""Which packets take which flow and its actions, with None for those that match no flow."""


def precedence(match: Match) -> tuple[int, int, int]:
    """Of two flows that a packet matches, it is taken to use the one for which this is higher."""
    return match.priority, _pattern(match.terms)[1], len(unmodelled_terms(match.terms))


@dataclass(slots=True)
class _Subtable:
    priority: int
    mask: int
    by_value: dict[int, Match]
    _indexes: dict[int, dict[int, list[tuple[int, Match]]]] = field(default_factory=dict)

    def candidates(self, bits: int, varying: int) -> Sequence[tuple[int, Match]]:
        """Each flow, with its value, that agrees with a header in the bits that do not vary."""
        if varying not in self._indexes:
            self._indexes[varying] = defaultdict(list)
            for value, match in self.by_value.items():
                self._indexes[varying][value & ~varying].append((value, match))
        return self._indexes[varying].get(bits & self.mask, ())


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
        taken: dict[int, tuple[PacketSet, Match | None, Actions]] = {}
        bits, original = header
        unmatched = space.everything
        for subtable in self._subtables:
            if varying := subtable.mask & original:
                candidates = subtable.candidates(bits, varying)
            elif found := subtable.by_value.get(bits & subtable.mask):
                candidates = [(bits, found)]
            else:
                continue
            for value, match in candidates:
                hit = space.both(unmatched, space.having(value, varying)) if varying else unmatched
                if hit:
                    unmatched = 0 if hit is unmatched else unmatched ^ hit
                    actions = self._flows[match]
                    if earlier := taken.get(id(actions)):
                        hit |= earlier[0]
                    taken[id(actions)] = hit, match, actions
            if not unmatched:
                return list(taken.values())
        return [*taken.values(), (unmatched, None, DROP)]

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


class LookupCache:
    """Remembers look-ups for one space of packets, by the header bits that each table reads."""

    def __init__(self, space: PacketSpace) -> None:
        self._space = space
        self._results: dict[tuple[FlowTable, int, int], LookupResult] = {}

    def look_up(self, table: FlowTable, header: Header, as_seen: PacketSpace) -> LookupResult:
        """`as_seen` is the space as this bridge sees it, which at a sender's shows the source."""
        key = table, header.bits & table.matched_bits, header.original & table.matched_bits
        result = self._results.get(key)
        if result is None:
            try:
                result = self._results[key] = table.look_up(self._space, header)
            except SourceMattersError:
                return table.look_up(as_seen, header)
        return result


NO_FLOWS = FlowTable([], {})


def tables_of(flows: Flows) -> dict[int, FlowTable]:
    """The tables that have any flows, by number."""
    return {number: FlowTable(matches, flows) for number, matches in by_table(flows).items()}


def by_table(flows: Flows) -> dict[int, list[Match]]:
    matches = defaultdict(list)
    for match in flows:
        matches[match.table].append(match)
    return matches
