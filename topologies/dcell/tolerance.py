"""Theorem 3 of "Hamiltonian Properties of DCell Networks", as an algorithm.

Faults are servers and hops, as in the paper. The induction chains the copies as DCellHP does.
At most one copy can have too many faults to be crossed between any two servers; that one has a
cycle, and is crossed by going round it. The proof has gaps at the lowest levels, and wherever a
step fails, that level is searched instead.
"""

import random
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

from cellring.topologies.algorithms.hamilton.solve import solve
from cellring.topologies.dcell.levels import Levels
from cellring.topologies.dcell.paths import BASE_CASES, dcell_hp
from cellring.topologies.model.fabric import Cable, cable_between

ORDERS_TRIED = 200
SEARCH_EFFORT = 1_000

Ends = tuple[int, int]
Order = list[int]
Fault = int | Cable
"""A dead server or a lost hop."""


def tolerant_order(
    levels: Levels, dead: Collection[int], lost_hops: Collection[Cable], ends: Ends | None
) -> Order | None:
    """A Hamiltonian cycle of what is left, or a Hamiltonian path between `ends`.

    Args:
        levels: The `levels` of a `DCell`.
        dead: Failed servers.
        lost_hops: Pairs of neighbouring servers that have lost the hop between them.
        ends: The first and last server of a path, or None for a cycle.

    Returns:
        The servers in order, or None if none was found. The theorem promises a cycle under
        n+k-3 faults, and a path under n+k-4.

    >>> from cellring.topologies.dcell import DCell
    >>> len(tolerant_order(DCell(4, 1).levels, dead=[7], lost_hops=[(0, 1)], ends=None))
    19
    """
    faults: list[Fault] = [*dead, *(cable_between(*hop) for hop in lost_hops)]
    return _SubCell(levels, len(levels.sizes) - 1, 0, faults).order(ends)


class _SubCell:
    """One DCell of some level within the whole, with the faults that lie inside it.

    A *damaged* copy has too many faults to be crossed between any two servers. Methods take its
    Hamiltonian cycle as `damaged`, which is empty if there is no such copy.
    """

    def __init__(self, levels: Levels, level: int, first: int, faults: Collection[Fault]) -> None:
        self._levels, self._level = levels, level
        self._servers = range(first, first + levels.sizes[level])
        self._faults = {
            fault for fault in faults if all(end in self._servers for end in _servers_of(fault))
        }
        self._copy_size = levels.sizes[level - 1]
        self._rng = random.Random(0)
        # The induction hypothesis: Theorem 3 for each copy, which is one level lower.
        n, k = levels.sizes[0], level - 1
        self._tolerated_for_cycle = max(0, n + k - 3)
        self._tolerated_for_path = max(0, n + k - 4)

    def order(self, ends: Ends | None) -> Order | None:
        if not self._faults:
            return self._without_faults(ends)
        is_base_case = self._level == 0 or (self._levels.sizes[0], self._level) in BASE_CASES
        if not is_base_case:
            order = self._path(*ends) if ends else self._cycle()
            if order:
                return order
        alive = [server for server in self._servers if server not in self._faults]
        return solve(alive, self._neighbours, ends=ends, effort=SEARCH_EFFORT).order

    def _without_faults(self, ends: Ends | None) -> Order | None:
        offset = self._servers[0]
        first, last = ends or (offset, offset + 1)
        levels = Levels(self._levels.sizes[: self._level + 1], self._levels.rule)
        path = dcell_hp(levels, first - offset, last - offset)
        if path is None:
            return None
        return [offset + uid for uid in path]

    def _cycle(self) -> Order | None:
        """Cover the worst copy first, between any two servers, then chain the others."""
        worst, faults = self._worst_copy()
        # With one fault too many, ignore one, and open the cycle where that fault lies.
        ignored = []
        if len(faults) > self._tolerated_for_cycle:
            ignored.append(min(faults, key=_servers_of))
        cycle = self._sub_cell(worst, ignored).order(None) or []
        alive = [server for server in cycle if server not in self._faults]
        for start in alive:
            path = _starting_at(start, alive)
            if all(b in self._neighbours(a) for a, b in pairwise(path)):
                rest = self._through_other_copies(path[-1], path[0], damaged=[])
                if rest:
                    return path + rest
        return None

    def _path(self, first: int, last: int) -> Order | None:
        worst, faults = self._worst_copy()
        damaged: Order | None = []
        if len(faults) > self._tolerated_for_path:
            damaged = self._sub_cell(worst).order(None)
        if damaged is None:
            return None
        if self._copy_of(first) == self._copy_of(last):
            return self._path_from_one_copy(first, last, damaged)
        if last in damaged:
            backwards = self._chain(last, first, damaged)
            return None if backwards is None else backwards[::-1]
        return self._chain(first, last, damaged)

    def _path_from_one_copy(self, first: int, last: int, damaged: Order) -> Order | None:
        """Cover the copy of both ends in two pieces, with all the other copies between them."""
        if first in damaged:
            # Backwards from `first` to just after `last`; the rest, forwards, comes at the end.
            cycle = _starting_at(first, damaged)
            split = cycle.index(last) + 1
            splits = [([first, *reversed(cycle[split:])], cycle[1:split])]
            damaged = []
        else:
            own = self._sub_cell(self._copy_of(first)).order((first, last)) or []
            splits = [(own[:at], own[at:]) for at in range(1, len(own))[:ORDERS_TRIED]]
        for before, after in splits:
            others = self._through_other_copies(before[-1], after[0], damaged)
            if others:
                return before + others + after
        return None

    def _through_other_copies(self, leaving: int, returning: int, damaged: Order) -> Order | None:
        """Leave a copy by one server's link, visit all the rest, and return by another's."""
        first, last = self._across(leaving), self._across(returning)
        if self._is_usable(leaving, first) and self._is_usable(returning, last):
            return self._chain(first, last, damaged, skip=self._copy_of(leaving))
        return None

    def _chain(
        self, first: int, last: int, damaged: Order, skip: int | None = None
    ) -> Order | None:
        """One copy after another, in the first random order that works."""
        next_on_cycle = dict(pairwise(damaged + damaged[:1]))

        def can_cross(entry: int, exit_: int) -> bool:
            if entry in next_on_cycle:
                return next_on_cycle[entry] == exit_ or next_on_cycle[exit_] == entry
            return entry != exit_

        for _ in range(ORDERS_TRIED):
            copies = self._shuffled_copies(first, last, damaged, skip)
            links = [(self._gateway(a, b), self._gateway(b, a)) for a, b in pairwise(copies)]
            entries = [first, *(arrival for _, arrival in links)]
            exits = [*(departure for departure, _ in links), last]
            crossings = list(zip(entries, exits, strict=True))
            links_work = all(self._is_usable(*link) for link in links)
            if links_work and all(can_cross(*ends) for ends in crossings):
                order = self._cross_each(crossings, damaged)
                if order:
                    return order
        return None

    def _shuffled_copies(
        self, first: int, last: int, damaged: Order, skip: int | None
    ) -> list[int]:
        start, end = self._copy_of(first), self._copy_of(last)
        in_sequence = self._copies_around(damaged, first) if damaged else []
        fixed = [copy for copy in in_sequence if copy not in (start, end, skip)]
        placed = (start, end, skip, *fixed)
        free = [copy for copy in range(self._copy_size + 1) if copy not in placed]
        self._rng.shuffle(free)
        if end in in_sequence:
            return [start, *free, *fixed, end]
        return [start, *fixed, *free, end]

    def _copies_around(self, damaged: Order, first: int) -> list[int]:
        """Copies in a row that enter and leave the damaged one by neighbours on its cycle."""
        at = damaged.index(first) if first in damaged else self._rng.randrange(len(damaged))
        direction = self._rng.choice((-1, 1))
        entry, exit_ = damaged[at], damaged[(at + direction) % len(damaged)]
        after = self._copy_of(self._across(exit_))
        if entry == first:
            return [after]
        return [self._copy_of(self._across(entry)), self._copy_of(entry), after]

    def _cross_each(self, crossings: list[Ends], damaged: Order) -> Order | None:
        order: Order = []
        for entry, exit_ in crossings:
            part = self._cross(entry, exit_, damaged)
            if not part:
                return None
            order += part
        return order

    def _cross(self, entry: int, exit_: int, damaged: Order) -> Order | None:
        """A path through one whole copy. The damaged one is crossed by going round its cycle."""
        if entry not in damaged:
            return self._sub_cell(self._copy_of(entry)).order((entry, exit_))
        forwards = _starting_at(entry, damaged)
        if forwards[-1] == exit_:
            return forwards
        return [entry, *reversed(forwards[1:])]

    def _worst_copy(self) -> tuple[int, set[Fault]]:
        """The copy with the most faults inside it, and those faults."""
        counts: Counter[int] = Counter()
        for fault in self._faults:
            copies = {self._copy_of(server) for server in _servers_of(fault)}
            if len(copies) == 1:
                counts.update(copies)
        worst = max(sorted(counts), key=lambda copy: counts[copy], default=0)
        return worst, self._sub_cell(worst)._faults

    def _sub_cell(self, copy: int, ignored: Collection[Fault] = ()) -> "_SubCell":
        first = self._servers[copy * self._copy_size]
        return _SubCell(self._levels, self._level - 1, first, self._faults.difference(ignored))

    def _copy_of(self, server: int) -> int:
        return (server - self._servers[0]) // self._copy_size

    def _across(self, server: int) -> int:
        return self._levels.across(server, self._level)

    def _gateway(self, copy: int, other: int) -> int:
        uid = self._levels.gateway(self._level, copy, other)
        return self._servers[copy * self._copy_size + uid]

    def _is_usable(self, a: int, b: int) -> bool:
        """Whether the hop between two neighbours has escaped every fault."""
        return self._faults.isdisjoint((a, b, cable_between(a, b)))

    def _neighbours(self, server: int) -> list[int]:
        return [
            other
            for other in self._levels.neighbours(server, self._level)
            if other not in self._faults and cable_between(server, other) not in self._faults
        ]


def _servers_of(fault: Fault) -> tuple[int, ...]:
    return (fault,) if isinstance(fault, int) else fault


def _starting_at(server: int, cycle: Order) -> Order:
    at = cycle.index(server)
    return cycle[at:] + cycle[:at]
