"""A TCP transfer by iperf3, with its receiver's rate over time."""

import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cellring.lab import machine
from cellring.lab.api import Lab

INTERVAL = 0.1  # seconds; iperf3 reports no more often
_REPORT = re.compile(r"([0-9.]+)-([0-9.]+) +sec .* ([0-9.]+) Kbits/sec *$")


@dataclass
class Throughput:
    ends_at: list[float] = field(default_factory=list)
    """The end of each interval, on the monotonic clock."""
    megabits: list[float] = field(default_factory=list)


class Transfer:
    """Listens from the start of a `with` block, sends from `start`, and ends with the block."""

    def __init__(
        self, lab: Lab, source: int, target: int, port: int, megabits: float | None
    ) -> None:
        name, common = lab.fabric.name, ("--port", str(port), "--forceflush", "--format", "k")
        address = lab.fabric.ip(target)
        self._serve = lab.command(
            name(target),
            "iperf3",
            "--server",
            "--one-off",
            "--bind",
            address,
            "--interval",
            str(INTERVAL),
            *common,
        )
        # Small writes, or a limited rate would come in bursts that overflow the queues.
        limit = ("--bitrate", f"{megabits}M", "--length", "8K") if megabits else ()
        self._send = lab.command(name(source), "iperf3", "--client", address, *limit, *common)
        self._processes: list[subprocess.Popen[str]] = []
        self._reports: list[tuple[float, float, float]] = []
        self._reader = threading.Thread(target=self._read)
        self.throughput = Throughput()

    def __enter__(self) -> "Transfer":
        server = self._spawn(self._serve, subprocess.PIPE)
        assert server.stdout
        server.stdout.readline()  # it speaks once it is listening
        self._reader.start()
        return self

    def start(self, seconds: float) -> None:
        self._spawn([*self._send, "--time", str(int(seconds) + 2)], subprocess.DEVNULL)

    def __exit__(self, *_: object) -> None:
        reports = list(self._reports)
        for process in self._processes:
            _stop(process)
        self._reader.join()
        # iperf3 counts from its own start, which was at least this long before each report came.
        began = min((heard - end for heard, end, _ in reports), default=0.0)
        self.throughput.ends_at += [began + end for _, end, _ in reports]
        self.throughput.megabits += [rate for _, _, rate in reports]

    def _spawn(self, command: list[str], output: int) -> "subprocess.Popen[str]":
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command,
            stdin=quiet,
            stdout=output,
            stderr=quiet,
            text=True,
            env=machine.environment(),
            start_new_session=True,
        )
        self._processes.append(process)
        return process

    def _read(self) -> None:
        assert self._processes[0].stdout
        with self._processes[0].stdout as lines:
            for line in lines:
                if report := _REPORT.search(line):
                    self._reports.append(
                        (time.monotonic(), float(report[2]), float(report[3]) / 1000)
                    )


def _stop(nsenter: "subprocess.Popen[str]") -> None:
    """End its child, and let it reap that: an orphan would hold up the end of the whole lab."""
    while nsenter.poll() is None:
        with suppress(OSError):
            for child in (
                Path(f"/proc/{nsenter.pid}/task/{nsenter.pid}/children").read_text().split()
            ):
                os.kill(int(child), signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            nsenter.wait(0.2)
