"""A drill with every name checked, ready to run."""

from dataclasses import dataclass, field, replace
from typing import Literal

from cellring.lab.options import LabOptions
from cellring.reports.result import Limits, Origin
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.cable_settings import CableSettings
from cellring.traffic.collectives import Collective
from cellring.traffic.flows import Transfers
from cellring.traffic.pairs import Pair
from cellring.traffic.streams import Stream

WARM_UP = 60.0  # seconds
MAX_DURATION = 24 * 3600


@dataclass(frozen=True)
class DrillStream:
    name: str
    packets: Stream
    """The numbered packets. A TCP stream has them too, alongside, to time the network's outages."""
    tcp: bool = False
    tcp_megabits: float | None = None
    entry: str | None = None
    """The name of the drill file's entry that made it."""

    @property
    def kind(self) -> str:
        if self.tcp:
            return "tcp"
        return "broadcast" if self.packets.target is None else "udp"


@dataclass(frozen=True)
class Command:
    """A user's program."""

    host: int
    words: tuple[str, ...]
    folder: str
    background: bool = False
    """Whether the drill ends without waiting for it."""
    exit_status: int = 0


@dataclass(frozen=True)
class Workload:
    """Traffic that has an end, or a program."""

    name: str
    kind: str
    task: Transfers | Collective | Command
    at: float = 0.0


@dataclass(frozen=True)
class UsedBy:
    """Something on the path that a stream is taking when the time comes.

    It is chosen once in a round, so equal values stand for the same thing.
    """

    stream: int | Pair
    """Its place among the round's streams, or the two ends of a workload's flow."""
    occasion: int
    """Keeps apart the events that name the same stream."""
    what: Literal["middle cable", "redundant cable", "relay"] = "middle cable"
    """A redundant cable is the one nearest the middle whose loss separates no servers."""
    otherwise: str | None = None
    """What to take if the stream does not arrive, and so has no path."""


@dataclass(frozen=True)
class Event:
    action: Literal["fail", "degrade", "restore"]
    targets: tuple[str | UsedBy, ...]
    """Cables, directions, servers, switches, patterns or `controller`."""
    at: float | None = None
    """Seconds from the start; None for once the lab has settled from the event before."""
    silent: bool = False
    settings: CableSettings = field(default_factory=CableSettings)
    """For `degrade`."""


@dataclass(frozen=True)
class Round:
    """Traffic from start to finish. Every fault is undone between rounds."""

    streams: list[DrillStream]
    events: list[Event]
    duration: float | None = None
    """Seconds; None for until the lab has settled from the last event."""
    check_delivery: bool = False
    """Whether to check all pairs and a broadcast, before the traffic and after."""
    workloads: list[Workload] = field(default_factory=list)
    ends_with_work: bool = False
    """Whether it ends once its events and finite workloads have. `duration` is then a limit."""


@dataclass(frozen=True)
class Expectations:
    """Limits on each stream or workload; None sets no limit."""

    outage: float | None = None
    lost_packets: int | None = None
    lost_percent: float | None = None
    duplicates: int | None = 0
    megabits: float | None = None
    latency: float | None = None
    """Seconds, at the 99th percentile."""
    completion: float | None = None
    partitions_allowed: bool = False
    """Whether time with no path between living ends is left out of the outage and the loss."""

    def described(self) -> Limits:
        """Those that are set, as a drill file would give them.

        >>> Expectations(outage=0.05, lost_percent=1).described()
        {'outage': '50ms', 'loss': '1%', 'duplicates': '0'}
        """
        quantities = [
            ("outage", self.outage, 1000, "ms"),
            ("loss", self.lost_packets, 1, ""),
            ("loss", self.lost_percent, 1, "%"),
            ("duplicates", self.duplicates, 1, ""),
            ("throughput", self.megabits, 1, "Mbit"),
            ("latency", self.latency, 1000, "ms"),
            ("completion", self.completion, 1, "s"),
        ]
        limits = {
            key: f"{value * scale:.12g}{unit}"
            for key, value, scale, unit in quantities
            if value is not None
        }
        if self.partitions_allowed:
            limits["partitions"] = "allowed"
        return limits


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
    warm_up: float = WARM_UP
    """The most seconds to wait for traffic to flow under a controller that is not cellring's."""
    expect_of_entry: dict[str, Expectations] = field(default_factory=dict)
    """By the entry's name, in place of `expect`."""
    files: list[str] = field(default_factory=list)
    """Further files and folders that the drill would need on another machine."""
    origin: Origin | None = None

    @property
    def own_lab(self) -> LabOptions:
        """For a lab that the drill starts itself.

        Degrading a cable stops offload, which would slow TCP everywhere and seem to be its effect.
        """
        degrades = any(event.action == "degrade" for plan in self.rounds for event in plan.events)
        return replace(self.lab, offload=False) if degrades or self.captures else self.lab


def stream_name(fabric: Fabric, kind: str, source: int, target: int | None) -> str:
    ends = fabric.names([source] if target is None else [source, target])
    return f"{kind} {' to '.join(ends)}"
