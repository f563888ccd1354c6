"""Runs a scenario on a lab of its own: keeps the schedule, and applies each event."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from cellring.drills.interruptions import Interruptions
from cellring.drills.lab_faults import faults_found, return_to
from cellring.drills.machine_watch import watching_machine
from cellring.drills.record import AppliedEvent, Record, Repair, RoundRecord, Snapshot
from cellring.drills.round_traffic import RoundTraffic
from cellring.drills.round_work import POLL, RoundWork
from cellring.drills.scenario import (
    MAX_DURATION,
    Command,
    Event,
    Round,
    Scenario,
    UsedBy,
    stream_name,
)
from cellring.drills.targets import chosen_on
from cellring.errors import CellringError, LabError
from cellring.lab import machine, needs
from cellring.lab.api import Lab
from cellring.lab.requests import CONTROLLER, EVERYTHING, FaultRecord
from cellring.lab.status import Status, breakages
from cellring.topologies import Network
from cellring.topologies.model.cable_settings import in_words
from cellring.traffic.capture import Capture
from cellring.traffic.checks import check_delivery, pairs_within
from cellring.traffic.warm_up import WarmUp, warm_up

CALM = 0.4  # seconds of steady traffic on each side of an event that has no set time
LOOK_AHEAD = 0.7  # seconds before an event at which paths are traced, clear of its measurement
LATE = 0.25  # seconds behind its time, after which an event delays all that follow it
MAX_RUN_ON = 2.0  # seconds of traffic after the last repair, in a round with no set duration
PROGRESS_EVERY = 0.5  # seconds
# Beyond this many pairs a check takes a sample, to keep the drill short.
MAX_PAIRS_BEFORE, MAX_PAIRS_AFTER = 20_000, 2_000
MAX_PAIRS_BY_ARP = 400  # under another controller, where each costs a flood
DISCOVERY, DISCOVERY_PER_PORT = 2.0, 0.05  # seconds; Ryu sends LLDP to one port at a time
SETTLE_LIMIT = 120.0  # seconds
MAX_PATHS_DRAWN = 4
STATUS_EVERY = 16  # events; a controller remembers only its last few repairs


class Runner:
    def __init__(
        self,
        scenario: Scenario,
        running: Lab | None,
        folder: Path | None,
        progress: Callable[[str], None],
        interruptions: Interruptions,
    ) -> None:
        self._scenario, self._folder = scenario, folder
        self._progress, self._interruptions = progress, interruptions
        self._owns_lab = running is None
        self._lab = running or Lab(scenario.fabric, **vars(scenario.own_lab))
        self._fabric = scenario.fabric
        self._follows_traffic = scenario.lab.has_other_controller and scenario.warm_up > 0
        """Another controller's state cannot be read, so it is judged by whether traffic flows."""
        self._found = self._faults = FaultRecord(frozenset(), frozenset(), False)
        self._errors_count_from = -math.inf
        self._chosen: dict[UsedBy, str | None] = {}
        self._record = Record(scenario.lab)
        self._snapshot_takes = 0.0

    def run(self) -> Record:
        """Once the lab is up, whatever goes wrong is recorded rather than raised."""
        self._require_programs()
        try:
            with self._interruptions.allowed():
                self._take_lab()
            self._play_all_rounds()
        except KeyboardInterrupt:
            self._record.interrupted = True
        finally:
            if self._owns_lab:
                self._lab.down()
        return self._record

    def _take_lab(self) -> None:
        if self._owns_lab:
            self._lab.up(self._progress)
        else:
            machine.raise_open_file_limit()
            if broken := breakages(self._lab.wait_settled(SETTLE_LIMIT)):
                raise LabError(
                    f"lab {self._lab.name} is not fit to drill ({'; '.join(broken)}): "
                    "try `restore all`"
                )
        self._record.options = self._lab.options
        self._found = self._faults = faults_found(self._lab)
        # What a user's controller got wrong as it started is part of the answer.
        if not (self._owns_lab and self._lab.options.has_other_controller):
            self._errors_count_from = time.monotonic()

    def _require_programs(self) -> None:
        streams = (stream for plan in self._scenario.rounds for stream in plan.streams)
        if any(stream.tcp for stream in streams) and (lack := needs.programs({"iperf3": "iperf3"})):
            raise LabError(lack)
        events = (event for plan in self._scenario.rounds for event in plan.events)
        needs.require_for_cables({event.settings for event in events})

    def _play_all_rounds(self) -> None:
        try:
            with ExitStack() as captures:
                self._start_captures(captures)
                for plan in self._scenario.rounds:
                    if self._faults != self._found:
                        self._return_to_start()
                        self._await_controller()
                    self._record.rounds.append(
                        RoundRecord(plan, self._network(), self._failed_servers(), self._faults)
                    )
                    self._play(self._record.rounds[-1])
                self._judge_lab()
        except CellringError as error:
            self._record.troubles.append(str(error))
        except Exception as error:  # even a fault of ours must not cost the measurements
            self._record.troubles.append(f"{type(error).__name__}: {error}")
        finally:
            self._leave_lab()

    def _judge_lab(self) -> None:
        """Only once it has settled can a controller's rules be told from a meddler's."""
        with self._interruptions.allowed():
            self._record.problems = breakages(self._lab.wait_settled(SETTLE_LIMIT))

    def _leave_lab(self) -> None:
        try:
            self._record.errors = list(dict.fromkeys(self._lab.errors(self._errors_count_from)))
            self._record.log = self._lab.log()
            if not self._owns_lab:
                self._return_to_start()
                self._await_controller()
        except LabError as error:
            if str(error) not in self._record.troubles:
                self._record.troubles.append(str(error))

    def _start_captures(self, captures: ExitStack) -> None:
        for cable in self._scenario.captures:
            assert self._folder
            file = self._folder / f"{self._fabric.cable_name(cable)}.pcap"
            self._record.captures.append(captures.enter_context(Capture(self._lab, cable, file)))

    def _play(self, record: RoundRecord) -> None:
        self._chosen.clear()
        warmed = self._warm_up(record.plan)
        self._record.warm_up = self._record.warm_up or warmed
        self._check(record, "before", MAX_PAIRS_BEFORE)
        with (
            RoundTraffic(self._lab, record, self._interruptions, self._follows_traffic) as traffic,
            RoundWork(self._lab, record, self._interruptions) as work,
        ):
            work.connect()
            traffic.connect_tcp()
            self._take_snapshot(record, traffic)
            first = next(iter(record.plan.events), None)
            if first and first.at is not None and first.at < LOOK_AHEAD:
                self._choose_targets(record, traffic, first)  # no time once the clock runs
            load_before = self._lab.cable_load()
            try:
                with (
                    watching_machine(self._lab, record, self._record.machine),
                    traffic.running(lambda: self._network().parts),
                    work.running(),
                ):
                    self._follow_schedule(record, traffic, work)
            finally:
                self._add_load_since(load_before)
                self._status()  # for the last repairs, even if the round was cut short
            self._take_snapshot(record, traffic)
        if record.plan.check_delivery:
            self._warm_up(record.plan)
        self._check(record, "after", MAX_PAIRS_AFTER)

    def _warm_up(self, plan: Round) -> WarmUp | None:
        if not self._follows_traffic:
            return None
        self._progress("waiting for traffic to flow")
        quiet = 0.0
        if self._scenario.lab.observe_links and self._owns_lab and not self._record.warm_up:
            # Many apps fail on a packet that comes before they have found their links.
            ports = 2 * self._fabric.cable_count + self._fabric.servers
            quiet = DISCOVERY + DISCOVERY_PER_PORT * ports
            self._interruptions.sleep(quiet)
        parts = self._network().parts
        pairs = pairs_within(parts, MAX_PAIRS_BY_ARP) if plan.check_delivery else []
        for stream in plan.streams:
            source, target = stream.packets.source, stream.packets.target
            targets = range(self._fabric.servers) if target is None else [target]
            pairs += [(source, other) for other in targets if other != source]
        for workload in plan.workloads:
            if isinstance(workload.task, Command):  # it may talk to anyone
                host = workload.task.host
                pairs += [(host, other) for other in range(self._fabric.servers) if other != host]
            else:
                pairs += workload.task.bytes_by_pair()
        with self._interruptions.allowed():
            seconds, failure = warm_up(self._lab, parts, pairs, self._scenario.warm_up)
        return WarmUp(quiet + seconds, failure)

    def _check(self, record: RoundRecord, when: str, most_pairs: int) -> None:
        if record.plan.check_delivery:
            self._progress(f"checking delivery {when} the faults")
            if self._follows_traffic:
                most_pairs = MAX_PAIRS_BY_ARP
            with self._interruptions.allowed():
                deliveries = check_delivery(self._lab, self._network().parts, most_pairs)
            for name, delivery in deliveries.items():
                record.checks[f"{name} {when}"] = delivery

    # Time

    def _follow_schedule(self, record: RoundRecord, traffic: RoundTraffic, work: RoundWork) -> None:
        previous_at = None
        for event in record.plan.events:
            if event.at is None:
                self._approach_untimed(record, traffic, event)
            else:
                self._approach(record, traffic, event, event.at)
                late = -self._time_until(record, event.at)
                if late > LATE and event.at != previous_at:
                    record.lateness += late  # in a burst, events would leave no time to recover
                previous_at = event.at
            self._apply(record, event)
        if record.plan.ends_with_work:
            self._await_work(record, work)
        elif record.plan.duration is None:
            self._settle(record, traffic)
            # However long the last repair took, every stream gets a packet after it.
            slowest_rate = min(stream.packets.rate for stream in record.plan.streams)
            self._interruptions.sleep(min(2 / slowest_rate, MAX_RUN_ON))
        else:
            self._wait_until(record, record.plan.duration)

    def _await_work(self, record: RoundRecord, work: RoundWork) -> None:
        parts, limit = self._network().parts, record.plan.duration or MAX_DURATION
        while not work.is_over(parts) and self._time_until(record, limit) > 0:
            elapsed = time.monotonic() - record.started_at
            self._progress(f"running traffic ({elapsed:.0f} s{self._which_round()})")
            self._interruptions.sleep(POLL)
        if record.plan.streams and record.events:  # or they could end within the last outage
            self._await_controller()
            self._interruptions.sleep(CALM)

    def _approach_untimed(self, record: RoundRecord, traffic: RoundTraffic, event: Event) -> None:
        self._settle(record, traffic)
        if record.events:
            self._take_snapshot(record, traffic)
        self._choose_targets(record, traffic, event)
        if record.events:
            self._interruptions.sleep(CALM)

    def _approach(
        self, record: RoundRecord, traffic: RoundTraffic, event: Event, at: float
    ) -> None:
        """Wait for an event's moment, taking a snapshot on the way if there is time."""
        ahead = max(LOOK_AHEAD, 2 * self._snapshot_takes)
        has_time = self._time_until(record, at) > ahead
        self._wait_until(record, at - ahead)
        self._choose_targets(record, traffic, event)
        if has_time:
            self._take_snapshot(record, traffic, seconds=self._time_until(record, at) / 2)
        self._wait_until(record, at)

    def _settle(self, record: RoundRecord, traffic: RoundTraffic) -> None:
        self._progress(f"running traffic ({len(record.events)} events so far{self._which_round()})")
        self._interruptions.sleep(CALM)
        if record.events and self._follows_traffic:
            traffic.await_steady_flow(self._network().parts, self._scenario.warm_up)
        elif record.events:
            self._await_controller()

    def _wait_until(self, record: RoundRecord, at: float) -> None:
        self._interruptions.sleep(0)  # a drill that is behind its schedule can still be stopped
        while (left := self._time_until(record, at)) > 0:
            elapsed = f"{at - left:.0f} s"
            if record.plan.duration:
                elapsed += f" of {record.plan.duration:g}"
            self._progress(f"running traffic ({elapsed}{self._which_round()})")
            self._interruptions.sleep(min(left, PROGRESS_EVERY))

    def _time_until(self, record: RoundRecord, at: float) -> float:
        return record.started_at + record.lateness + at - time.monotonic()

    def _which_round(self) -> str:
        number, rounds = len(self._record.rounds), len(self._scenario.rounds)
        return f", round {number} of {rounds}" if rounds > 1 else ""

    def _await_controller(self) -> None:
        if self._scenario.lab.is_ours:
            with self._interruptions.allowed():
                self._lab.wait_settled(SETTLE_LIMIT)

    # Faults

    def _choose_targets(self, record: RoundRecord, traffic: RoundTraffic, event: Event) -> None:
        for target in event.targets:
            if isinstance(target, UsedBy) and target not in self._chosen:
                path = traffic.path_of(target.stream)
                name = chosen_on(path, target, self._fabric) if len(path) > 1 else target.otherwise
                if name is None and target.what != "relay":
                    user = self._name_of(target.stream, record.plan)
                    raise LabError(f"{user} was using no cable when one was to be cut")
                self._chosen[target] = name

    def _name_of(self, stream: int | tuple[int, int], plan: Round) -> str:
        if isinstance(stream, int):
            return plan.streams[stream].name
        return stream_name(self._fabric, "the flow from", *stream)

    def _apply(self, record: RoundRecord, event: Event) -> None:
        chosen = (each if isinstance(each, str) else self._chosen[each] for each in event.targets)
        names = [name for name in chosen if name is not None]
        if not names:
            return  # the stream has no relay to kill
        title = f"{event.action} {' '.join(names)}"
        if event.silent:
            title += " (silent)"
        if event.action == "degrade":
            title += f" ({in_words(event.settings.described())})"

        if event.action == "fail":
            at = self._lab.fail(*names, silent=event.silent)
        elif event.action == "degrade":
            at = self._lab.degrade(*names, **event.settings.given())
        elif EVERYTHING in names:
            at = self._return_to_start()
        else:
            at = self._lab.restore(*names)
        self._faults = self._lab.faults()
        record.events.append(
            AppliedEvent(title, at, self._network(), self._failed_servers(), self._faults)
        )
        if CONTROLLER in names or len(record.events) % STATUS_EVERY == 0:
            self._status()
        self._progress(title)

    def _return_to_start(self) -> float:
        self._faults = self._found
        return return_to(self._found, self._lab)

    def _failed_servers(self) -> frozenset[int]:
        nodes = (each for each in self._faults.components if isinstance(each, int))
        return frozenset(node for node in nodes if self._fabric.is_server(node))

    def _network(self) -> Network:
        return Network(self._fabric, self._fabric.cut_by(self._faults.components))

    # Watching the lab

    def _status(self) -> Status:
        status = self._lab.status(read_bridges=False)  # that would disturb the traffic
        for repair in status["repairs"]:
            self._record.repairs.add(
                Repair(repair["heard_at"], repair["confirmed_at"], repair["rules_sent"])
            )
        return status

    def _take_snapshot(
        self, record: RoundRecord, traffic: RoundTraffic, seconds: float = math.inf
    ) -> None:
        """Read the status and, for the report, the paths that can be begun within `seconds`."""
        began = time.monotonic()
        status = self._status()
        if self._folder and not self._scenario.sweep:
            streams = record.plan.streams
            paths = {}
            for number in traffic.unicast_by_loss()[:MAX_PATHS_DRAWN]:
                if self._interruptions.received or time.monotonic() > began + seconds:
                    break
                if path := traffic.path_of(number):
                    paths[streams[number].name] = self._fabric.names(path)
            earlier = record.snapshots.get(len(record.events))
            if earlier is None or len(paths) >= len(earlier.paths):
                record.snapshots[len(record.events)] = Snapshot(status["ring"], paths)
        self._snapshot_takes = time.monotonic() - began

    def _add_load_since(self, before: Mapping[str, tuple[int, int]]) -> None:
        for cable, (frames, size) in self._lab.cable_load().items():
            frames_before, size_before = before[cable]
            total_frames, total_size = self._record.load.get(cable, (0, 0))
            self._record.load[cable] = (
                total_frames + frames - frames_before,
                total_size + size - size_before,
            )
