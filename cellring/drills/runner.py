"""Runs a scenario on a lab of its own, and keeps the raw record of it."""

import math
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from cellring.drills.scenario import EVERYTHING, DrillStream, Event, Round, Scenario, UsedBy
from cellring.errors import LabError
from cellring.lab import needs
from cellring.lab.api import Lab
from cellring.lab.requests import CONTROLLER
from cellring.lab.spawn import Progress
from cellring.lab.status import Status as Message
from cellring.topologies import Cable, Network
from cellring.traffic.capture import Capture
from cellring.traffic.checks import Delivery, check_delivery
from cellring.traffic.streams import Recording, Streams
from cellring.traffic.tcp import Throughput, Transfer

CALM = 0.4  # seconds of steady traffic on each side of an event that has no set time
LOOK_AHEAD = 0.7  # seconds before an event at which paths are traced, clear of its measurement
LATE = 0.25  # seconds behind its time, after which an event puts off all that follow it
MAX_PAIRS = 20_000  # beyond this the check takes a sample, to keep a drill short
MAX_TRACED = 4
FIRST_TCP_PORT = 5_201


@dataclass(frozen=True)
class Happening:
    name: str
    at: float
    """On the monotonic clock, like every time here."""
    network: Network
    """What was left afterwards."""


@dataclass
class RoundRecord:
    plan: Round
    started_at: float = math.inf
    put_off: float = 0.0
    """Seconds by which a busy machine has held up the schedule."""
    reached: float | None = None
    """The scheduled time of the latest event."""
    checks: dict[str, Delivery] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)
    throughputs: dict[str, Throughput] = field(default_factory=dict)
    happenings: list[Happening] = field(default_factory=list)
    views: dict[int, Message] = field(default_factory=dict)
    """The ring and the paths, by how many events had happened."""

    def time_until(self, at: float) -> float:
        return self.started_at + self.put_off + at - time.monotonic()


@dataclass
class Record:
    rounds: list[RoundRecord] = field(default_factory=list)
    repairs: dict[float, Message] = field(default_factory=dict)
    """The controller's, by when it heard of the fault."""
    load: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The frames and bytes on each cable while traffic ran."""
    interrupted: bool = False
    troubles: list[str] = field(default_factory=list)


class Runner:
    def __init__(self, scenario: Scenario, folder: Path | None, progress: Progress) -> None:
        self._scenario, self._folder, self._progress = scenario, folder, progress
        self._lab = Lab(scenario.fabric, **vars(scenario.lab))
        self._fabric = self._lab.fabric = scenario.fabric
        self._failed: set[int | Cable] = set()
        self._controller_is_up = scenario.lab.has_controller
        self._chosen: dict[UsedBy, str] = {}
        self._record = Record()
        self._look_takes = 0.0

    def run(self) -> Record:
        tcp = any(flow.tcp for each in self._scenario.rounds for flow in each.flows)
        if tcp and (lack := needs.programs({"iperf3": "iperf3"})):
            raise LabError(lack)
        self._lab.up(self._progress)
        try:
            with ExitStack() as captures:
                for cable in self._scenario.captures if self._folder else ():
                    file = Path(self._folder or "", f"{self._fabric.cable_name(cable)}.pcap")
                    captures.enter_context(Capture(self._lab, cable, file))
                for plan in self._scenario.rounds:
                    self._mend()
                    self._record.rounds.append(RoundRecord(plan))
                    self._play(self._record.rounds[-1])
        except KeyboardInterrupt:
            self._record.interrupted = True
        except LabError as error:
            self._record.troubles.append(str(error))
        finally:
            self._lab.down()
        return self._record

    def _play(self, record: RoundRecord) -> None:
        plan = record.plan
        self._chosen.clear()
        self._check(record, "before", MAX_PAIRS)
        self._look(record)
        before = self._lab.cable_load()
        with ExitStack() as running:
            running.callback(self._note_load, before)
            transfers = [self._listen(running, record, flow) for flow in plan.flows if flow.tcp]
            streams = running.enter_context(Streams(self._lab, [f.stream for f in plan.flows]))
            record.started_at, record.recordings = streams.started_at, streams.recordings
            for transfer in transfers:
                transfer.start(plan.duration or 0)
            for event in plan.events:
                self._approach(record, event)
                self._apply(record, event)
            self._wait(record, plan.duration)
        self._look(record)
        self._check(record, "after", MAX_PAIRS // 10)

    def _listen(self, running: ExitStack, record: RoundRecord, flow: DrillStream) -> Transfer:
        source, target = flow.stream.source, flow.stream.target or 0
        port = FIRST_TCP_PORT + len(record.throughputs)
        transfer = running.enter_context(
            Transfer(self._lab, source, target, port, flow.tcp_megabits)
        )
        record.throughputs[flow.name] = transfer.throughput
        return transfer

    def _check(self, record: RoundRecord, when: str, most_pairs: int) -> None:
        if record.plan.check_delivery:
            self._progress(f"checking delivery {when} the faults")
            for name, each in check_delivery(self._lab, self._network().parts, most_pairs).items():
                record.checks[f"{name} {when}"] = each

    # Time

    def _approach(self, record: RoundRecord, event: Event) -> None:
        """Wait for an event's moment, looking at the paths on the way if there is time."""
        if event.at is None:
            self._wait(record, None)
            if record.happenings:
                self._look(record)
                time.sleep(CALM)
            return
        ahead = max(LOOK_AHEAD, 2 * self._look_takes)
        if record.time_until(event.at) > ahead:
            self._wait(record, event.at - ahead)
            self._look(record)
        for target in event.targets:
            if isinstance(target, UsedBy) and target not in self._chosen:
                self._chosen[target] = self._cable_used_by(record.plan.flows[target.flow])
        self._wait(record, event.at)
        if event.at != record.reached and (late := -record.time_until(event.at)) > LATE:
            record.put_off += late  # in a burst, events would leave the network no time to recover
        record.reached = event.at

    def _wait(self, record: RoundRecord, until: float | None) -> None:
        number, rounds = len(self._record.rounds), len(self._scenario.rounds)
        of_rounds = f", round {number} of {rounds}" if rounds > 1 else ""
        if until is None:
            self._progress(f"running traffic ({len(record.happenings)} events so far{of_rounds})")
            time.sleep(CALM)
            if record.happenings and self._controller_is_up:
                self._lab.wait_converged()
            return
        while (left := record.time_until(until)) > 0:
            self._progress(
                f"running traffic ({until - left:.0f} s of {record.plan.duration:g}{of_rounds})"
            )
            time.sleep(min(left, 0.5))

    # Faults

    def _apply(self, record: RoundRecord, event: Event) -> None:
        names = [self._chosen[each] if isinstance(each, UsedBy) else each for each in event.targets]
        title = " ".join([event.action, *names, *["(silent)"] * event.silent])
        if event.action == "restore" and EVERYTHING in names:
            names = self._all_failed()
        named = {
            each for name in names if name != CONTROLLER for each in self._fabric.components(name)
        }
        if event.action == "fail":
            at = self._lab.fail(*names, silent=event.silent)
            self._failed |= named
        else:
            at = self._lab.restore(*names)
            self._failed -= named
        if CONTROLLER in names:
            self._controller_is_up = event.action == "restore"
        if CONTROLLER in names or len(record.happenings) % 16 == 15:
            self._status()  # a controller remembers only its own last few repairs
        record.happenings.append(Happening(title, at, self._network()))
        self._progress(title)

    def _mend(self) -> None:
        if names := self._all_failed():
            self._lab.restore(*names)
            self._failed.clear()
            self._controller_is_up = self._scenario.lab.has_controller
            self._lab.wait_converged()

    def _all_failed(self) -> list[str]:
        stopped = self._scenario.lab.has_controller and not self._controller_is_up
        return [*map(self._fabric.component_name, self._failed), *[CONTROLLER] * stopped]

    def _network(self) -> Network:
        return Network(self._fabric, self._fabric.cut_by(self._failed))

    # Looking

    def _status(self) -> Message:
        status = self._lab.status()
        self._record.repairs |= {repair["heard_at"]: repair for repair in status["repairs"]}
        return status

    def _look(self, record: RoundRecord) -> None:
        began, status = time.monotonic(), self._status()
        if self._folder and not self._scenario.sweep:
            traced = [flow for flow in record.plan.flows if flow.kind != "broadcast"][:MAX_TRACED]
            paths = {}
            for flow in traced:
                with suppress(LabError):  # a user's rules may be beyond the verifier
                    paths[flow.name] = self._trace(flow)
            record.views[len(record.happenings)] = {"ring": status["ring"], "paths": paths}
        self._look_takes = time.monotonic() - began

    def _trace(self, flow: DrillStream) -> list[str]:
        ends = self._fabric.names((flow.stream.source, flow.stream.target or 0))
        return list(self._lab.trace(*ends)["nodes"])

    def _cable_used_by(self, flow: DrillStream) -> str:
        cables = ["-".join(ends) for ends in pairwise(self._trace(flow))]
        if not cables:
            raise LabError(f"{flow.name} was using no cable when one was to be cut")
        return self._fabric.cable_name(self._fabric.cable(cables[len(cables) // 2]))

    def _note_load(self, before: dict[str, tuple[int, int]]) -> None:
        for cable, (frames, size) in self._lab.cable_load().items():
            so_far = self._record.load.get(cable, (0, 0))
            self._record.load[cable] = (
                so_far[0] + frames - before[cable][0],
                so_far[1] + size - before[cable][1],
            )
