"""A TCP transfer by iperf3, with its receiver's rate over time."""

import re
import socket
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from cellring.traffic.hosts import RunningLab
from cellring.traffic.programs import Program

INTERVAL = 0.1  # seconds; iperf3 reports no more often
MAX_SILENCE = 1.0  # seconds without a report, beyond which iperf3 itself has stalled
LONGEST_IDLE_MS = 86_400_000  # the most that iperf3 allows

_REPORT = re.compile(r"([0-9.]+)-([0-9.]+) +sec .* ([0-9.]+) Kbits/sec(.*)")


class Interval(NamedTuple):
    start: float
    end: float
    megabits: float
    """The rate, in Mbit/s."""


@dataclass
class Throughput:
    """What the receiver got, with times on the monotonic clock."""

    intervals: list[Interval] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """How either iperf3 died or stalled without being told to."""

    @property
    def mean_megabits(self) -> float:
        seconds = sum(each.end - each.start for each in self.intervals)
        moved = sum((each.end - each.start) * each.megabits for each in self.intervals)
        return moved / seconds if seconds else 0.0

    @property
    def longest_stall(self) -> float:
        """In seconds."""
        longest = current = 0.0
        for each in self.intervals:
            current = 0.0 if each.megabits else current + each.end - each.start
            longest = max(longest, current)
        return longest


class _Iperf:
    """One end of a transfer. It reports at every interval, whether or not any data moved."""

    def __init__(self, title: str, command: list[str], environment: Mapping[str, str]) -> None:
        self._title = title
        self.has_spoken = False
        self._complaint = ""
        self._reports: list[Interval] = []
        self._clock_offset = float("inf")
        self.program = Program(command, environment, self._hear)

    def intervals(self) -> list[Interval]:
        """On the monotonic clock."""
        reports, offset = list(self._reports), self._clock_offset
        return [Interval(offset + start, offset + end, rate) for start, end, rate in reports]

    def problem(self, now: float) -> str | None:
        if fate := self.program.fate():
            return f"lost its {self._title}, which {fate}{self._complaint}"
        if intervals := self.intervals():
            silences = [each.end - each.start for each in intervals] + [now - intervals[-1].end]
            if max(silences) > MAX_SILENCE:
                stalled = f"its {self._title}, stalled for {max(silences):.1f} s"
                return f"could not keep its rate: {stalled}"
        return None

    def _hear(self, line: str) -> None:
        self.has_spoken = True
        report = _REPORT.search(line)
        if line.startswith("iperf3: "):
            self._complaint = f" ({line.removeprefix('iperf3: ').strip()})"
        elif report and not report[4].strip().endswith(("sender", "receiver")):  # not a total
            start, end, kilobits = float(report[1]), float(report[2]), float(report[3])
            # iperf3 counts from its own start, which was at least `end` before the report came.
            self._clock_offset = min(self._clock_offset, time.monotonic() - end)
            self._reports.append(Interval(start, end, kilobits / 1000))


class Transfer:
    """Call `listen`, `send` once it is listening, and at last `stop`.

    Args:
        megabits: a limit on the rate, or None for as fast as it goes.
        environment: for the commands.
    """

    def __init__(
        self,
        lab: RunningLab,
        source: int,
        target: int,
        port: int,
        megabits: float | None,
        environment: Mapping[str, str],
    ) -> None:
        self._lab, self._environment = lab, environment
        self._source, self._target = source, target
        self._port, self._megabits = port, megabits
        self._receiver: _Iperf | None = None
        self._sender: _Iperf | None = None

    def listen(self) -> None:
        arguments = ["--server", "--one-off", "--bind", self._lab.fabric.ip(self._target)]
        if _has_idle_timeout(self._environment.get("PATH", "")):
            arguments += ["--rcv-timeout", str(LONGEST_IDLE_MS)]  # or it quits in a long outage
        self._receiver = self._start("receiver", self._target, arguments)

    def send(self) -> None:
        # It has no time limit of its own, since a drill that is held up runs over its duration.
        arguments = ["--client", self._lab.fabric.ip(self._target), "--time", "0"]
        if self._megabits:
            # Small writes, or a limited rate would come in bursts that overflow the queues.
            arguments += ["--bitrate", f"{self._megabits}M", "--length", "8K"]
        self._sender = self._start("sender", self._source, arguments)

    def is_listening(self) -> bool:
        return self._receiver is not None and self._receiver.has_spoken

    def has_moved_data(self) -> bool:
        intervals = self._receiver.intervals() if self._receiver else []
        return any(each.megabits for each in intervals)

    def has_ended(self) -> bool:
        return not all(end.program.is_running() for end in self._ends())

    def carries(self, frame: bytes) -> bool:
        """Whether the frame is one of this transfer's, on its way to the receiver."""
        ip = self._lab.fabric.ip
        addresses = socket.inet_aton(ip(self._source)) + socket.inet_aton(ip(self._target))
        _, _, tcp_header = frame.partition(addresses)
        return tcp_header[2:4] == self._port.to_bytes(2, "big")

    def measured(self, since: float) -> Throughput:
        """The transfer from that moment until now. Time after an early end counts as idle."""
        now = time.monotonic()
        problems = [problem for end in self._ends() if (problem := end.problem(now))]
        reported = self._receiver.intervals() if self._receiver else []
        intervals = [
            each._replace(start=max(each.start, since)) for each in reported if each.end > since
        ]
        reported_until = intervals[-1].end if intervals else since
        if problems or not intervals:
            intervals.append(Interval(reported_until, max(now, reported_until), 0.0))
        return Throughput(intervals, problems)

    def stop(self) -> None:
        for end in self._ends():
            end.program.stop()

    def _ends(self) -> list[_Iperf]:
        return [end for end in (self._sender, self._receiver) if end]

    def _start(self, role: str, server: int, arguments: list[str]) -> _Iperf:
        host = self._lab.fabric.host(server)
        reporting = ["--interval", str(INTERVAL), "--forceflush", "--format", "k"]
        command = self._lab.command(
            host, "iperf3", *arguments, "--port", str(self._port), *reporting
        )
        return _Iperf(f"TCP {role}, iperf3 on {host}", command, self._environment)


@cache
def _has_idle_timeout(path: str) -> bool:
    """iperf3 has had one since 3.10."""
    usage = subprocess.run(
        ["iperf3", "--help"], capture_output=True, text=True, env={"PATH": path}, timeout=30
    )
    return "--rcv-timeout" in usage.stdout + usage.stderr
