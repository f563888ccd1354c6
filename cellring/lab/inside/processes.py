"""Notices when one of the lab's own processes dies or is suspended, however briefly."""

import ctypes
import os
import signal
import threading
from collections.abc import Callable
from typing import Literal

State = Literal["running", "suspended", "dead"]

_PR_SET_CHILD_SUBREAPER = 36


def adopt_daemons() -> None:
    """Become the parent of daemons that we start, since only a parent is told of their fate."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Child:
    def __init__(self, pid: int, tell: Callable[[str], None]) -> None:
        """`tell` is given words such as "was suspended", for whatever we did not do ourselves."""
        self.pid = pid
        self._tell = tell
        self._state: State = "running"
        self._lock = threading.Lock()

    def state(self) -> State:
        with self._lock:
            if self._state != "dead":
                changed, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED | os.WCONTINUED)
                if changed:
                    self._take_note(status)
            return self._state

    def resume(self) -> None:
        if self.state() == "suspended":
            os.kill(self.pid, signal.SIGCONT)

    def kill(self) -> None:
        self.state()  # it may have died untold first
        with self._lock:
            if self._state != "dead":
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
                self._state = "dead"

    def _take_note(self, status: int) -> None:
        if os.WIFSTOPPED(status) or os.WIFCONTINUED(status):
            if self._state == "running":
                self._tell("was suspended")
            self._state = "suspended" if os.WIFSTOPPED(status) else "running"
            return
        self._state = "dead"
        if os.WIFSIGNALED(status):
            self._tell(f"was killed by signal {os.WTERMSIG(status)}")
        else:
            self._tell(f"exited with status {os.WEXITSTATUS(status)}")
