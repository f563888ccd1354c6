"""Spreads independent jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, TypeVar

from cellring.errors import CellringError

Job = TypeVar("Job")
Result = TypeVar("Result")

_work: Callable[[int], Any]


def on_all_cores(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    progress: Callable[[int], None] = lambda _: None,
    on_result: Callable[[int, Result], None] = lambda *_: None,
) -> list[Result]:
    """Like `map`. Workers are forked, so only the results need to be picklable.

    `progress` is told how many jobs are done, and `on_result` each job's index and result. The
    workers end when this call or this process does, however that comes about.
    """
    workers = max(1, min(len(jobs), len(os.sched_getaffinity(0))))
    workers_end, our_end = os.pipe()
    setup = (lambda index: work(jobs[index]), workers_end, our_end)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _prepare, setup)
    try:
        with _interrupts_held():  # Python would drop one during a fork. Workers keep them held.
            futures = [pool.submit(_do, index) for index in range(len(jobs))]
        results = []
        for index, future in enumerate(futures):
            results.append(future.result())
            on_result(index, results[-1])
            progress(len(results))
        return results
    except BrokenProcessPool:
        raise CellringError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        os.close(our_end)
        os.close(workers_end)
        pool.shutdown()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(work: Callable[[int], Any], workers_end: int, parents_end: int) -> None:
    global _work
    _work = work
    os.close(parents_end)
    threading.Thread(target=_end_with_parent, args=[workers_end], daemon=True).start()
    # The jobs make millions of small objects with next to no cycles among them.
    gc.freeze()
    gc.set_threshold(1_000_000)


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # nothing is ever written, so this returns when the parent's end closes
    os._exit(1)


def _do(index: int) -> Any:
    return _work(index)
