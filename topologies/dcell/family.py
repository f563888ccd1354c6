"""The DCell as a fabric."""

import random
from collections.abc import Collection, Iterator

from cellring.errors import unknown
from cellring.topologies.algorithms.hamilton.through_cycle import MOST_SERVERS, through_cycle
from cellring.topologies.dcell.levels import (
    CONNECTION_RULES,
    ConnectionRule,
    Levels,
    check_connection_rule,
)
from cellring.topologies.dcell.paths import dcell_hp
from cellring.topologies.dcell.tolerance import tolerant_order
from cellring.topologies.model.cells import CellFabric
from cellring.topologies.model.fabric import MAX_WIRED, Cable
from cellring.topologies.model.ring import Ring


class DCell(CellFabric):
    """Level k, built from n-port switches. Labels give the copy at each level, as in `4.3`.

    Args:
        n: Servers on a switch, from 2 to 1,024.
        k: The highest level, from 0.
        rule: How copies are linked: `"alpha"`, `"beta"`, or a `ConnectionRule` of your own.

    Raises:
        InputError: A size is out of range, there would be more than 2^62 servers, or the
            connection rule is unknown or does not join every two copies exactly once.

    >>> dcell = DCell(4, 1)
    >>> dcell.servers, dcell.label(dcell.native_hop(0, dcell.server("4.3")))
    (20, '0.3')
    """

    example = "dcell,4,1"
    native_routing = "DCellRouting"

    def __init__(self, n: int, k: int, rule: str | ConnectionRule = "alpha") -> None:
        if isinstance(rule, str) and rule not in CONNECTION_RULES:
            raise unknown("DCell connection rule", rule, CONNECTION_RULES)
        self.spec = f"dcell,{n},{k}"
        if rule != "alpha":
            self.spec += f",rule={rule}" if isinstance(rule, str) else ",rule=custom"
        super().__init__(n, k, copies=lambda _, size: size + 1)
        if isinstance(rule, str):
            rule = CONNECTION_RULES[rule]
        else:
            self.require_at_most(MAX_WIRED, "a connection rule of your own")
            for size in self.sizes[:-1]:
                check_connection_rule(rule, size)
        self.levels = Levels(tuple(self.sizes), rule)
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

    def disjoint_cycles(self) -> list[list[int]]:
        """One cycle that uses no cable twice, if a search finds one among up to 1,000 servers.

        >>> len(DCell(4, 1).disjoint_cycles()), len(DCell(3, 1).disjoint_cycles())
        (1, 0)
        """
        if self.k == 0 or self.servers > MOST_SERVERS:
            return []
        cycle = through_cycle(self.cabling, self.servers)
        return [cycle] if cycle else []

    def other_cycles(self) -> Iterator[list[int]]:
        """Endless Hamiltonian cycles, each closed by a link of the top level chosen at random.

        >>> len(next(DCell(4, 1).other_cycles()))
        20
        """
        if self.k == 0:
            return
        rng = random.Random(0)
        while True:
            first = rng.randrange(self.servers)
            order = self.hamiltonian_path(first, self.across(first, self.k))
            if order is None:
                return
            yield order

    def hamiltonian_path(self, first: int, last: int) -> list[int] | None:
        return dcell_hp(self.levels, first, last)

    def guaranteed_order(
        self, dead: Collection[int], lost_hops: Collection[Cable], ends: tuple[int, int] | None
    ) -> list[int] | None:
        """Theorem 3: a cycle under any n+k-3 faults, and any path under n+k-4."""
        tolerated = self.n + self.k - 4 if ends else self.n + self.k - 3
        if len(dead) + len(lost_hops) > tolerated:
            return None
        return tolerant_order(self.levels, dead, lost_hops, ends)

    def hears_from(self, server: int, origin: int) -> int | None:
        """The server that passes `server` a hierarchical broadcast from `origin`.

        This is the scheme of Section 6, used at every level: cover the origin's copy, and branch
        from it into the others. Within a cell, the server reached first sends to the rest. So a
        broadcast takes DCellRouting's routes to its origin, backwards.

        >>> dcell = DCell(4, 1)
        >>> dcell.label(dcell.hears_from(dcell.server("4.3"), origin=0))
        '4.0'
        """
        return super().native_hop(server, origin)
