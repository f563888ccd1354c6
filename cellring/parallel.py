"""Spreads independent jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_work: Callable[[int], Any]


def on_all_cores(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Like `map`. Workers are forked, so only the results need to be picklable."""
    workers = max(1, min(len(jobs), len(os.sched_getaffinity(0))))
    setup = (lambda index: work(jobs[index]),)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _prepare, setup) as pool:
        yield from pool.map(_do, range(len(jobs)))


def _prepare(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # end quietly; the parent reports a Ctrl-C
    # The jobs make millions of small objects with next to no cycles among them.
    gc.freeze()
    gc.set_threshold(1_000_000)


def _do(index: int) -> Any:
    return _work(index)
