"""Mends a tour of the servers by Pósa rotations, tried breadth-first so that little changes.

A tour is any cyclic order of the servers. A gap is a step in it between two that are not
neighbours. Opening the tour at a gap gives a path, and a rotation joins the path's end to one
of its neighbours and reverses what follows that neighbour, which gives the path a new end:

    a - b - c - d - e     becomes, if e is next to b,     a - b - e - d - c
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from topologies.fabric import Adjacency

Pivots = tuple[int, ...]
"""Rotations in order, each as the position after which the path is reversed."""

GapCost = Callable[[int, int], int]
"""What a gap costs; more than the 1 of a real hop."""


def gaps(tour: list[int], adjacency: Adjacency) -> list[int]:
    """The positions that cannot be reached from the position before."""
    return [at for at, server in enumerate(tour) if server not in adjacency[tour[at - 1]]]


def mend(
    tour: list[int],
    adjacency: Adjacency,
    *,
    allowed_gaps: int = 0,
    shuffles: int = 0,
    gap_cost: GapCost = lambda a, b: 2,
    reach: int | None = None,
) -> list[int]:
    """Lower the tour's cost until only `allowed_gaps` remain or no rotation helps.

    When stuck, it may move a gap elsewhere at no cost and try again, `shuffles` times in all.
    `reach` limits the rotations tried at one go. The result depends on the arguments alone.
    """
    if len(tour) < 3:
        return tour
    chance = random.Random(0)
    stuck: set[tuple[int, int]] = set()
    while len(open_gaps := gaps(tour, adjacency)) > allowed_gaps:
        # A gap can be worked on from either of its ends.
        openings = [(at, forward) for at in open_gaps for forward in (True, False)]
        untried = [opening for opening in openings if _ends(tour, *opening) not in stuck]
        if not untried and not shuffles:
            break
        path = _opened(tour, *(untried[0] if untried else chance.choice(openings)))
        level: list[Pivots] = []
        for pivots, saving in islice(_rotations(path, adjacency, gap_cost), reach):
            if saving > 0:
                tour = _rotated(path, pivots)
                break
            if saving == 0:
                level.append(pivots)
        else:
            stuck.add((path[0], path[-1]))
            if not untried:
                shuffles -= 1
                tour = _rotated(path, chance.choice(level or [()]))
    return tour


def _ends(tour: list[int], at: int, forward: bool) -> tuple[int, int]:
    return (tour[at], tour[at - 1]) if forward else (tour[at - 1], tour[at])


def _opened(tour: list[int], at: int, forward: bool) -> list[int]:
    path = tour[at:] + tour[:at]
    return path if forward else path[::-1]


def _rotations(
    path: list[int], adjacency: Adjacency, gap_cost: GapCost
) -> Iterator[tuple[Pivots, int]]:
    """Sequences of rotations, shortest first, each with what it saves once the tour is closed.

    The rotated paths are never built: a position is followed through the pivots instead.
    """
    start, size = path[0], len(path)
    position = {server: at for at, server in enumerate(path)}
    closers = set(adjacency[start])
    seen: set[tuple[int, int]] = set()
    queue: deque[tuple[int, Pivots, int]] = deque([(path[-1], (), gap_cost(start, path[-1]))])
    while queue:
        end, pivots, credit = queue.popleft()
        for neighbour in adjacency[end]:
            at = position[neighbour]
            for pivot in pivots:
                if at > pivot:
                    at = size + pivot - at
            after = at + 1
            for pivot in reversed(pivots):
                if after > pivot:
                    after = size + pivot - after
            new_end = path[after]
            if new_end == end or (neighbour, new_end) in seen:
                continue
            seen.add((neighbour, new_end))
            freed = 0 if new_end in adjacency[neighbour] else gap_cost(neighbour, new_end) - 1
            closing = 1 if new_end in closers else gap_cost(start, new_end)
            yield (*pivots, at), credit + freed - closing
            queue.append((new_end, (*pivots, at), credit + freed))


def _rotated(path: list[int], pivots: Pivots) -> list[int]:
    for pivot in pivots:
        path = path[: pivot + 1] + path[:pivot:-1]
    return path
