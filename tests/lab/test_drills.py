import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cellring import Lab, LabError, drill, fabric
from cellring.cli import app
from cellring.lab import needs
from cellring.traffic.checks import check_pairs
from tests.helpers import CELLRING, ROOT, cellring, children_of, wait_until
from tests.lab.support import network_failures

EXAMPLES = ROOT / "examples"

# Between them: every family, and every routing with every broadcast mode.
MODES = [
    ("dcell,4,1", "shortest", "ring", "ryu"),
    ("dcell,3,1", "native", "hierarchical", "os-ken"),
    ("dcell,2,2,rule=beta", "multipath", "hierarchical", "os-ken"),
    ("dcell,2,2,blocks=4", "native", "tree", "os-ken"),
    ("hypercube,4", "native", "rings=2", "os-ken"),
    ("hypercube,3", "multipath", "tree", "ryu"),
    ("octagon,2", "native", "ring", "os-ken"),
    ("buscube,4,3", "shortest", "tree", "os-ken"),
    ("bcube,3,1", "multipath", "rings=3", "os-ken"),
    ("ficonn,4,1", "shortest", "rings=2", "os-ken"),
]


@pytest.fixture
def drill_file(tmp_path):
    def write(text):
        (tmp_path / "drill.yaml").write_text(text)
        return tmp_path / "drill.yaml"

    return write


@pytest.fixture
def brisk(monkeypatch):
    """Shortens the pauses of the default drill and of a sweep."""
    monkeypatch.setattr("cellring.drills.runner.CALM", 0.1)
    monkeypatch.setattr("cellring.traffic.checks.QUIET", 0.05)


@pytest.fixture
def labs(monkeypatch):
    """The labs that drills have started."""
    started, up = [], Lab.up

    def note_and_start(lab, *arguments, **options):
        started.append(lab)
        return up(lab, *arguments, **options)

    monkeypatch.setattr(Lab, "up", note_and_start)
    return started


def descendants(process):
    found = []
    with suppress(OSError):  # it has just ended
        for child in children_of(process):
            found += [child, *descendants(child)]
    return found


def command_line(process):
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{process}/cmdline").read_text().split("\0")[:-1]
    return []


# What is cut, and what is reported


@pytest.mark.parametrize(("spec", "routing", "broadcast", "framework"), MODES)
def test_the_default_drill(spec, routing, broadcast, framework, brisk):
    result = drill(spec, routing=routing, broadcast=broadcast, framework=framework)
    assert network_failures(result) == []
    assert [event["name"].split()[0] for event in result["events"]][:2] == ["fail", "restore"]
    assert all(event["repair_ms"] and event["rules_changed"] for event in result["events"])
    assert len(result["checks"]) == 4
    assert framework in result["versions"]


# The grading example needs an app, and its page of the manual runs it with one.
# Those with workloads are tested with the workloads.
TESTED_ELSEWHERE = {"grading", "ring-or-tree", "shuffle-grid", "web-server"}
OUR_EXAMPLES = sorted(path for path in EXAMPLES.glob("*.yaml") if path.stem not in TESTED_ELSEWHERE)


@pytest.mark.parametrize("example", OUR_EXAMPLES, ids=lambda path: path.stem)
def test_the_examples(example, drill_file, labs):
    """Made short and small, and without their limits on time, which belong to benchmarks."""

    def await_repair(step):
        if step.startswith(("fail", "restore")) and labs[0].status()["controller"] == "running":
            labs[0].wait_converged()

    text = example.read_text().replace("topology: backbone", f"topology: {EXAMPLES}/backbone")
    duration = int(re.findall(r"duration: (\d+)s", text)[0])
    text = re.sub(r"at: (\d+)s", lambda at: f"at: {int(at[1]) / duration:.3f}s", text)
    text = re.sub(r"duration: \d+s", "duration: 1.8s", text).replace("400ms", "50ms")
    text = text.replace("dcell,3,2", "dcell,2,2").replace("12.*", "6.*")
    result = drill(drill_file(text), progress=await_repair)
    assert [each for each in network_failures(result) if "missed `" not in each] == []
    assert not any("partitions" in each or "duplicates" in each for each in result["failures"])


def test_without_protection_or_controller_a_cut_fails_the_drill(drill_file):
    text = """
        topology: hypercube,2
        protection: off
        duration: 0.8s
        traffic: {kind: udp, from: 00, to: 11, rate: 200}
        events: [{at: 0.1s, fail: controller}, {at: 0.3s, fail: {used_by: 1}}]
    """
    shown = cellring("drill", drill_file(text), status=1).stdout
    assert "FAILED" in shown
    assert "udp h0 to h3 was still being lost" in shown


def test_a_sweep_ranks_first_the_cable_that_isolates_a_server(tmp_path, brisk):
    (tmp_path / "map.edges").write_text("a b\nb c\nc a\nc d\n")
    shown = CliRunner().invoke(app, ["drill", f"{tmp_path}/map.edges", "--sweep"]).stdout
    ranked = re.findall(r"(?m)^fail (h\d-h\d) .*? ([\d,]+) ms", shown)
    outages = [int(outage.replace(",", "")) for _, outage in ranked]
    assert (len(ranked), ranked[0][0]) == (4, "h2-h3")
    assert outages[0] > 50
    assert outages[1:] == sorted(outages[1:], reverse=True)


def write_routes(folder, routes):
    """Rules for hypercube,2 with no failover: for each match, the servers that it passes."""
    square = fabric("hypercube,2")
    for match, route in routes.items():
        for server, following in zip(route, [*route[1:], None], strict=True):
            port = 1 if following is None else square.port(server, following)
            with (folder / f"s{server}.flows").open("a") as file:
                print(f"{match},actions=output:{port}", file=file)


def test_under_a_users_rules_the_default_drill_cuts_their_route(tmp_path, brisk, monkeypatch):
    monkeypatch.setattr("cellring.traffic.checks.SILENCE", 0.1)  # these rules fail the checks
    write_routes(tmp_path, {"udp,nw_dst=10.0.3.1": [0, 1, 3]})  # cellring's own goes by h2
    result = drill("hypercube,2", rules=tmp_path)
    cut = result["events"][0]
    assert [event["name"] for event in result["events"]] == [
        "fail h1-h3",
        "restore h1-h3",
        "fail h1",
    ]
    assert cut["traffic"][0]["lost"] > cut["traffic"][0]["sent"] / 2
    # These rules carry no broadcast, so that stream is out in every period.
    assert all(event["traffic"][1]["outage_ms"] > 0 for event in result["events"])
    assert result["before_events"][0]["traffic"][1]["outage_ms"] > 0


def test_used_by_follows_each_streams_own_packets(tmp_path, drill_file):
    routes = {
        "udp": [0, 1, 3],
        "tcp,nw_dst=10.0.3.1": [0, 2, 3],
        "tcp,nw_dst=10.0.0.1": [3, 1, 0],
        "arp,arp_tpa=10.0.3.1": [0, 1, 3],
        "arp,arp_tpa=10.0.0.1": [3, 1, 0],
    }
    write_routes(tmp_path, routes)
    text = """
        topology: hypercube,2
        duration: 0.3s
        traffic:
          - {kind: udp, from: h0, to: h3, rate: 5}
          - {kind: tcp, from: h0, to: h3, rate: 9Mbit}
        events: {at: 0.2s, fail: [{used_by: 1}, {used_by: 2}]}
    """
    assert drill(drill_file(text), rules=tmp_path)["events"][0]["name"] == "fail h1-h3 h2-h3"


def test_congestion_is_neither_an_events_loss_nor_a_failure_to_recover(drill_file):
    text = """
        topology: hypercube,2
        bandwidth: 2Mbit
        duration: 1.6s
        traffic: {kind: udp, from: h0, to: h1, rate: 400, size: 1500}
        events: {at: 0.8s, fail: h2-h3}
        expect: {loss: 90%}
    """
    result = drill(drill_file(text))
    after = result["events"][0]["traffic"][0]
    assert after["lost"] < after["sent"] * 0.4
    assert after["background"] > after["sent"] * 0.15
    assert network_failures(result) == []


def test_a_drill_that_was_held_up_says_so_and_keeps_its_gaps(drill_file):
    def hold_up(step):
        if step == "fail h0-h1":
            time.sleep(1.2)  # stands for a busy machine

    text = """
        topology: hypercube,2
        duration: 0.7s
        traffic: {kind: udp, from: h0, to: h3, rate: 100}
        events: [{at: 0.1s, fail: h0-h1}, {at: 0.2s, restore: all}, {at: 0.6s, fail: h3}]
    """
    result = drill(drill_file(text), progress=hold_up)
    assert "could not keep its schedule" in result["failures"][0]
    assert result["events"][2]["at"] - result["events"][1]["at"] > 0.3


@pytest.mark.skipif(bool(needs.netem()), reason="this kernel has no netem")
def test_delay_slows_each_cable_and_loses_nothing(brisk):
    with Lab("hypercube,2", delay="20ms") as lab:
        delivery = check_pairs(lab, [(0, 3)])
    assert delivery.ok
    assert delivery.slowest >= 0.04
    assert network_failures(drill("hypercube,2", delay="20ms")) == []


@pytest.mark.skipif(bool(needs.kernel_datapath()), reason="this kernel has no Open vSwitch module")
def test_the_kernel_datapath(brisk):
    assert network_failures(drill("hypercube,2", datapath="kernel")) == []


@pytest.mark.parametrize(
    ("option", "lack"),
    [({"delay": "1ms"}, needs.netem), ({"datapath": "kernel"}, needs.kernel_datapath)],
)
def test_what_the_kernel_lacks_is_refused_by_name(option, lack):
    if not lack():
        pytest.skip("this kernel has it")
    with pytest.raises(LabError, match="sudo modprobe"):
        drill("hypercube,2", **option)


# TCP


def test_tcp_is_connected_before_a_fault_at_the_very_start(drill_file, labs):
    def look(step):
        if step.startswith("fail"):
            connections.extend(labs[0].run("h1", "ss", "-Htn").stdout.splitlines())

    text = """
        topology: hypercube,1
        duration: 0.4s
        traffic: {kind: tcp, from: h0, to: h1, rate: 5Mbit}
        events: {at: 0s, fail: h0-h1}
    """
    connections = []
    result = drill(drill_file(text), progress=look)
    assert [line.split()[0] for line in connections] == ["ESTAB", "ESTAB"]  # control and data
    assert not any("iperf3" in failure for failure in network_failures(result))


def test_tcp_that_never_connects_is_no_pass(tmp_path, drill_file, monkeypatch):
    monkeypatch.setattr("cellring.drills.round_traffic.TCP_CONNECTS_WITHIN", 0.1)
    write_routes(tmp_path, {"udp": [0, 1, 3]})
    text = "topology: hypercube,2\nduration: 0.2s\ntraffic: {kind: tcp, from: h0, to: h3}"
    failures = drill(drill_file(text), rules=tmp_path)["failures"]
    assert "stream tcp h0 to h3 never flowed: TCP moved no data" in failures


def test_an_iperf3_that_dies_or_stalls_fails_the_drill_by_name(drill_file):
    harms = {
        "a": ("--client", signal.SIGKILL, "sender, iperf3 on h0, which was killed"),
        "b": ("--server", signal.SIGTERM, "receiver, iperf3 on h1, which exited"),
        "c": ("--client", signal.SIGSTOP, "sender, iperf3 on h0, stalled"),
        "d": ("--server", signal.SIGSTOP, "receiver, iperf3 on h1, stalled"),
    }
    running = []

    def sabotage(step):
        if step.startswith("fail"):
            running.extend(p for p in descendants(os.getpid()) if command_line(p)[:1] == ["iperf3"])
            for port, (role, number, _) in enumerate(harms.values(), 5201):
                (victim,) = (p for p in running if {role, str(port)} <= {*command_line(p)})
                os.kill(victim, number)

    streams = ", ".join(f"{{kind: tcp, from: h0, to: h1, rate: 5Mbit, name: {n}}}" for n in harms)
    text = f"""
        topology: hypercube,2
        duration: 1.8s
        traffic: [{streams}]
        events: {{at: 0.3s, fail: h2-h3}}
    """
    result = drill(drill_file(text), progress=sabotage)
    for name, (_, _, told) in harms.items():
        assert told in "; ".join(result["tests"][f"stream {name}"])
    assert len(running) == 8
    assert not any(map(command_line, running))


# Keeping what was measured

LONG = """
    topology: hypercube,2
    duration: 200s
    traffic: {kind: tcp, from: h0, to: h3, rate: 1Mbit}
    events: {at: 0.3s, fail: h0-h1}
"""


def test_signals_keep_the_results_and_leave_nothing_running(drill_file, tmp_path):
    command = [CELLRING, "drill", drill_file(LONG), "-o", tmp_path / "out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as run:
        assert any(line.startswith("fail") for line in run.stderr)
        started = descendants(run.pid)
        run.send_signal(signal.SIGHUP)
        assert any(line.startswith("writing the report") for line in run.stderr)
        result = json.loads((tmp_path / "out/result.json").read_text())
        run.send_signal(signal.SIGINT)
        run.send_signal(signal.SIGTERM)
        shown, _ = run.communicate()
    assert (run.returncode, result["interrupted"], result["passed"]) == (130, True, False)
    assert result["events"][0]["name"] == "fail h0-h1"
    assert result["traffic"][0]["sent"] > 0
    assert "whole drill" in shown
    assert (tmp_path / "out/report.html").read_text().endswith("</html>")
    wait_until(lambda: not any(map(command_line, started)))


def test_ctrl_c_while_a_path_is_traced_keeps_the_results(drill_file, monkeypatch):
    trace = Lab.trace

    def interrupted_trace(lab, *ends):
        if lab.status()["faults"]:
            signal.raise_signal(signal.SIGINT)
            traced_to_the_end.append(ends)
        return trace(lab, *ends)

    traced_to_the_end = []
    monkeypatch.setattr(Lab, "trace", interrupted_trace)
    events = "[{at: 0.2s, fail: h0-h1}, {at: 0.3s, fail: {used_by: 1}}]"
    result = drill(drill_file(LONG.replace("{at: 0.3s, fail: h0-h1}", events)))
    assert traced_to_the_end
    assert network_failures(result)[0] == "the drill was interrupted"
    assert result["load"]["h0-h2"]["frames"] > 0


def test_on_a_full_disk_the_table_is_printed_and_the_paths_are_named(drill_file, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    file = drill_file(LONG.replace("200s", "0.4s\n    capture: h0-h2"))
    fill = 'mount -t tmpfs -o size=4k none "$0" && echo >"$0/other" && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", fill, out, CELLRING, "drill", file, "-o", out]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "whole drill" in done.stdout
    assert f"capture h0-h2 could not be written to {out}/h0-h2.pcap: No space" in done.stdout
    assert f"cannot write {out}/result.json: No space" in done.stderr


# The report

HOSTILE = "=cmd|<script>alert(1)</script>$x^$"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    (folder / "drill.yaml").write_text(f"""
        name: "{HOSTILE}"
        topology: dcell,3,1
        duration: 1.5s
        bandwidth: 20Mbit
        capture: h2-h9
        traffic:
          - {{kind: udp, from: h2, to: h9, rate: 200, name: "{HOSTILE}"}}
          - {{kind: tcp, from: h0, to: h5}}
        events: [{{at: 0.3s, fail: h2-h9, silent: true}}, {{at: 1s, restore: all}}]
        expect: {{outage: 100ms, loss: 1%, throughput: 500Mbit}}
    """)
    drill(folder / "drill.yaml", folder / "out")
    return folder / "out"


def test_unmet_expectations_are_named(results):
    result = json.loads((results / "result.json").read_text())
    missed = re.findall("missed `(.*?)`", " ".join(result["failures"]))
    assert {"outage", "loss", "throughput"} <= set(missed)
    silenced = result["events"][0]["traffic"][0]
    assert silenced["lost"] > 20
    assert 0 < result["traffic"][1]["megabits"] < 25


def test_a_capture_holds_the_frames_that_the_cable_carried(results):
    result = json.loads((results / "result.json").read_text())
    (capture,) = result["captures"]
    assert capture["frames"] >= result["load"]["h2-h9"]["frames"] > 0
    written = (results / capture["file"]).read_bytes()
    assert written[:4] in (b"\xa1\xb2\xc3\xd4", b"\xd4\xc3\xb2\xa1")
    assert len(written) > capture["frames"] * 42


def test_the_report_in_a_browser(results, tab):
    view = tab.show((results / "report.html").read_text())
    assert view.locator("h1").inner_text() == f"Failed: {HOSTILE}, on dcell,3,1"
    assert "fail h2-h9 (silent)" in view.locator(".lead").inner_text()
    assert "Silent failure. Its path crossed h2-h9" in view.locator(".lead").inner_text()
    assert view.locator("[data-mark='h2-h9'][data-fault=silent]").count() == 1
    assert tab.errors == []


def test_a_planned_route_is_the_one_that_the_bridges_gave(results):
    result = json.loads((results / "result.json").read_text())
    traced = result["rounds"][0]["views"][0]["paths"]
    planned = result["before_events"][0]["routes"]
    assert HOSTILE in planned
    assert planned.items() <= traced.items()
    assert result["events"][0]["routes"] == {}  # the controller cannot know of a silent failure
