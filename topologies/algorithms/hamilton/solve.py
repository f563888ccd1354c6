"""Looks for a Hamiltonian cycle by ever slower means, and says what it learnt."""

from collections.abc import Callable, Sequence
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

    @property
    def is_decided(self) -> bool:
        return self.order is not None or self.impossible is not None


def shuffles_for(servers: int) -> int:
    """How many times `mend` may move a gap when it is stuck: fewer where each costs more."""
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
    index_of = {server: index for index, server in enumerate(tour)}
    adjacency: Adjacency = [
        [index_of[other] for other in neighbours(server) if other in index_of] for server in tour
    ]
    if ends:
        adjacency = with_shortcut(adjacency, index_of[ends[0]], index_of[ends[1]])
    servers = [*tour, *tour[:1]]  # the shortcut's extra node borrows a name
    order, impossible = _cycle(adjacency, effort, lambda index: name(servers[index]))
    if order:
        if ends:
            order = without_shortcut(order, index_of[ends[0]])
        return Answer([tour[index] for index in order])
    if impossible and ends:
        impossible = f"with a hop added between the ends there is still no cycle ({impossible})"
    return Answer(impossible=impossible)


def solve_within(seconds: float, attempt: Callable[[int], Answer]) -> Answer:
    """Repeat `attempt` with three times the effort each time, while there is likely time for it."""
    last_start = monotonic() + seconds / 3
    effort = 1
    answer = attempt(effort)
    while not answer.is_decided and monotonic() < last_start:
        effort *= 3
        answer = attempt(effort)
    return answer


def _cycle(adjacency: Adjacency, effort: int, name: Callable[[int], str]) -> Answer:
    size = len(adjacency)
    if size < 3:
        return Answer(impossible="degree: a cycle needs three servers")
    if len(distances_from(0, adjacency)) < size:
        return Answer(impossible="partition: some servers cannot reach the others")
    tour = list(range(size))
    if not gaps(tour, adjacency):
        return Answer(tour)
    reason = obstacle(adjacency, name)
    if reason:
        return Answer(impossible=reason)
    tour = mend(tour, adjacency, shuffles=effort * shuffles_for(size))
    if not gaps(tour, adjacency):
        return Answer(tour)

    steps = effort * SEARCH_BUDGET // size
    if steps <= size or size >= MAX_FORCED:  # too few steps to lay even one cycle, or too large
        return Answer()
    try:
        found = search_cycle(adjacency, steps)
    except OutOfStepsError:
        return Answer()
    if found is None:
        return Answer(impossible="exact search: every choice of hops was tried")
    return Answer(found)
