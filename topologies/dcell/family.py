"""The DCell as a fabric."""

import random
from collections.abc import Collection, Iterator

from cellring.errors import unknown
from cellring.topologies.dcell.levels import RULES, ConnectionRule, Levels, check_rule
from cellring.topologies.dcell.paths import dcell_hp
from cellring.topologies.dcell.tolerance import tolerant_order
from cellring.topologies.model.cells import CellFabric
from cellring.topologies.model.fabric import MAX_WIRED, Cable
from cellring.topologies.model.ring import Ring


class DCell(CellFabric):
    """Level k, built from n-port switches. Labels give the copy at each level, as in `4.3`.

    `rule` is `alpha`, `beta`, or a connection rule of your own, which is checked.
    """

    example = "dcell,4,1"
    native_routing = "DCellRouting"

    def __init__(self, n: int, k: int, rule: str | ConnectionRule = "alpha") -> None:
        if isinstance(rule, str) and rule not in RULES:
            raise unknown("DCell connection rule", rule, RULES)
        name = rule if isinstance(rule, str) else "custom"
        self.spec = f"dcell,{n},{k}" + (f",rule={name}" if name != "alpha" else "")
        super().__init__(n, k, copies=lambda _, size: size + 1)
        self.levels = Levels(tuple(self.sizes), RULES[rule] if isinstance(rule, str) else rule)
        if not isinstance(rule, str):
            self.require_at_most(MAX_WIRED, "a connection rule of your own")
            for size in self.sizes[:-1]:
                check_rule(rule, size)
        self.cable_count = self.servers + self.servers * k // 2
        self.connectivity = k + 1
        self.has_hierarchy = k > 0

    def across(self, server: int, level: int) -> int:
        return self.levels.across(server, level)

    def gateway(self, level: int, copy: int, other: int) -> int:
        return self.levels.gateway(level, copy, other)

    def ring(self) -> Ring | None:
        """DCellHP between two servers on one switch, whose hop closes the cycle."""
        order = self.hamiltonian_path(0, 1)
        return Ring.closing(order) if order else None

    def other_cycles(self) -> Iterator[list[int]]:
        chance = random.Random(0)
        while self.k:
            first = chance.randrange(self.servers)
            if not (order := self.hamiltonian_path(first, self.across(first, self.k))):
                return
            yield order

    def hamiltonian_path(self, first: int, last: int) -> list[int] | None:
        return dcell_hp(self.levels, first, last)

    def guaranteed_order(
        self, dead: Collection[int], lost_hops: Collection[Cable], ends: tuple[int, int] | None
    ) -> list[int] | None:
        """Theorem 3: a cycle under any n+k-3 faults, and any path under n+k-4."""
        if len(dead) + len(lost_hops) > self.n + self.k - (4 if ends else 3):
            return None
        return tolerant_order(self.levels, dead, lost_hops, ends)

    def hears_from(self, server: int, origin: int) -> int:
        """Section 6, at every level: cover the origin's copy, and branch from it into the others.

        Within a cell, the server that was reached first sends to the rest.
        """
        for level in range(self.k, 0, -1):
            if server // self.sizes[level - 1] != origin // self.sizes[level - 1]:
                origin = self.way_out(server, origin, level)
                if origin == server:
                    return self.across(server, level)
        return origin
