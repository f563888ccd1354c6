"""Mends a tour of the servers by Pósa rotations, tried breadth-first so that little changes.

A tour is any cyclic order of the servers. A gap is a step in it between two that are not
neighbours. Opening the tour at a gap gives a path, and a rotation joins the path's end to one
of its neighbours and reverses what follows that neighbour, which gives the path a new end:

    a - b - c - d - e     becomes, if e is next to b,     a - b - e - d - c
"""

import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from cellring.topologies.algorithms.traversal import Adjacency

SERVERS_PER_ROTATION = 4  # laying out a tour of so many takes as long as one rotation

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
    least_cost: int = 0,
    most_rotations: int | None = None,
    patience: float = math.inf,
) -> list[int]:
    """Lower the tour's cost until only `allowed_gaps` remain or no rotation helps.

    When stuck, it may move a gap elsewhere at no cost and try again, `shuffles` times in all.
    A tour that is down to `least_cost` is known to be stuck, which saves trying every gap.
    `most_rotations` limits those tried at one gap. Once `patience` have been tried in vain, the
    remaining gaps are taken to be no better. The result depends on the arguments alone.
    """
    if len(tour) < 3:
        return tour
    rng = random.Random(0)
    stuck: set[tuple[int, int]] = set()  # the gaps, by their two servers, that no rotation helped
    open_gaps = gaps(tour, adjacency)
    cost = len(tour) + sum(gap_cost(tour[at - 1], tour[at]) - 1 for at in open_gaps)
    in_vain = 0
    while len(open_gaps) > allowed_gaps:
        untried = (at for at in open_gaps if (tour[at - 1], tour[at]) not in stuck)
        at = next(untried, None) if cost > least_cost else None
        is_shuffle = at is None
        if at is None:
            if not shuffles:
                break
            at = rng.choice(open_gaps)
        path = tour[at:] + tour[:at]
        move, sideways, tried = _try_rotations(path, adjacency, gap_cost, most_rotations)
        if not move:
            in_vain += tried + len(tour) // SERVERS_PER_ROTATION
            for gap in open_gaps if in_vain > patience else [at]:
                stuck.update([(tour[gap - 1], tour[gap]), (tour[gap], tour[gap - 1])])
            if is_shuffle:
                shuffles -= 1
                move = rng.choice(sideways) if sideways else None
        if move:
            tour, cost = move.rotated_path(), cost - move.saving
            open_gaps = gaps(tour, adjacency)
    return tour


class _Move(NamedTuple):
    path: list[int]
    pivots: Pivots
    saving: int
    """How much less the tour costs, once the rotated path is closed again."""

    def rotated_path(self) -> list[int]:
        path = self.path
        for pivot in self.pivots:
            path = path[: pivot + 1] + path[pivot + 1 :][::-1]
        return path


class _Outcome(NamedTuple):
    improvement: _Move | None
    """The first move that lowers the cost."""
    sideways: list[_Move]
    """The moves before it that leave the cost the same."""
    tried: int


def _try_rotations(
    path: list[int], adjacency: Adjacency, gap_cost: GapCost, most: int | None
) -> _Outcome:
    # Either end of the path may be rotated; taking turns finds the shorter mend first.
    turns = zip_longest(
        _rotations(path, adjacency, gap_cost), _rotations(path[::-1], adjacency, gap_cost)
    )
    sideways: list[_Move] = []
    tried = 0
    for turn in islice(turns, most):
        for move in turn:
            if move is None:
                continue
            tried += 1
            if move.saving > 0:
                return _Outcome(move, sideways, tried)
            if move.saving == 0:
                sideways.append(move)
    return _Outcome(None, sideways, tried)


def _rotations(path: list[int], adjacency: Adjacency, gap_cost: GapCost) -> Iterator[_Move]:
    """Sequences of rotations, shortest first.

    The rotated paths are never built: a position is followed through the pivots instead.
    """
    start, size = path[0], len(path)
    position = dict(zip(path, range(size), strict=True))
    next_to_start = set(adjacency[start])
    seen: set[tuple[int, int]] = set()
    queue: deque[tuple[int, Pivots, int]] = deque([(path[-1], (), gap_cost(start, path[-1]))])
    while queue:
        end, pivots, saved = queue.popleft()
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
            closing = 1 if new_end in next_to_start else gap_cost(start, new_end)
            yield _Move(path, (*pivots, at), saved + freed - closing)
            queue.append((new_end, (*pivots, at), saved + freed))
