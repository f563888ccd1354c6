"""Exact search for Hamiltonian cycles and paths, by choosing and ruling out edges."""

from collections.abc import Iterator
from dataclasses import dataclass

from cellring.topologies.algorithms.traversal import Adjacency


class OutOfStepsError(Exception):
    """The search stopped at its limit, so nothing is known."""


def search_cycle(adjacency: Adjacency, steps: int | None = None) -> list[int] | None:
    """A Hamiltonian cycle, or None when there is none. Gives up after `steps` branchings."""
    stack = [_Choices.initial(adjacency)]
    branchings = 0
    while stack:
        choices = stack.pop()
        if not choices.propagate():
            continue
        if choices.edges_taken == len(adjacency):
            return choices.cycle()
        if not choices.connected():
            continue
        if branchings == steps:
            raise OutOfStepsError
        branchings += 1
        a, b = choices.tightest_edge()
        taking = choices.copy()
        choices.rule_out(a, b)
        stack.append(choices)
        if taking.take(a, b):
            stack.append(taking)
    return None


def search_path(
    adjacency: Adjacency, first: int, last: int, steps: int | None = None
) -> list[int] | None:
    """A Hamiltonian path between two nodes, or None when there is none."""
    cycle = search_cycle(with_shortcut(adjacency, first, last), steps)
    return None if cycle is None else without_shortcut(cycle, first)


def with_shortcut(adjacency: Adjacency, first: int, last: int) -> Adjacency:
    """Add a node next to only `first` and `last`: cycles are then the paths between those."""
    extra = len(adjacency)
    joined = [*adjacency, [first, last]]
    for end in (first, last):
        joined[end] = [*adjacency[end], extra]
    return joined


def without_shortcut(cycle: list[int], first: int) -> list[int]:
    """Remove the node that `with_shortcut` added, which leaves the path from `first`."""
    at = cycle.index(len(cycle) - 1)
    path = cycle[at + 1 :] + cycle[:at]
    return path if path[0] == first else path[::-1]


def _members(bits: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


@dataclass
class _Choices:
    """A partial cycle. Sets of neighbours are bit masks, so that copies are cheap."""

    allowed: list[int]
    taken: list[int]
    other_end: list[int]
    """For a node at one end of a run of taken edges, the node at its other end."""
    changed: list[int]
    """Nodes whose edges have changed since `propagate` looked at them."""
    edges_taken: int = 0

    @classmethod
    def initial(cls, adjacency: Adjacency) -> "_Choices":
        nodes = range(len(adjacency))
        allowed = [sum(1 << other for other in near) for near in adjacency]
        return cls(allowed, [0] * len(nodes), list(nodes), list(nodes))

    def copy(self) -> "_Choices":
        return _Choices(self.allowed[:], self.taken[:], self.other_end[:], [], self.edges_taken)

    def rule_out(self, a: int, b: int) -> None:
        self.allowed[a] &= ~(1 << b)
        self.allowed[b] &= ~(1 << a)
        self.changed += (a, b)

    def take(self, a: int, b: int) -> bool:
        """Put an edge on the cycle; false if it cannot be."""
        usable = self.allowed[a] & (1 << b)
        if not usable or self.taken[a].bit_count() == 2 or self.taken[b].bit_count() == 2:
            return False
        self.taken[a] |= 1 << b
        self.taken[b] |= 1 << a
        self.changed += (a, b)
        self.edges_taken += 1
        one, other = self.other_end[a], self.other_end[b]
        self.other_end[one], self.other_end[other] = other, one
        ends_are_joined = self.taken[one] & (1 << other)
        if self.edges_taken < len(self.taken) - 1 and not ends_are_joined:
            self.rule_out(one, other)  # it would close a cycle too soon
        return True

    def propagate(self) -> bool:
        """Draw the consequences of every node needing exactly two edges; false on a clash."""
        while self.changed:
            node = self.changed.pop()
            allowed, taken = self.allowed[node], self.taken[node]
            if allowed.bit_count() < 2:
                return False
            if taken.bit_count() == 2:
                for other in _members(allowed ^ taken):
                    self.rule_out(node, other)
            elif allowed.bit_count() == 2:
                forced = next(_members(allowed ^ taken))
                if not self.take(node, forced):
                    return False
        return True

    def connected(self) -> bool:
        reached = front = 1
        while front:
            grown = 0
            for node in _members(front):
                grown |= self.allowed[node]
            front = grown & ~reached
            reached |= grown
        return reached.bit_count() == len(self.allowed)

    def tightest_edge(self) -> tuple[int, int]:
        """An undecided edge at the node with the least freedom."""
        node = min(
            (node for node, allowed in enumerate(self.allowed) if allowed != self.taken[node]),
            key=lambda node: (not self.taken[node], self.allowed[node].bit_count()),
        )
        undecided = _members(self.allowed[node] ^ self.taken[node])
        return node, min(undecided, key=lambda other: self.allowed[other].bit_count())

    def cycle(self) -> list[int]:
        order = [0, next(_members(self.taken[0]))]
        while len(order) < len(self.taken):
            onward = self.taken[order[-1]] & ~(1 << order[-2])
            order.append(next(_members(onward)))
        return order
