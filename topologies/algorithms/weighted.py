"""Dijkstra's search, for cables that have weights."""

from collections.abc import Sequence
from heapq import heappop, heappush

Costs = Sequence[dict[int, int]]
"""For each node, the positive cost of the step to each node next to it. It is the same back."""


def cheapest_steps(target: int, costs: Costs) -> dict[int, list[int]]:
    """For each other node that can reach `target`, the first steps of its cheapest ways there.

    Args:
        target: Where the ways end.
        costs: The graph.

    >>> cheapest_steps(2, [{1: 1, 2: 5}, {0: 1, 2: 1}, {0: 5, 1: 1}])
    {0: [1], 1: [2]}
    """
    least = {target: 0}
    steps: dict[int, list[int]] = {}
    queue = [(0, target)]
    while queue:
        total, node = heappop(queue)
        if total > least[node]:
            continue
        for earlier, cost in costs[node].items():
            if earlier not in least or total + cost < least[earlier]:
                least[earlier], steps[earlier] = total + cost, [node]
                heappush(queue, (total + cost, earlier))
            elif total + cost == least[earlier]:
                steps[earlier].append(node)
    return steps
