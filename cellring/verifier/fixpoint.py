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
    """Update the values until none changes, working back from where packets end.

    Packets go both ways along a line of bridges, so the sweeps run back and forth. After the
    first, a change is carried at once to the forks before it, whichever way the sweep is going.
    """
    order = _downstream_first(ways)
    leads_here: dict[Arrival, list[Arrival]] = defaultdict(list)
    for arrival in order:
        for onward in ways.get(arrival, ()):
            leads_here[onward].append(arrival)
    stale = set(order)
    between_forks: set[Arrival] = set()
    while stale:
        for first in filter(stale.__contains__, order):
            pending = [first]
            while pending:
                arrival = pending.pop()
                stale.discard(arrival)
                value = update(arrival)
                if value == values[arrival]:
                    continue
                values[arrival] = value
                for earlier in leads_here[arrival]:
                    if earlier in between_forks:
                        pending.append(earlier)
                    else:
                        stale.add(earlier)
        order.reverse()
        if stale and not between_forks:
            between_forks = {each for each in ways if _is_between_forks(each, ways[each])}


def _is_between_forks(arrival: Arrival, its_ways: ByArrival) -> bool:
    return not arrival.is_fork and (len(its_ways) == 1 or arrival.call is not None)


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
