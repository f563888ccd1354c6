"""A drill with every name checked, ready to run."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cellring.lab.options import LabOptions
from cellring.topologies import Cable, Fabric
from cellring.traffic.streams import Stream

EVERYTHING = "all"
"""As a target of `restore`: whatever has failed."""


@dataclass(frozen=True)
class DrillStream:
    name: str
    stream: Stream
    """The numbered packets. A TCP flow has them too, alongside, to time the network's outages."""
    tcp: bool = False
    tcp_megabits: float | None = None

    @property
    def kind(self) -> str:
        return "tcp" if self.tcp else "broadcast" if self.stream.target is None else "udp"


class UsedBy(NamedTuple):
    """Whichever cable a flow is using when the time comes. Equal values mean the same cable."""

    flow: int
    occasion: int


@dataclass(frozen=True)
class Event:
    action: Literal["fail", "restore"]
    targets: tuple[str | UsedBy, ...]
    """Cables, servers, switches, patterns or `controller`."""
    at: float | None = None
    """Seconds from the start; None for once the lab has settled from the event before."""
    silent: bool = False


@dataclass(frozen=True)
class Round:
    """Traffic from start to finish. The lab is mended between rounds."""

    flows: list[DrillStream]
    events: list[Event]
    duration: float | None = None
    """Seconds; None for until the lab has settled from the last event."""
    check_delivery: bool = False
    """Whether to check all pairs and a broadcast, before the traffic and after."""


@dataclass(frozen=True)
class Expectations:
    """Limits on each flow; None sets no limit."""

    outage: float | None = None
    lost_packets: int | None = None
    lost_percent: float | None = None
    duplicates: int | None = 0
    megabits: float | None = None


@dataclass(frozen=True)
class Scenario:
    name: str
    fabric: Fabric
    lab: LabOptions
    rounds: list[Round]
    expect: Expectations = field(default_factory=Expectations)
    captures: list[Cable] = field(default_factory=list)
    seed: int = 0
    sweep: bool = False
    file_text: str | None = None


def flow_name(fabric: Fabric, kind: str, source: int, target: int | None) -> str:
    ends = fabric.names([source] if target is None else [source, target])
    return f"{kind} {' to '.join(ends)}"
