"""The controller's own account of itself, which it keeps in a file for its lab to read."""

import pickle
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple, TypedDict

from cellring.controller.planning.ring_description import RingsDescription
from cellring.rules.wire import Digest
from cellring.topologies import Cable


class Phase(Enum):
    """What the controller is doing. An update goes through these in order."""

    WAITING = "waiting for bridges"
    PLANNING = "planning"
    STAGING = "staging new rules"
    SWITCHING = "switching to new rules"
    DRAINING = "letting frames drain from the old rules"
    SETTLING = "removing the old rules"
    CHECKING = "reading its rules back"
    IDLE = "idle"


class Repair(TypedDict):
    """From the first port event to every bridge confirming that traffic has moved."""

    heard_at: float
    confirmed_at: float
    rules_sent: int


class Incident(NamedTuple):
    """Something that went wrong."""

    at: float
    text: str


@dataclass(frozen=True)
class ControllerReport:
    """Times are on the machine's monotonic clock, which every process shares.

    Beside a user's own app, only the fields down to `misses_reach_it` are known.
    """

    phase: Phase = Phase.WAITING
    unreachable: tuple[int, ...] = ()
    """The nodes that have a live cable but no working connection to the controller."""
    errors: tuple[Incident, ...] = ()
    exception: str | None = None
    """The latest one that an app failed to catch."""
    planning_error: str | None = None
    """Why the present faults have no plan, if they have none."""
    misses_reach_it: bool = False
    """It speaks an OpenFlow before 1.3, where an empty table sends every packet to it."""
    heard_down: frozenset[Cable] = frozenset()
    """The cables that bridges have reported down."""
    planned_cut: frozenset[Cable] = frozenset()
    """The cables that the latest plan avoids."""
    ring: RingsDescription | None = None
    rules: int | None = None
    version: int | None = None
    repairs: tuple[Repair, ...] = ()
    digests: Mapping[int, Digest] = field(default_factory=dict)
    """Of each bridge's rules, as they were when last read back and found right."""

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".new")  # so that a reader never sees half of it
        draft.write_bytes(pickle.dumps(self))
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "ControllerReport":
        report: ControllerReport = pickle.loads(path.read_bytes())
        return report


class Heartbeat:
    """Shows that a controller which is not cellring's still responds, by touching a file."""

    EVERY, HUNG_AFTER = 0.25, 8.0  # seconds

    def __init__(self, report_file: Path) -> None:
        self._file = report_file.with_suffix(".alive")

    def beat(self) -> None:
        self._file.touch()

    def age(self) -> float:
        return time.time() - self._file.stat().st_mtime
