"""The workloads of one round: its finite flows, and the user's programs."""

import resource
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from cellring.drills.interruptions import Interruptions
from cellring.drills.record import RoundRecord
from cellring.drills.scenario import Command
from cellring.errors import LabError
from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.traffic.flows import FlowDriver, Job
from cellring.traffic.pairs import part_numbers
from cellring.traffic.timing import CableTiming
from cellring.traffic.user_programs import UserProgram

STALL_LIMIT = 60.0  # seconds with no data, after which flows with no time limit are given up
OTHER_OPEN_FILES = 256
POLL = 0.02


class RoundWork:
    """Holds the round's connections and programs for the length of a `with` block."""

    def __init__(self, lab: Lab, record: RoundRecord, interruptions: Interruptions) -> None:
        self._lab, self._record, self._interruptions = lab, record, interruptions
        self._programs: list[UserProgram] = []
        self._awaited: list[UserProgram] = []
        for workload in record.plan.workloads:
            if isinstance(workload.task, Command):
                self._add_program(workload.name, workload.task, workload.at)
            else:
                record.jobs[workload.name] = Job(workload.task, workload.at)
        self._jobs = list(record.jobs.values())
        self._driver = FlowDriver(lab, self._jobs, CableTiming.of(lab).idle_transit)

    def __enter__(self) -> "RoundWork":
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.stop()

    def connect(self) -> None:
        """Open every flow's connection, so that no fault can catch one while it is connecting."""
        if not self._jobs:
            return
        self._require_open_files()
        part_of = part_numbers(self._record.network.parts)
        for job in self._jobs:
            for (source, target), flow in job.flows.items():
                if part_of[source] != part_of[target]:
                    flow.error = "had no path when the round began"
        self._driver.connect()
        while not self._driver.is_connected():
            self._interruptions.sleep(POLL)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within `RoundTraffic.running`, whose clock it shares."""
        self._driver.start(self._record.started_at)
        for program in self._programs:
            program.start(self._record.started_at)
        try:
            yield
            self._driver.require_running()
        finally:
            self._record.ended_at = time.monotonic()
            for program in self._programs:
                program.ask_to_stop()
            self._driver.stop()
            for program in self._programs:
                program.stop()

    def is_over(self, parts: Sequence[Collection[int]]) -> bool:
        """Whether nothing is left to wait for, if the network stays in these parts."""
        self._driver.require_running()
        part_of = part_numbers(parts)
        jobs_are_over = all(job.is_over(part_of) or self._has_stalled(job) for job in self._jobs)
        return jobs_are_over and all(program.is_over() for program in self._awaited)

    def _has_stalled(self, job: Job) -> bool:
        if self._record.plan.duration is not None or job.started_at is None:
            return False
        latest = max([job.moved_at, *(event.at for event in self._record.events[-1:])])
        return time.monotonic() > latest + STALL_LIMIT

    def _add_program(self, name: str, command: Command, at: float) -> None:
        host = self._lab.fabric.host(command.host)
        line = self._lab.command(host, "env", f"--chdir={command.folder}", "--", *command.words)
        program = UserProgram(line, machine.environment(), at)
        self._record.programs[name] = program.record
        self._programs.append(program)
        if not command.background:
            self._awaited.append(program)

    def _require_open_files(self) -> None:
        flows = sum(len(job.flows) for job in self._jobs)
        needed = 2 * flows + 4 * self._lab.fabric.servers + OTHER_OPEN_FILES
        allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if needed > allowed:
            raise LabError(
                f"{flows:,} flows need {needed:,} open files, and this process may have "
                f"{allowed:,}: raise `ulimit -Hn`, or ask for fewer"
            )
