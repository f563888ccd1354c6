"""What passes between a lab and the processes that use it."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import pytest

import cellring as api
from cellring import Lab, LabError
from cellring.lab import requests
from cellring.topologies.hypercube import Hypercube
from tests.helpers import CELLRING, cellring, children_of, wait_until
from tests.lab.support import (
    assert_delivers,
    pid_namespace,
    processes_in,
    signal_program,
)


@pytest.fixture(scope="module")
def lab():
    with Lab("hypercube,2") as lab:
        yield lab


def test_a_users_own_fabric_keeps_its_ports():
    class Backwards(Hypercube):
        def attached(self, node):
            return super().attached(node)[::-1]

    fabric = Backwards(3)
    assert fabric.ports(0) != Hypercube(3).ports(0)
    with Lab(fabric) as lab:
        lab.fail("controller")
        lab.restore("controller")
        assert lab.wait_converged()["errors"] == []
        assert_delivers(lab, origins=[0])
        link = lab.run("s0", "ip", "link", "show", "s0-eth2").stdout
        assert fabric.port_mac(fabric.ports(0)[2]) in link
        assert (
            "verdict  ok"
            in subprocess.check_output([CELLRING, "verify", "--lab", lab.name]).decode()
        )


def test_a_networkx_graph_is_a_lab_and_a_drill():
    graph = nx.relabel_nodes(nx.cycle_graph(4), dict(enumerate("NESW")))
    with Lab(graph) as lab:
        assert Lab.attach(lab.name).fabric.cabling == api.fabric(graph).cabling
        lab.run("N", "ping", "-c1", lab.ip("S"))
    result = api.drill(graph)
    assert result["passed"], result["failures"]


def test_a_request_that_hangs_holds_up_no_other_and_down_still_works(tmp_path, monkeypatch):
    (tmp_path / "ovs-ofctl").write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\nexec sleep 600")
    (tmp_path / "ovs-ofctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with Lab("hypercube,1") as lab, ThreadPoolExecutor() as pool:
        verifying = pool.submit(lab.verify)
        wait_until((tmp_path / "asked").exists)
        assert lab.status()["converged"]
        lab.run("h0", "true")
        cellring("down", "--lab", lab.name)
        with pytest.raises(LabError, match="has ended"):
            verifying.result()


def test_a_suspended_daemon_is_named_and_blocks_nothing(lab):
    signal_program(lab, "s3", "ovs-vswitchd", "STOP")
    refusal = cellring("verify", "--lab", lab.name, status=2).stderr
    assert "s2: ovs-vswitchd is suspended" in refusal
    assert "s2, s3: ovs-vswitchd is suspended" in lab.status()["problems"]
    lab.run("h0", "true")
    lab.restore("all")
    lab.wait_converged()


def test_a_lab_whose_every_process_is_suspended_says_so_and_goes_down(monkeypatch):
    with Lab("hypercube,1") as lab:
        namespace = pid_namespace(lab.status()["pid"])
        for pid in processes_in(namespace):
            os.kill(pid, signal.SIGSTOP)
        monkeypatch.setattr(requests.TakeSnapshot, "time_limit", 0.1)
        with pytest.raises(LabError, match="gave no answer"):
            lab.status()
        cellring("down", "--lab", lab.name)
        assert processes_in(namespace) == []


def test_an_interrupted_request_leaves_no_reply_for_the_next(lab):
    (keeper, *_) = children_of(lab.status()["pid"])
    os.kill(keeper, signal.SIGSTOP)
    interrupt = (threading.main_thread().ident, signal.SIGINT)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, signal.pthread_kill, interrupt).start()
            lab.dumps([0])
    finally:
        os.kill(keeper, signal.SIGCONT)
    assert sorted(lab.cable_load()) == ["h0-h1", "h0-h2", "h1-h3", "h2-h3"]


def sleepers(lab):
    pids = processes_in(pid_namespace(lab.status()["pid"]))
    return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "sleep\n"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_a_command_ends_with_the_process_that_stands_for_it(lab, how):
    with subprocess.Popen(lab.command("h0", "sleep", "600")) as process:
        wait_until(lambda: sleepers(lab))
        process.send_signal(how)
    assert process.returncode == -how
    wait_until(lambda: not sleepers(lab))


def test_a_command_can_catch_its_signal(lab):
    script = "trap 'echo tidied; exit 3' TERM; echo ready; while :; do sleep 0.05; done"
    command = lab.command("h0", "sh", "-c", script)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.terminate()
        assert (process.stdout.read(), process.wait()) == ("tidied\n", 3)


def test_a_command_that_nobody_waits_for_cannot_keep_a_lab_up():
    with Lab("hypercube,1", controller=False) as lab:
        process = subprocess.Popen(lab.command("h0", "sleep", "600"))
        wait_until(lambda: sleepers(lab))
        process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -signal.SIGKILL


def test_a_python_without_pidfd_or_memfd(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal\n"
        "for module in os, signal:\n"
        "    for name in 'pidfd_open', 'pidfd_send_signal', 'memfd_create':\n"
        "        vars(module).pop(name, None)\n"
    )
    where = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": "."}}
    name = ("--lab", f"bare-{os.getpid()}")
    cellring("up", "dcell,4,1", *name, **where)
    try:
        cellring("verify", *name, **where)  # its dumps take many packets
    finally:
        cellring("down", *name, **where)
