"""The order in which a broadcast visits servers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal


@dataclass(frozen=True)
class Ring:
    """A Hamiltonian cycle or path, or a closed walk, which visits some servers again.

    `order` lists every step. A cycle or walk closes from its last server back to its first.
    """

    kind: Literal["cycle", "path", "walk"]
    order: list[int]

    @classmethod
    def closing(cls, order: list[int]) -> "Ring":
        """The cycle through `order`; fewer than three servers only make a path."""
        return cls("cycle" if len(order) > 2 else "path", order)

    @property
    def hops(self) -> int:
        return len(self.order) - 1 if self.kind == "path" else len(self.order)

    def steps(self) -> list[tuple[int, int]]:
        """Each hop, as (from, to)."""
        if self.kind == "path":
            return list(pairwise(self.order))
        return list(pairwise(self.order + self.order[:1]))
