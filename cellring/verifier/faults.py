"""Which sets of faults a verification must try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cellring.errors import InputError, unknown
from cellring.topologies import Cable, Fabric

Fault = int | Cable
"""A dead server or switch, by its number, or a cut cable."""

FAULT_KINDS = ("cables", "servers", "switches", "any")


@dataclass(frozen=True)
class FaultBudget:
    """Every set of up to `most` faults, each of which is `of` one of `FAULT_KINDS`.

    Raises:
        InputError: `most` is negative, or there is no such kind.

    >>> from cellring.topologies import parse_spec
    >>> list(FaultBudget(1, "any").causes(parse_spec("hypercube,2"), (0, 1)))
    [(0, 1), 0, 1]
    """

    most: int = 0
    of: str = "cables"
    share: tuple[int, int] = (0, 1)
    """With (k, n), only the k-th of n parts into which the faults are divided."""

    def __post_init__(self) -> None:
        if self.most < 0:
            raise InputError("the number of failures cannot be negative")
        if self.of not in FAULT_KINDS:
            raise unknown("kind of fault", self.of, FAULT_KINDS)

    def causes(self, fabric: Fabric, cable: Cable) -> Iterator[Fault]:
        """The faults that would take this cable down. A bridge cannot tell them apart."""
        share, shares = self.share
        if self.of in ("cables", "any") and cable[1] % shares == share:
            yield cable
        for node in cable:
            kind = "servers" if fabric.is_server(node) else "switches"
            if self.of in (kind, "any") and node % shares == share:
                yield node

    def divided(self, shares: int) -> list["FaultBudget"]:
        """Budgets that between them allow the same sets. Only single faults can be divided."""
        if self.most != 1:
            return [self]
        return [replace(self, share=(share, shares)) for share in range(shares)]


def fault_names(fabric: Fabric, faults: frozenset[Fault]) -> list[str]:
    return [fabric.component_name(each) for each in sorted(faults, key=listing_order)]


def listing_order(fault: Fault) -> tuple[int, int]:
    """A key that sorts servers and switches before cables."""
    return (-1, fault) if isinstance(fault, int) else fault
