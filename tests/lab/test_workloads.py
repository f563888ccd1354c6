import csv
import json
import re
import socket
from contextlib import ExitStack

import pytest

from cellring import Lab, drill
from cellring.traffic import flows
from tests.helpers import ROOT, cellring, wait_until
from tests.lab.support import network_failures, signal_program


@pytest.fixture(scope="module")
def lab():
    with Lab("hypercube,2", bandwidth="10Mbit", datapath="user") as lab:
        yield lab


@pytest.fixture
def run(lab, tmp_path):
    def run(text, output=None):
        (tmp_path / "drill.yaml").write_text(text)
        result = drill(tmp_path / "drill.yaml", output, lab=lab)
        return result, {each["name"]: each for each in result["workloads"]}

    return run


def test_every_kind_of_work_completes_across_a_cut(run):
    result, work = run("""
        traffic:
          - {kind: transfer, from: h0, to: h1, bytes: 500kB, expect: {completion: 100ms}}
          - {kind: shuffle, bytes: 20kB}
          - {kind: all-reduce, bytes: 100001, name: ring}
          - {kind: all-reduce, bytes: 20kB, algorithm: tree, name: tree}
          - {kind: all-reduce, bytes: 20kB, algorithm: doubling, name: doubling}
          - {kind: broadcast, from: h2, bytes: 50kB, at: 0.2s}
          - {kind: udp, from: h0, to: h1, rate: 100, size: 1500, expect: {latency: 1us}}
        events: {at: 0.1s, fail: {used_by: transfer}}
    """)
    missed = [each.partition(":")[0] for each in network_failures(result)]
    assert missed == [
        "stream udp h0 to h1 missed `latency`",
        "workload transfer missed `completion`",
    ]
    assert result["events"][0]["name"] == "fail h0-h1"
    assert work["transfer"]["completion_s"] > 0.4  # what its bytes take on one cable
    assert (work["shuffle"]["bytes"], work["shuffle"]["flows"]["finished"]) == (240_000, 12)
    assert work["shuffle"]["flow_s"]["max"] == work["shuffle"]["completion_s"]
    assert all(work[name]["correct"] for name in ("ring", "tree", "doubling", "broadcast"))
    for figures in (result["traffic"][0], result["events"][0]["traffic"][0]):
        latency = figures["latency_ms"]
        assert 0 < latency["p50"] <= latency["p99"] <= latency["max"]


def test_a_wrong_sum_fails_the_drill(run, monkeypatch):
    monkeypatch.setattr(flows, "take_in", lambda *_: None)
    result, _ = run("traffic: {kind: all-reduce, bytes: 1kB}")
    assert result["failures"] == ["workload all-reduce left some server with the wrong data"]


def test_flows_with_no_path_are_not_waited_for(run):
    result, work = run("""
        traffic:
          - {kind: shuffle, bytes: 100kB, at: 0.2s, expect: {partitions: allowed}}
          - {kind: incast, to: h0, bytes: 1MB}
          - {kind: all-reduce, bytes: 1MB}
        events: {at: 0s, fail: [h3-h1, h3-h2]}
    """)
    failed = [name for name, reasons in result["tests"].items() if reasons and "workload" in name]
    assert failed == ["workload incast", "workload all-reduce"]
    assert work["shuffle"]["flows"]["finished"] >= 6 and work["incast"]["flows"]["partitioned"] == 1
    assert work["shuffle"]["completion_s"] and work["all-reduce"]["completion_s"] is None


def test_duration_limits_finite_work(run):
    result, work = run("duration: 0.3s\ntraffic: {kind: transfer, from: h0, to: h1, bytes: 1GB}")
    assert result["failures"] == ["workload transfer did not finish 1 of 1 flows"]
    assert work["transfer"]["completion_s"] is None


def test_programs_are_judged_logged_and_ended(run, lab, tmp_path):
    out = tmp_path / "out"
    result, work = run(
        """
        traffic:
          - {kind: run, name: echo, host: h1, command: [printf, "%s|", "$(id); *", "<b>"]}
          - {kind: run, name: three, host: h1, command: [sh, -c, "hostname; exit 3"]}
          - {kind: run, name: meant, host: h1, command: ["false"], exit_status: 1}
          - {kind: run, name: absent, host: h1, command: [no-such-program]}
          - kind: run
            name: server
            host: h2
            background: true
            command: [sh, -c, "trap '' TERM; sleep 86399 & touch up; wait"]
          - {kind: run, host: h0, command: [sh, -c, "until [ -e up ]; do sleep 0.05; done"]}
        """,
        out,
    )
    three, absent = result["failures"]
    assert three == "workload three exited with status 3, not 0: h1"
    assert absent.startswith("workload absent exited with status 127")
    assert (out / work["echo"]["program"]["output_file"]).read_text() == "$(id); *|<b>|"
    assert "<b>" not in (out / "report.html").read_text()
    rows = list(csv.DictReader((out / "workloads.csv").read_text().splitlines()))
    assert [row["program_exit_status"] for row in rows] == ["0", "3", "1", "127", "", "0"]
    wait_until(lambda: lab.run("h2", "pgrep", "-f", "^sleep 86399", check=False).returncode == 1)


def test_frames_that_a_daemon_was_too_slow_for_are_counted(lab):
    def dropped():
        return sum(each.dropped for each in lab.strain().values())

    lab.run("h0", "ping", "-c1", "h1")
    before = dropped()
    with ExitStack() as stack:
        sender = stack.enter_context(lab.socket("h0", socket.AF_INET))
        signal_program(lab, "s0", "ovs-vswitchd", "STOP")
        stack.callback(signal_program, lab, "s0", "ovs-vswitchd", "CONT")
        for _ in range(10_000):
            sender.sendto(bytes(1_400), (lab.ip("h1"), 9))
    assert 5_000 < dropped() - before < 10_100


def test_a_grid_runs_in_real_labs(tmp_path):
    (tmp_path / "grid.yaml").write_text("""
        topology: hypercube,1
        matrix: {bandwidth: [1Mbit, 100Mbit]}
        traffic: {kind: transfer, from: h0, to: h1, bytes: 100kB}
    """)
    printed = cellring("drill", tmp_path / "grid.yaml", "-o", tmp_path / "out").stdout
    assert "transfer completion_s" in printed and "1 of 1" in printed
    rows = json.loads((tmp_path / "out/grid.json").read_text())["rows"]
    slow, fast = (row["mean"] for row in rows if row["measure"] == "completion_s")
    assert slow > 0.8 and fast < slow
    assert json.loads((tmp_path / "out/runs/0002/result.json").read_text())["passed"]


def test_the_web_server_example_serves_through_its_faults(tmp_path):
    for name in ("web-server.yaml", "web_client.py"):
        text = (ROOT / "examples" / name).read_text().replace('"8"]', '"3"]')
        (tmp_path / name).write_text(
            re.sub(r"at: (\d)s", lambda at: f"at: {int(at[1]) / 3:.1f}s", text)
        )
    result = drill(tmp_path / "web-server.yaml")
    server, client = (each["program"] for each in result["workloads"])
    assert network_failures(result) == [] and len(result["events"]) == 3
    assert "GET /web-server.yaml" in server["output"] and client["exit_status"] == 0
