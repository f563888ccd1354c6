"""Works out something for each arrival from the same thing at the arrivals that it leads to."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from cellring.verifier.packets import PacketSet
from cellring.verifier.simulator import Arrival

Value = TypeVar("Value")

ByArrival = dict[Arrival, PacketSet]
Ways = dict[Arrival, ByArrival]
"""For each arrival, those that it leads to, with the packets that go to each."""


def solve(values: dict[Arrival, Value], update: Callable[[Arrival], Value], ways: Ways) -> None:
    """Update the values until none changes, working back from where packets end."""
    order = _downstream_first(ways)
    leads_here: dict[Arrival, list[int]] = defaultdict(list)
    for position, arrival in enumerate(order):
        for onward in ways.get(arrival, ()):
            leads_here[onward].append(position)
    stale = set(range(len(order)))
    while stale:
        for position, arrival in enumerate(order):
            if position not in stale:
                continue
            stale.remove(position)
            value = update(arrival)
            if value != values[arrival]:
                values[arrival] = value
                stale.update(leads_here[arrival])


def _downstream_first(ways: Ways) -> list[Arrival]:
    """A depth-first post-order. It uses no recursion, since a ring can be very long."""
    order: list[Arrival] = []
    seen: set[Arrival] = set()
    path: list[Arrival] = []
    successors = [iter(ways)]
    while successors:
        for onward in successors[-1]:
            if onward not in seen:
                seen.add(onward)
                path.append(onward)
                successors.append(iter(ways.get(onward, {})))
                break
        else:
            successors.pop()
            if path:
                order.append(path.pop())
    return order
