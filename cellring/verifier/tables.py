"""A bridge's flow tables, indexed for looking up whole sets of packets."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import combinations
from operator import or_

from cellring.rules.fields import as_pattern
from cellring.rules.values import Flows, Match
from cellring.verifier.packets import Header, PacketSet, Universe

_pattern = lru_cache(1 << 17)(as_pattern)


class FlowTable:
    """Flows with the same priority and mask are found by hashing, as in Open vSwitch."""

    def __init__(self, matches: list[Match], flows: Flows) -> None:
        self._flows = flows
        grouped: dict[tuple[int, int], dict[int, Match]] = defaultdict(dict)
        for where in matches:
            value, mask = _pattern(where.terms)
            grouped[where.priority, mask][value] = where
        self._subtables = [(*key, grouped[key]) for key in sorted(grouped, reverse=True)]
        self.consulted = reduce(or_, (mask for _, mask in grouped), 0)
        """The header bits that any flow here looks at."""

    def lookup(self, universe: Universe, header: Header) -> list[tuple[PacketSet, Match | None]]:
        """Which packets take which flow, or None for a miss. Flows that act alike count as one."""
        taken: dict[int, tuple[PacketSet, Match | None]] = {}
        left = universe.everything
        for _, mask, by_value in self._subtables:
            own = mask & header.original
            fixed = header.bits & mask
            for value in by_value if own else [fixed] if fixed in by_value else []:
                if value & ~own != fixed:
                    continue
                if hit := universe.both(left, universe.having(value, own)):
                    left = 0 if hit is left else left ^ hit
                    where = by_value[value]
                    alike = id(self._flows[where])
                    taken[alike] = (taken[alike][0] | hit if alike in taken else hit), where
            if not left:
                return list(taken.values())
        return [*taken.values(), (left, None)]

    def clashes(self) -> Iterator[tuple[Match, Match]]:
        """Flows of equal priority that some packet matches both of, and that act differently."""
        for (priority, mask, ones), (same, other_mask, others) in combinations(self._subtables, 2):
            if priority == same:
                shared = mask & other_mask
                by_shared = defaultdict(list)
                for value, where in ones.items():
                    by_shared[value & shared].append(where)
                for value, other in others.items():
                    for where in by_shared.get(value & shared, ()):
                        if self._flows[where] != self._flows[other]:
                            yield where, other


def tables_of(flows: Flows) -> dict[int, FlowTable]:
    by_table = defaultdict(list)
    for where in flows:
        by_table[where.table].append(where)
    return {number: FlowTable(matches, flows) for number, matches in by_table.items()}
