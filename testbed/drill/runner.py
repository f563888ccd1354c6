"""Runs a scenario on a lab of its own, and keeps the raw record of it."""

import time
from dataclasses import dataclass, field

from testbed.drill.scenario import Event, Scenario
from testbed.lab.channel import Message
from testbed.lab.client import Lab, Progress
from testbed.traffic.checks import Delivery, check_broadcasts, check_pairs, pairs_within
from testbed.traffic.streams import Recording, Streams
from topologies import Fabric, Network

CALM = 0.5  # seconds of steady traffic on each side of an event that has no set time
MAX_PAIRS = 20_000  # beyond this the check takes a sample, to keep a drill short


@dataclass(frozen=True)
class Happening:
    event: Event
    at: float
    """On the monotonic clock, like every time here."""
    network: Network
    """What was left afterwards."""


@dataclass
class Record:
    fabric: Fabric
    checks: dict[str, Delivery] = field(default_factory=dict)
    started_at: float = 0.0
    recordings: list[Recording] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)
    repairs: dict[float, Message] = field(default_factory=dict)
    """The controller's, by when it heard of the fault."""


class Runner:
    def __init__(self, scenario: Scenario, progress: Progress) -> None:
        self._scenario, self._progress = scenario, progress
        self._lab = Lab.of(scenario.lab)
        self._network = Network(self._lab.fabric)
        self._failed: set[str] = set()
        self.record = Record(self._lab.fabric)

    def run(self) -> Record:
        self._lab.up(self._progress)
        try:
            self._check("before", MAX_PAIRS)
            with Streams(self._lab, self._scenario.streams) as streams:
                self.record.started_at = streams.started_at
                self.record.recordings = streams.recordings
                self._progress("running traffic")
                for event in self._scenario.events:
                    self._wait_until(event.at)
                    self._apply(event)
                self._wait_until(self._scenario.duration)
            self._check("after", MAX_PAIRS // 10)
        finally:
            self._lab.down()
        return self.record

    def _check(self, when: str, most_pairs: int) -> None:
        if not self._scenario.check_delivery:
            return
        self._progress(f"checking delivery {when} the faults")
        parts = self._network.parts
        pairs = pairs_within(parts, most_pairs)
        self.record.checks[f"pairs {when}"] = check_pairs(self._lab, pairs)
        origins = [max(part) for part in parts if len(part) > 1]
        self.record.checks[f"broadcast {when}"] = check_broadcasts(self._lab, origins, parts)

    def _wait_until(self, offset: float | None) -> None:
        if offset is None:
            time.sleep(CALM)
            if "controller" not in self._failed and self.record.happenings:
                self._note_repairs(self._lab.wait_converged())
                time.sleep(CALM)
        else:
            time.sleep(max(0.0, self.record.started_at + offset - time.monotonic()))

    def _note_repairs(self, status: Message) -> None:
        self.record.repairs |= {repair["heard_at"]: repair for repair in status["repairs"]}

    def _apply(self, event: Event) -> None:
        self._progress(f"{event.action} {' '.join(event.targets)}")
        if event.action == "fail":
            at = self._lab.fail(*event.targets, silent=event.silent)
            self._failed.update(event.targets)
        else:
            at = self._lab.restore(*event.targets)
            self._failed.difference_update(event.targets)
        self._network = Network.without(self._lab.fabric, self._failed - {"controller"})
        self.record.happenings.append(Happening(event, at, self._network))
