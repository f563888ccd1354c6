"""Watches how busy the machine's processors are while traffic runs."""

import os
import threading
from pathlib import Path

SAMPLE_EVERY = 0.25  # seconds; the kernel counts in hundredths

_IDLE, _WAITING_FOR_DISK, _COUNTED = 3, 4, 8  # columns of /proc/stat; later ones repeat earlier


class ProcessorWatch:
    """For the length of a `with` block, adds the busy share of each interval to `samples`."""

    def __init__(self, samples: list[float]) -> None:
        self._samples = samples
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        idle_before, total_before = _ticks()
        while not self._stopping.wait(SAMPLE_EVERY):
            idle, total = _ticks()
            if total > total_before:
                self._samples.append(1 - (idle - idle_before) / (total - total_before))
            idle_before, total_before = idle, total


def _ticks() -> tuple[int, int]:
    """Idle time and all time so far, on the processors that this process may use."""
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    idle = total = 0
    for line in Path("/proc/stat").read_text().splitlines():
        name, *columns = line.split()
        if name in ours:
            idle += int(columns[_IDLE]) + int(columns[_WAITING_FOR_DISK])
            total += sum(map(int, columns[:_COUNTED]))
    return idle, total
