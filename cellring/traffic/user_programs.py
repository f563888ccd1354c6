"""A user's own program on a host: started on time, its output kept, and ended with the drill."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_OUTPUT = 16 << 20  # bytes kept of each program's output; the end is what explains a failure
GRACE = 2.0  # seconds from SIGTERM to SIGKILL


@dataclass
class ProgramRecord:
    """Times are on the monotonic clock."""

    started_at: float | None = None
    ended_at: float | None = None
    """None unless it ended by itself."""
    status: int | None = None
    """Negative for a signal."""
    output: bytearray = field(default_factory=bytearray)
    """Standard output and standard error together."""
    error: str | None = None
    """Why it could not be started."""


class UserProgram:
    """Runs a line from `Lab.command`, `delay` seconds after the clock that `start` is given."""

    def __init__(self, command: list[str], environment: Mapping[str, str], delay: float) -> None:
        self.record = ProgramRecord()
        self._command, self._environment, self._delay = command, environment, delay
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._start_and_watch, daemon=True)
        self._reader = threading.Thread(target=self._read, daemon=True)

    def start(self, clock: float) -> None:
        self._due_at = clock + self._delay
        self._watcher.start()

    def is_over(self) -> bool:
        return not self._watcher.is_alive()

    def ask_to_stop(self) -> None:
        with self._starting:
            self._stopping.set()
        if self._process:
            os.kill(self._process.pid, signal.SIGTERM)

    def stop(self) -> None:
        """After `ask_to_stop`, end it and the rest of its process group."""
        if self._process is None:
            return
        self._watcher.join(GRACE)
        os.killpg(self._process.pid, signal.SIGKILL)
        self._watcher.join()
        self._process.wait()
        self._process = None
        self._reader.join(GRACE)

    def _start_and_watch(self) -> None:
        self._stopping.wait(self._due_at - time.monotonic())
        with self._starting:
            if self._stopping.is_set():
                return
            try:
                self._process = process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    bufsize=0,
                    env=self._environment,
                    start_new_session=True,
                )
            except OSError as error:
                self.record.error = str(error)
                return
            self.record.started_at = time.monotonic()
            self._output = process.stdout
            self._reader.start()
        # It is left unreaped until `stop`, so that its id cannot pass to another process.
        ending = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        if ending and not self._stopping.is_set():
            has_exited = ending.si_code == os.CLD_EXITED
            self.record.status = ending.si_status if has_exited else -ending.si_status
            self.record.ended_at = time.monotonic()

    def _read(self) -> None:
        assert self._output
        with self._output as pipe:
            while data := pipe.read(1 << 16):
                self.record.output += data
                del self.record.output[:-MAX_OUTPUT]
