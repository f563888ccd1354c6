"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client

from tests.helpers import CELLRING, ROOT, cellring_json, children_of, has_ended, wait_until


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address, the workers, and a folder that they cannot see."""
    folder = tmp_path_factory.mktemp("cluster")
    (private := folder / "private").mkdir()
    dask = [sys.executable, "-m", "dask"]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", str(folder / "scheduler.json")]
    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', private]
    worker = [*hiding, *dask, "worker", "--no-nanny", "--nthreads", "2", *loopback]
    worker += ["--local-directory", folder]
    with ExitStack() as stack:

        def start(command):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start([*dask, "scheduler", "--port", "0", *loopback])
        workers = [start(worker), start(worker)]
        with Client(scheduler_file=folder / "scheduler.json", timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address
        yield address, workers, private


def jobs_of(worker):
    """The processes in which it is running jobs."""
    try:
        return children_of(worker.pid)
    except OSError:  # a thread ended while they were being listed
        return jobs_of(worker)


def test_a_study_gives_the_same_rows_on_a_cluster(cluster, monkeypatch):
    address, _, private = cluster
    monkeypatch.setattr("cellring.workers.cluster.TASKS_PER_THREAD", 1)
    shutil.copy(ROOT / "examples/torus.py", private)
    study = ["study", "cycles", "hypercube,3", f"{private}/torus.py:Torus,3,3", "--trials", "25"]
    assert cellring_json(*study, "--scheduler", address) == cellring_json(*study)


def test_ctrl_c_ends_the_runs_on_the_workers(cluster):
    address, workers, private = cluster
    (private / "endless.yaml").write_text(
        "topology: hypercube,1\ntraffic: {kind: run, host: h0, command: [sleep, 300]}"
    )
    command = [CELLRING, "drill", private / "endless.yaml", "--scheduler", address]
    with subprocess.Popen(command) as grid:
        (job,) = wait_until(lambda: jobs_of(workers[0]) + jobs_of(workers[1]))
        grid.send_signal(signal.SIGINT)
    assert grid.returncode == 130
    wait_until(lambda: has_ended(job))


def test_a_grid_takes_its_files_along_and_survives_a_worker(cluster):
    address, workers, private = cluster
    (private / "pair.edges").write_text("a b\n")
    (private / "greet.sh").write_text("cat greeting.txt\n")
    (private / "greeting.txt").write_text("hello\n")
    (private / "beside.py").write_text("def direct(graph, *ends):\n    return ends\n")
    (private / "own.py").write_text("from beside import direct\n")
    (private / "grid.yaml").write_text(f"""
        topology: {private}/pair.edges
        files: greeting.txt
        routing: own.py:direct
        repeats: 2
        traffic: {{kind: run, host: a, command: [sh, greet.sh]}}
    """)
    command = [CELLRING, "drill", private / "grid.yaml", "-o", private / "out", "--json"]
    with subprocess.Popen([*command, "--scheduler", address], stdout=subprocess.PIPE) as grid:
        (orphan,) = wait_until(lambda: jobs_of(workers[0]))
        workers[0].kill()
        wait_until(lambda: has_ended(orphan))

        def has_finished():
            assert len(jobs_of(workers[1])) <= 1
            return grid.poll() is not None

        wait_until(has_finished, timeout=110)
        result = json.load(grid.stdout)
    assert (result["failures"], [run["seed"] for run in result["runs"]]) == ([], [0, 1])
    assert [log.read_text() for log in private.glob("out/runs/*/run-*.log")] == ["hello\n"] * 2
