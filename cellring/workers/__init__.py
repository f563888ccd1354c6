"""Runs independent trials on this machine, or on the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from cellring.errors import CellringError, LabError
from cellring.parallel import on_all_cores
from cellring.workers.files import gather

Job = TypeVar("Job")
Result = TypeVar("Result")


def _give_up(_index: int, error: Exception) -> None:
    raise error


def spread(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    on_result: Callable[[int, Result], None],
    *,
    scheduler: str | None = None,
    files: Iterable[Path] = (),
    needs_lab: bool = False,
    on_failure: Callable[[int, Exception], None] = _give_up,
) -> None:
    """Call `work` for each job, and `on_result` here with its index as each one ends.

    Args:
        scheduler: the address of a Dask scheduler. By default the jobs run on this machine.
        files: the files and folders that the jobs read, by paths from the current folder.
        needs_lab: run one job at a time on this machine, or on each worker.
        on_failure: called in place of `on_result` if a job that needs a lab raises an error.

    Raises:
        CellringError: the cluster cannot be used.
    """
    if scheduler is not None:
        if not find_spec("distributed"):
            raise LabError("--scheduler needs Dask: pip install 'cellring[dask]'")
        from cellring.workers.cluster import Cluster

        with Cluster(scheduler, gather(files), needs_lab) as cluster:
            for index, outcome in cluster.outcomes(work, jobs):
                if isinstance(outcome, CellringError):
                    on_failure(index, outcome)
                else:
                    on_result(index, outcome)
    elif needs_lab:
        for index, job in enumerate(jobs):
            try:
                result = work(job)
            except Exception as error:
                on_failure(index, error)
            else:
                on_result(index, result)
    else:
        on_all_cores(work, jobs, on_result=on_result)
