"""What has gone wrong in a lab, kept across restarts of its controller."""

import threading
import time
from collections.abc import Iterable

from cellring.controller.report import Incident

MOST_KEPT = 100


class ErrorLog:
    def __init__(self) -> None:
        self._incidents: list[Incident] = []
        self._lock = threading.Lock()

    def add(self, text: str) -> None:
        self.merge([Incident(time.monotonic(), text)])

    def merge(self, incidents: Iterable[Incident]) -> None:
        """Any that are here already are not repeated."""
        with self._lock:
            self._incidents = sorted({*self._incidents, *incidents})[-MOST_KEPT:]

    def incidents(self) -> tuple[Incident, ...]:
        return tuple(self._incidents)
