"""Theorem 3 of "Hamiltonian Properties of DCell Networks", as an algorithm.

Faults are servers and hops, as in the paper. The induction chains the copies as DCellHP does.
At most one copy can have too many faults to be crossed between any two servers; that one has a
cycle, and is crossed by going round it. The proof has gaps at the lowest levels, and wherever a
step fails, that level is searched instead.
"""

import random
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from cellring.topologies.algorithms.hamilton.solve import solve
from cellring.topologies.dcell.levels import Levels
from cellring.topologies.dcell.paths import BASE_CASES, dcell_hp
from cellring.topologies.model.fabric import Cable, cable_between

ORDERS_TRIED = 200
SEARCH_EFFORT = 1_000

Ends = tuple[int, int]
Order = list[int]


def tolerant_order(
    levels: Levels, dead: Collection[int], lost_hops: Collection[Cable], ends: Ends | None
) -> Order | None:
    """A Hamiltonian cycle of what is left, or a Hamiltonian path between `ends`."""
    faults: list[int | Cable] = [*dead, *(cable_between(*hop) for hop in lost_hops)]
    return _Cell(levels, len(levels.sizes) - 1, 0, faults).order(ends)


class _Cell:
    """One DCell of some level within the whole, with the faults that lie inside it."""

    def __init__(
        self, levels: Levels, level: int, first: int, faults: Collection[int | Cable]
    ) -> None:
        self._levels, self._level = levels, level
        self._servers = range(first, first + levels.sizes[level])
        self._faults = {f for f in faults if all(end in self._servers for end in _ends_of(f))}
        self._size = levels.sizes[level - 1]
        self._chance = random.Random(0)

    def order(self, ends: Ends | None) -> Order | None:
        first = self._servers[0]
        if not self._faults:
            one, other = ends or (first, first + 1)
            own = Levels(self._levels.sizes[: self._level + 1], self._levels.rule)
            path = dcell_hp(own, one - first, other - first)
            return path and [first + uid for uid in path]
        inductive = self._level and (self._levels.sizes[0], self._level) not in BASE_CASES
        if inductive and (order := self._path(*ends) if ends else self._cycle()):
            return order
        alive = [server for server in self._servers if server not in self._faults]
        return solve(alive, self._neighbours, ends=ends, effort=SEARCH_EFFORT).order

    def _cycle(self) -> Order | None:
        """Cover the worst copy first, between any two servers, then chain the others."""
        worst, faults = self._worst_copy()
        spare = {min(faults, key=_ends_of)} if len(faults) > self._tolerated(cycle=True) else set()
        cycle = self._inner(worst, without=spare).order(None) or []
        for path in _openings([server for server in cycle if server not in self._faults]):
            if all(self._usable(*hop) for hop in pairwise(path)) and (
                rest := self._around(path[-1], path[0])
            ):
                return path + rest
        return None

    def _path(self, first: int, last: int) -> Order | None:
        worst, faults = self._worst_copy()
        heavy = len(faults) > self._tolerated(cycle=False)
        cycle = self._inner(worst).order(None) if heavy else []
        if cycle is None:
            return None
        if last in cycle and first not in cycle:
            backwards = self._chain(last, first, cycle)
            return backwards and backwards[::-1]
        if self._copy(first) != self._copy(last):
            return self._chain(first, last, cycle)
        if first in cycle:
            # Backwards from `first` to just after `last`; the rest, forwards, comes at the end.
            turned = cycle[cycle.index(first) :] + cycle[: cycle.index(first)]
            cut = turned.index(last) + 1
            halves = [([first, *turned[: cut - 1 : -1]], turned[1:cut])]
        else:
            own = self._inner(self._copy(first)).order((first, last)) or []
            halves = [(own[:at], own[at:]) for at in range(1, len(own))[:ORDERS_TRIED]]
        for before, after in halves:
            if others := self._around(before[-1], after[0], [] if first in cycle else cycle):
                return before + others + after
        return None

    def _around(self, leaving: int, returning: int, cycle: Order | None = None) -> Order | None:
        """All the other copies, between the links of two servers that share one."""
        out, back = (self._levels.across(server, self._level) for server in (leaving, returning))
        if self._usable(leaving, out) and self._usable(returning, back):
            return self._chain(out, back, cycle or [], skip=self._copy(leaving))
        return None

    def _chain(self, first: int, last: int, cycle: Order, skip: int | None = None) -> Order | None:
        """One copy after another. The copy that `cycle` covers is crossed by going round it."""
        beside = dict(zip(cycle, cycle[1:] + cycle[:1], strict=True))
        for _ in range(ORDERS_TRIED):
            copies = self._some_order(first, last, cycle, skip)
            links = [(self._gateway(a, b), self._gateway(b, a)) for a, b in pairwise(copies)]
            stops = [first, *(end for link in links for end in link), last]
            crossings = list(zip(stops[::2], stops[1::2], strict=True))
            if all(self._usable(*link) for link in links) and all(
                a != b and (a not in beside or beside[a] == b or beside[b] == a)
                for a, b in crossings
            ):
                parts = [self._cross(ends, cycle) for ends in crossings]
                if all(parts):
                    return [server for part in parts for server in part or ()]
        return None

    def _some_order(self, first: int, last: int, cycle: Order, skip: int | None) -> list[int]:
        start, end = self._copy(first), self._copy(last)
        together: list[int] = []
        if cycle:
            at = cycle.index(first) if first in cycle else self._chance.randrange(len(cycle))
            entry, exit_ = cycle[at], cycle[(at + self._chance.choice((-1, 1))) % len(cycle)]
            before, after = (
                self._copy(self._levels.across(s, self._level)) for s in (entry, exit_)
            )
            together = [after] if entry == first else [before, self._copy(entry), after]
        kept = [copy for copy in together if copy not in (start, end, skip)]
        rest = [copy for copy in range(self._size + 1) if copy not in (start, end, skip, *kept)]
        self._chance.shuffle(rest)
        return [start, *(rest + kept if end in together else kept + rest), end]

    def _cross(self, ends: Ends, cycle: Order) -> Order | None:
        if ends[0] not in cycle:
            return self._inner(self._copy(ends[0])).order(ends)
        at = cycle.index(ends[0])
        onward = cycle[at:] + cycle[:at]
        return onward if onward[-1] == ends[1] else [onward[0], *onward[:0:-1]]

    def _tolerated(self, cycle: bool) -> int:
        """The induction hypothesis: how many faults a copy can have."""
        return max(0, self._levels.sizes[0] + self._level - 1 - (3 if cycle else 4))

    def _worst_copy(self) -> tuple[int, set[int | Cable]]:
        homes = ({self._copy(end) for end in _ends_of(fault)} for fault in self._faults)
        counts = Counter(min(home) for home in homes if len(home) == 1)
        worst = max(sorted(counts), key=counts.__getitem__, default=0)
        return worst, self._inner(worst)._faults

    def _inner(self, copy: int, without: Collection[int | Cable] = ()) -> "_Cell":
        first = self._servers[copy * self._size]
        return _Cell(self._levels, self._level - 1, first, self._faults.difference(without))

    def _copy(self, server: int) -> int:
        return (server - self._servers[0]) // self._size

    def _gateway(self, copy: int, other: int) -> int:
        return self._servers[copy * self._size + self._levels.gateway(self._level, copy, other)]

    def _usable(self, a: int, b: int) -> bool:
        return b in self._neighbours(a) and a not in self._faults

    def _neighbours(self, server: int) -> list[int]:
        near = self._levels.neighbours(server, self._level)
        return [n for n in near if self._faults.isdisjoint((n, cable_between(server, n)))]


def _ends_of(fault: int | Cable) -> tuple[int, ...]:
    return (fault,) if isinstance(fault, int) else fault


def _openings(cycle: Order) -> Iterator[Order]:
    return (cycle[at:] + cycle[:at] for at in range(len(cycle)))
