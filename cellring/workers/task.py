"""What a Dask worker runs: a process for some jobs, which ends if the worker or its client does."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext

from distributed import get_worker

from cellring.errors import LabError

POLL = 0.25  # seconds

_ONE_LAB = threading.Lock()  # against other clients, and tasks moved here from a dead worker


def run_task(order: bytes, needs_lab: bool) -> bytes:
    """Give `job_process` its order, and return its answer."""
    with _ONE_LAB if needs_lab else nullcontext(), ThreadPoolExecutor(1) as pool:
        far_tether, tether = os.pipe()
        try:
            running = pool.submit(
                subprocess.run,
                [sys.executable, "-m", "cellring.workers.job_process", str(far_tether)],
                input=order,
                capture_output=True,
                cwd="/",  # `python -m` would look for modules in the worker's own folder
                pass_fds=[far_tether],
                start_new_session=True,
            )
            while not running.done() and not _is_cancelled():
                wait([running], POLL)
        finally:
            os.close(tether)
        try:
            ended = running.result()
        finally:
            os.close(far_tether)
    if ended.returncode:
        last_words = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LabError(f"its process on a worker ended with {ended.returncode}: {last_words}")
    answer: bytes = ended.stdout
    return answer


def _is_cancelled() -> bool:
    """Dask cannot stop a task that has begun: it only marks it."""
    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"
