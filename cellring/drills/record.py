"""The raw record of a drill, filled in as it runs. Every time is on the monotonic clock."""

import math
from dataclasses import dataclass, field

from cellring.controller.planning.ring_description import RingsDescription
from cellring.drills.machine_limits import MachineUse
from cellring.drills.scenario import Round
from cellring.lab.options import LabOptions
from cellring.lab.requests import FaultRecord
from cellring.topologies import Network
from cellring.traffic.capture import Capture
from cellring.traffic.checks import Delivery
from cellring.traffic.flows import Job
from cellring.traffic.streams import Recording
from cellring.traffic.tcp import Throughput
from cellring.traffic.user_programs import ProgramRecord
from cellring.traffic.warm_up import WarmUp


@dataclass(frozen=True)
class AppliedEvent:
    name: str
    at: float
    network: Network
    """What was left afterwards."""
    failed_servers: frozenset[int]
    """Those that stood failed afterwards, rather than merely cut off."""
    faults: FaultRecord | None = None


@dataclass(frozen=True)
class Repair:
    heard_at: float
    confirmed_at: float
    rules_sent: int


@dataclass(frozen=True)
class Snapshot:
    ring: RingsDescription | None
    paths: dict[str, list[str]]
    """For a few streams, the names of the nodes that each was passing."""


@dataclass
class RoundRecord:
    plan: Round
    network: Network
    """As the round found it."""
    failed_servers: frozenset[int] = frozenset()
    faults: FaultRecord | None = None
    started_at: float = math.inf
    ended_at: float | None = None
    lateness: float = 0.0
    """Seconds by which a busy machine has held up the schedule."""
    checks: dict[str, Delivery] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)
    """One for each of the plan's streams, or none if the traffic never started."""
    throughputs: dict[str, Throughput] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    programs: dict[str, ProgramRecord] = field(default_factory=dict)
    """Like `jobs`, by the workload's name."""
    events: list[AppliedEvent] = field(default_factory=list)
    snapshots: dict[int, Snapshot] = field(default_factory=dict)
    """By how many events had happened."""


@dataclass
class Record:
    options: LabOptions
    """As the lab really ran."""
    rounds: list[RoundRecord] = field(default_factory=list)
    repairs: set[Repair] = field(default_factory=set)
    load: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The frames and bytes on each cable while traffic ran."""
    machine: MachineUse = field(default_factory=MachineUse)
    captures: list[Capture] = field(default_factory=list)
    interrupted: bool = False
    troubles: list[str] = field(default_factory=list)
    """What stopped the drill early."""
    errors: list[str] = field(default_factory=list)
    """What went wrong in the lab without the drill's asking."""
    problems: list[str] = field(default_factory=list)
    """What was still wrong with it at the end."""
    warm_up: WarmUp | None = None
    log: str = ""
