"""Hands jobs to the workers of a Dask cluster, and collects what they return."""

import math
import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from distributed import Client, wait

from cellring import parcel
from cellring.errors import CellringError, InputError, LabError
from cellring.workers.files import Files
from cellring.workers.task import run_task

CONNECT_LIMIT = 10.0  # seconds
NO_WORKERS_LIMIT = 120.0  # seconds
POLL = 0.5  # seconds
TASKS_PER_THREAD = 8  # each task starts a process, so small jobs go in groups


class _Task(NamedTuple):
    indexes: range
    worker: str
    """The one that it was meant for. Dask moves it if that worker dies."""


class Cluster:
    """A connection to a scheduler, for the length of a `with` block."""

    def __init__(self, address: str, files: Files, needs_lab: bool) -> None:
        self._address, self._files, self._needs_lab = address, files, needs_lab
        if not address.strip():  # Dask would start a cluster of its own
            raise InputError("give the scheduler's address, like tcp://127.0.0.1:8786")
        try:
            self._client = Client(address, timeout=CONNECT_LIMIT, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"{address!r} is not a scheduler's address, like tcp://127.0.0.1:8786: {error}"
            ) from None
        except (OSError, RuntimeError, TypeError) as error:
            raise LabError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._running: dict[Any, _Task] = {}
        self._had_workers_at = time.monotonic()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()  # which cancels whatever is still running

    def outcomes(
        self, work: Callable[[Any], Any], jobs: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Each job's index, with its result or a `CellringError`, in the order that they end."""
        size = 1
        if not self._needs_lab:
            threads = max(1, self._free_slots().total())
            size = max(1, math.ceil(len(jobs) / (TASKS_PER_THREAD * threads)))
        everything = range(len(jobs))
        waiting = deque(everything[first : first + size] for first in everything[::size])
        while waiting or self._running:
            for worker in self._free_slots().elements():
                if waiting:
                    indexes = waiting.popleft()
                    self._submit(_Task(indexes, worker), work, [jobs[each] for each in indexes])
            for future in self._finished():
                indexes = self._running.pop(future).indexes
                yield from zip(indexes, self._outcomes_of(future, len(indexes)), strict=True)

    def _free_slots(self) -> Counter[str]:
        """How many more tasks each worker may be given now."""
        try:
            threads: dict[str, int] = self._client.nthreads()
        except Exception:  # Dask raises several kinds, depending on how far it has shut down
            raise self._lost() from None
        if threads:
            self._had_workers_at = time.monotonic()
        elif time.monotonic() > self._had_workers_at + NO_WORKERS_LIMIT:
            raise LabError(
                f"the scheduler at {self._address} has had no workers for {NO_WORKERS_LIMIT:g} s: "
                "start some with `dask worker`"
            )
        slots = Counter(dict.fromkeys(threads, 1) if self._needs_lab else threads)
        return slots - Counter(task.worker for task in self._running.values())

    def _submit(self, task: _Task, work: Callable[[Any], Any], jobs: list[Any]) -> None:
        order = pickle.dumps((self._files, parcel.pack((work, jobs))))
        future = self._client.submit(
            run_task,
            order,
            self._needs_lab,
            workers=[task.worker],
            allow_other_workers=True,
            pure=False,
        )
        self._running[future] = task

    def _finished(self) -> list[Any]:
        if not self._running:
            time.sleep(POLL)
            return []
        with suppress(Exception):  # a timeout; any other trouble shows in the futures themselves
            wait(list(self._running), timeout=POLL, return_when="FIRST_COMPLETED")
        return [future for future in self._running if future.done()]

    def _outcomes_of(self, future: Any, count: int) -> list[Any]:
        if future.cancelled():
            raise self._lost()
        try:
            outcomes: list[Any] = pickle.loads(future.result())
        except CellringError as error:
            return [error for _ in range(count)]
        except Exception as error:
            trouble = LabError(f"a worker could not run it: {type(error).__name__}: {error}")
            return [trouble for _ in range(count)]
        return outcomes

    def _lost(self) -> LabError:
        return LabError(f"lost the Dask scheduler at {self._address}")
