"""The time and memory that verification takes, in any checkout of cellring."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_SECONDS = 150  # a slower run is stopped, so its figures are lower bounds
SAMPLE_EVERY = 0.2  # seconds


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The most that all the processes held at once, with shared pages counted once."""
    finished: bool


def cost(checkout: Path, spec: str, **options: object) -> Cost:
    """Verify in a fresh interpreter, whose start is part of the time."""
    script = f"import cellring; raise SystemExit(not cellring.verify({spec!r}, **{options})['ok'])"
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve())}
    ended, sizes = threading.Event(), [0.0]
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", script], cwd=checkout, env=environment, start_new_session=True
    )

    def sample() -> None:
        while not ended.wait(SAMPLE_EVERY):
            sizes.append(_megabytes(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    try:
        with suppress(subprocess.TimeoutExpired):
            if process.wait(MAX_SECONDS):
                raise RuntimeError(f"{spec} did not verify in {checkout}")
        return Cost(time.perf_counter() - began, max(sizes), process.returncode is not None)
    finally:
        ended.set()
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _megabytes(pid: int) -> float:
    """The proportional set size of a process and its descendants."""
    folder, total = Path(f"/proc/{pid}"), 0.0
    with suppress(OSError):  # it may end at any moment
        for line in (folder / "smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                total += int(line.split()[1]) / 1024
        for children in folder.glob("task/*/children"):
            total += sum(_megabytes(int(child)) for child in children.read_text().split())
    return total
