"""A program that runs on a host until it is told to stop."""

import subprocess
import threading
from collections.abc import Callable, Mapping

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
        """How it has ended, in words; None while it runs."""
        status = self._process.poll()
        if status is None:
            return None
        if status < 0:
            return f"was killed by signal {-status}"
        return f"exited with status {status}"

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join(STOP_LIMIT)  # its output closes once it has really ended

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._on_line(line)
