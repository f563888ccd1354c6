"""Looks for a Hamiltonian cycle by ever slower means, and says what it learnt."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from cellring.topologies.algorithms.hamilton.obstacles import MAX_FORCED, obstacle
from cellring.topologies.algorithms.hamilton.rotations import gaps, mend
from cellring.topologies.algorithms.hamilton.search import (
    OutOfStepsError,
    search_cycle,
    with_shortcut,
    without_shortcut,
)
from cellring.topologies.algorithms.traversal import Adjacency, distances_from

# Work is counted in servers visited, not in seconds, so that results repeat. At an effort of 1,
# each budget is a few hundredths of a second.
SHUFFLE_BUDGET = 4_000
SEARCH_BUDGET = 40_000


class Answer(NamedTuple):
    """An order of the servers, or why there is none, or neither if the search gave up."""

    order: list[int] | None = None
    impossible: str | None = None


def shuffles_for(servers: int) -> int:
    return min(60, 4 + SHUFFLE_BUDGET // servers)


def solve(
    tour: Sequence[int],
    neighbours: Callable[[int], Sequence[int]],
    *,
    ends: tuple[int, int] | None = None,
    effort: int = 1,
    name: Callable[[int], str] = str,
) -> Answer:
    """A cycle through the servers of `tour`, or a path between `ends`, staying close to it."""
    number = {server: index for index, server in enumerate(tour)}
    adjacency: Adjacency = [[number[n] for n in neighbours(s) if n in number] for s in tour]
    if ends:
        adjacency = with_shortcut(adjacency, number[ends[0]], number[ends[1]])
    names = [*tour, *tour[:1]]
    order, impossible = _cycle(adjacency, effort, lambda index: name(names[index]))
    if order and ends:
        order = without_shortcut(order, number[ends[0]])
    if impossible and ends:
        impossible = f"with a hop added between the ends there is still no cycle ({impossible})"
    return Answer(order and [tour[index] for index in order], impossible)


def solve_within(seconds: float, attempt: Callable[[int], Answer]) -> Answer:
    """Repeat `attempt` with more effort each time, while there is likely time for it."""
    began, effort = monotonic(), 1
    while (answer := attempt(effort)) == Answer() and monotonic() - began < seconds / 3:
        effort *= 3
    return answer


def _cycle(adjacency: Adjacency, effort: int, name: Callable[[int], str]) -> Answer:
    size = len(adjacency)
    if size < 3:
        return Answer(impossible="degree: a cycle needs three servers")
    if len(distances_from(0, adjacency)) < size:
        return Answer(impossible="partition: some servers cannot reach the others")
    tour = list(range(size))
    if gaps(tour, adjacency) and (reason := obstacle(adjacency, name)):
        return Answer(impossible=reason)
    tour = mend(tour, adjacency, shuffles=effort * shuffles_for(size))
    if not gaps(tour, adjacency):
        return Answer(tour)
    steps = effort * SEARCH_BUDGET // size
    with suppress(OutOfStepsError):
        if size < min(steps, MAX_FORCED):  # fewer steps could not even lay one cycle
            found = search_cycle(adjacency, steps)
            return Answer(found, None if found else "exact search: every choice of hops was tried")
    return Answer()
