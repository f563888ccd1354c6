"""A lab comes and goes without leaving a trace."""

import os
import pty
import signal
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from cellring import InputError, Lab, LabError, fabric
from cellring.lab import needs
from cellring.lab.options import LabOptions
from tests.helpers import CELLRING, cellring, cellring_json, wait_until
from tests.lab.support import assert_delivers, pid_namespace, processes_in

SYSCTLS = (
    "net/core/rmem_max",
    "net/core/netdev_max_backlog",
    "net/ipv4/neigh/default/gc_thresh3",
    "kernel/pty/max",
    "fs/file-max",
)


def machine_state():
    return (
        sorted(os.listdir("/sys/class/net")),  # noqa: PTH208
        Path("/proc/self/mountinfo").read_text(),
        [Path("/proc/sys", name).read_text() for name in SYSCTLS],
        [path.exists() for path in map(Path, ("/run/cellring", "/run/netns/h0"))],
        Path("/proc/thread-self/ns/net").readlink(),
    )


@pytest.fixture
def name():
    before, name = machine_state(), f"test-{uuid4().hex[:8]}"
    yield name
    cellring("down", "--lab", name)
    assert machine_state() == before


def assert_gone(namespace, name):
    wait_until(lambda: not processes_in(namespace))
    cellring("status", "--lab", name, status=2)
    with Lab("hypercube,1", name=name, controller=False):
        pass  # the name is free again


def test_the_commands_from_up_to_down(name):
    lab = ("--lab", name)
    assert "installing rules" in cellring("up", "dcell,4,1", *lab).stderr
    assert "already up" in cellring("up", "dcell,4,1", *lab, status=2).stderr
    cellring("fail", "0.3-4.0", "h7", *lab)
    status = cellring_json("status", "--wait", *lab)
    assert (status["faults"], status["ring"]["hops"] > 0) == (["h7", "h3-h16"], True)
    assert status["last_repair"]["rules_sent"] < status["rules"]
    cellring("exec", *lab, "0.0", "--", "ping", "-c1", "10.0.19.1")
    assert (
        "type=ff"
        in cellring(
            "exec", *lab, "w0", "--", "ovs-ofctl", "-OOpenFlow13", "dump-groups", "w0"
        ).stdout
    )
    cellring("exec", *lab, "h0", "--", "sh", "-c", "sleep 600 >/dev/null 2>&1 & exit 7", status=7)
    assert "has no cable" in cellring("fail", "h2", "h0-h1", *lab, status=2).stderr
    cellring("restore", "h16-h3", "h7", *lab)
    assert cellring_json("trace", "0.0", "4.3", *lab)["delivered"]
    assert cellring_json("status", "--wait", *lab)["faults"] == []

    namespace = pid_namespace(status["pid"])
    assert len(processes_in(namespace)) > 20
    cellring("down", *lab)
    assert processes_in(namespace) == []
    assert_gone(namespace, name)


def test_kill_9_of_the_main_process(name):
    pid = cellring_json("up", "hypercube,3", "--lab", name)["pid"]
    namespace = pid_namespace(pid)
    os.kill(pid, signal.SIGKILL)
    assert_gone(namespace, name)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_start(name, how):
    with subprocess.Popen(
        [CELLRING, "up", "hypercube,4", "--lab", name], stderr=subprocess.PIPE, text=True
    ) as up:
        assert any("hosts" in line for line in up.stderr)
        (unshare,) = Path(f"/proc/{up.pid}/task/{up.pid}/children").read_text().split()
        namespace = Path(f"/proc/{unshare}/ns/pid_for_children").readlink()
        up.send_signal(how)
        assert "Traceback" not in up.stderr.read()
    assert_gone(namespace, name)


def test_a_failed_start(name, tmp_path):
    (tmp_path / "ovs-vswitchd").write_text(
        f"#!/bin/sh\nreadlink /proc/self/ns/pid >{tmp_path}/ns\necho no luck >&2\nexit 1"
    )
    (tmp_path / "ovs-vswitchd").chmod(0o755)
    broken = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "no luck" in cellring("up", "hypercube,1", "--lab", name, status=2, env=broken).stderr
    assert_gone(Path((tmp_path / "ns").read_text().strip()), name)


def test_two_labs_at_once(cellring_lab):
    one, other = cellring_lab("hypercube,3"), cellring_lab("dcell,3,1")
    one.fail("h0")
    one.wait_converged()
    assert_delivers(one, ["h0"])
    assert_delivers(other)
    with pytest.raises(InputError, match="nothing called 'h8'"):
        one.fail("h8")
    with pytest.raises(LabError, match="false on h1 exited with 1"):
        one.run("h1", "false")


def test_the_mininet_prompt(name, tmp_path):
    master, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    start = [CELLRING, "up", "hypercube,2", "--bandwidth", "50Mbit", "--cli", "--lab", name]
    command = ["setsid", "--ctty", "--wait", *start]
    with subprocess.Popen(
        command, **streams, env={**os.environ, "HOME": str(tmp_path), "TERM": "dumb"}
    ) as up:

        def until(expected):
            seen = ""
            while expected not in seen:
                seen += os.read(master, 4096).decode()
            return seen

        def typed(line):
            os.write(master, f"{line}\n".encode())
            return until("mininet> ")

        def status():
            return cellring_json("status", "--lab", name)

        until("mininet> ")
        assert "0% dropped (12/12" in typed("pingall")
        typed("link s0 s1 down")
        assert cellring_json("status", "--wait", "--lab", name)["faults"] == ["h0-h1"]
        links = typed("links")
        assert (links.count("(DOWN DOWN)"), links.count("(OK OK)")) == (1, 7)
        assert "cabling is fixed" in typed("py net.addLink(s0, s3)")
        assert "--bandwidth" in typed("py s0.intfs[2].config(bw=1)")

        assert "goto_table" in typed("sh ovs-ofctl -O OpenFlow13 dump-flows s3")
        assert typed("sh ovs-vsctl show").count("Bridge s") == 4
        assert "s3-eth2" in typed("sh ovs-vsctl list-ports s3")
        assert "h0-h1" in typed("sh cellring status")
        typed("link h0 s0 down")
        typed("link h0 s0 up")
        assert "default dev h0-eth0" in typed("h0 ip route")

        typed("switch s3 stop")
        wait_until(lambda: "h3" not in status()["ring"]["order"])
        assert "s3: the bridge has been stopped or removed" in status()["problems"]
        typed("switch s3 start")
        wait_until(lambda: status()["converged"])
        assert typed("s3 tc qdisc show dev s3-eth2").count("rate 50Mbit") == 1

        os.write(master, b"h0 ping h1\n")
        until("64 bytes from 10.0.1.1")
        os.write(master, b"\x03")
        assert "0% packet loss" in until("mininet> ")
        assert "goto_table" in typed("dpctl dump-flows")
        os.write(master, b"exit\n")
    assert up.returncode == 0
    cellring("status", "--lab", name, status=2)


def test_a_lab_too_large_for_the_machine_is_refused_with_its_figure(monkeypatch):
    refused = subprocess.run(
        ["prlimit", "--nofile=256", CELLRING, "up", "dcell,4,2"], capture_output=True, text=True
    )
    assert (refused.returncode, "needs 1,360 open files" in refused.stderr) == (2, True)
    monkeypatch.setattr(needs, "megabytes_free", lambda: 500)
    with pytest.raises(LabError, match=r"needs about [\d,]+ MB"):
        needs.require(fabric("dcell,4,2"), LabOptions())


def test_check_names_the_pairs_that_fail(cellring_lab):
    lab = cellring_lab("hypercube,2")
    lab.fail("h3")
    lab.wait_converged()
    assert "6 of 6 arrived" in cellring("check", "--lab", lab.name).stdout
    lab.run("h1", "ip", "link", "set", "h1-eth0", "down")
    assert "h0 to h1: missing" in cellring("check", "--lab", lab.name, status=1).stdout
