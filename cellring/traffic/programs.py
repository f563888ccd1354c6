"""A program that runs on a host until it is told to stop."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

STOP_LIMIT = 5.0  # seconds


class Program:
    """Starts a line from `Lab.command`, and hands each line of its output to `on_line`."""

    def __init__(
        self, command: list[str], environment: Mapping[str, str], on_line: Callable[[str], None]
    ) -> None:
        self._on_line = on_line
        # A session of its own keeps the terminal's Ctrl-C from it.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=environment,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def is_running(self) -> bool:
        return self._process.poll() is None

    def fate(self) -> str | None:
        """How it has ended or been stopped, in words; None while it runs."""
        status = self._process.poll()
        if status is None:
            family = [self._process.pid, *_descendants(self._process.pid)]
            return "was stopped by a signal" if any(map(_is_stopped, family)) else None
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}"

    def stop(self) -> None:
        """Kill the program, and let its wrappers reap it: an orphan holds up the lab's end."""
        deadline = time.monotonic() + STOP_LIMIT
        while self.is_running() and time.monotonic() < deadline:
            for process in _descendants(self._process.pid):
                is_wrapper = bool(_children(process))
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGCONT if is_wrapper else signal.SIGKILL)
            self._process.send_signal(signal.SIGCONT)  # nsenter stops when its child does
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0.1)
        self._process.kill()
        self._process.wait()
        self._reader.join(0.5)  # an orphan may hold the pipe open until the lab ends

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._on_line(line)


def _children(process: int) -> list[int]:
    try:
        listed = Path(f"/proc/{process}/task/{process}/children").read_text()
    except OSError:
        return []
    return [int(child) for child in listed.split()]


def _descendants(process: int) -> list[int]:
    found = []
    for child in _children(process):
        found += [child, *_descendants(child)]
    return found


def _is_stopped(process: int) -> bool:
    try:
        return "\nState:\tT" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return False
