"""A drill with every name resolved, ready to run."""

from dataclasses import dataclass, field
from typing import Literal

from testbed.lab.options import LabOptions
from testbed.traffic.streams import Stream


@dataclass(frozen=True)
class Event:
    action: Literal["fail", "restore"]
    targets: tuple[str, ...]
    """Cables, servers, switches or `controller`."""
    at: float | None = None
    """Seconds from the start; None for once the lab has settled from the event before."""
    silent: bool = False


@dataclass(frozen=True)
class Expectations:
    """Limits on each stream; None sets no limit."""

    outage: float | None = None
    loss: int | None = None
    duplicates: int | None = 0


@dataclass(frozen=True)
class Scenario:
    lab: LabOptions
    streams: list[Stream]
    events: list[Event]
    duration: float | None = None
    """Seconds; None for until the lab has settled from the last event."""
    expect: Expectations = field(default_factory=Expectations)
    check_delivery: bool = False
    """Whether to check all pairs and a broadcast, before the streams and after."""
