"""What a family's paper may add to its wiring. Everything here has a general fallback."""

import math
from abc import ABC
from collections.abc import Collection, Iterable, Iterator

from cellring.topologies.model.facts import FamilyFacts, FamilyServerFacts
from cellring.topologies.model.ring import Ring
from cellring.topologies.model.wiring import Cable, Wiring


class Theory(Wiring, ABC):
    """Each method returns None, or nothing, where the family has no answer of its own."""

    diameter: int | None = None
    """In hops, where a formula gives it."""

    native_routing: str | None = None
    """The name of the family's own routing, if it has `native_hop`."""

    no_cycle_because: str | None = None
    """Why the undamaged fabric has no Hamiltonian cycle, if that is known."""

    ring_patience: float = math.inf
    """How many rotations a search for a ring may try in vain before it settles for what it has."""

    native_is_shortest = False
    has_native_detours = False
    has_hierarchy = False
    """Whether it has `hears_from`."""
    draw_switches_as_bars = False

    # Routes

    def distance(self, source: int, target: int) -> int | None:
        """Hops between two servers, by formula."""
        return None

    def native_hop(self, server: int, target: int) -> int | None:
        """The next server on the way to `target`."""
        return None

    def native_detour(self, source: int, target: int, fault: int | Cable) -> list[int] | None:
        """The whole route when one server or cable on the native route has failed."""
        return None

    def disjoint_routes(self, source: int, target: int) -> list[list[int]] | None:
        """As many routes as there can be that share no server between the ends."""
        return None

    def treated_alike(self, server: int) -> Iterable[range]:
        """Ranges of other servers, within each of which `native_hop` and `hears_from` agree.

        A table is then filled with one call for each range, not one for each server.
        """
        return (range(other, other + 1) for other in range(self.servers))

    # Broadcast

    def ring(self) -> Ring | None:
        """The broadcast ring of the undamaged fabric."""
        return None

    def disjoint_cycles(self) -> list[list[int]]:
        """Hamiltonian cycles that between them use no cable twice, in either direction."""
        return []

    def other_cycles(self) -> Iterator[list[int]]:
        """More Hamiltonian cycles, from which to choose some that overlap little."""
        return iter(())

    def hamiltonian_path(self, first: int, last: int) -> list[int] | None:
        """A path through every server."""
        return None

    def guaranteed_order(
        self, dead: Collection[int], lost_hops: Collection[Cable], ends: tuple[int, int] | None
    ) -> list[int] | None:
        """The cycle, or path between `ends`, if the faults are few enough for a theorem."""
        return None

    def hears_from(self, server: int, origin: int) -> int | None:
        """The parent of `server` in the tree of a hierarchical broadcast from `origin`."""
        return None

    # Description

    def facts(self) -> FamilyFacts:
        """For `cellring info`, beyond what every fabric has."""
        return {}

    def facts_about(self, server: int) -> FamilyServerFacts:
        """For `cellring info --server`, beyond what every server has."""
        return {}
