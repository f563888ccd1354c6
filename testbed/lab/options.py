"""What a lab is to be, and the error for one that cannot be."""

from dataclasses import dataclass

from topologies import CellringError, InputError
from topologies.errors import unknown

FRAMEWORKS = ("os-ken", "ryu")
MIN_BFD, MAX_BFD = 0.01, 60.0


class LabError(CellringError):
    """The machine lacks something, or a lab is not in the state that a request needs."""


@dataclass(frozen=True)
class LabOptions:
    spec: str
    framework: str = "os-ken"
    """What the controller runs on: `os-ken` or `ryu`."""
    bfd: float | None = None
    """Seconds between BFD packets on every cable; None leaves silent failures unnoticed."""

    def __post_init__(self) -> None:
        if self.framework not in FRAMEWORKS:
            raise unknown("framework", self.framework, FRAMEWORKS)
        if self.bfd is not None and not MIN_BFD <= self.bfd <= MAX_BFD:
            raise InputError("the BFD interval must be from 10ms to 60s: try 100ms")
