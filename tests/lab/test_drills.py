import csv
import json
import os
import re
import signal
import struct
import subprocess
import time
from xml.etree import ElementTree

import pytest

from cellring import drill
from cellring.lab import needs
from tests.helpers import CELLRING, ROOT, cellring

EXAMPLES = ROOT / "examples"

# Between them: every family, and every routing with every broadcast mode.
MODES = [
    ("dcell,4,1", "shortest", "ring", "os-ken"),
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


def assert_network_passed(result):
    """A machine too busy to keep a rate or a schedule is no fault of the network's."""
    assert [failure for failure in result["failures"] if "could not keep its" not in failure] == []


def drilled(*arguments):
    done = subprocess.run(
        [CELLRING, "drill", *map(str, arguments), "--json"], capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == (not result["passed"])
    return result


@pytest.mark.parametrize(("spec", "routing", "broadcast", "framework"), MODES)
def test_the_default_drill(spec, routing, broadcast, framework):
    result = drilled(spec, "--routing", routing, "--broadcast", broadcast, "--framework", framework)
    assert_network_passed(result)
    assert [event["name"].split()[0] for event in result["events"]][:2] == ["fail", "restore"]
    assert all(event["repair_ms"] and event["rules_changed"] for event in result["events"])
    assert len(result["checks"]) == 4
    assert framework in result["versions"]


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_examples(example, tmp_path):
    """Shortened where long, and without their limits on time, which belong to benchmarks."""
    text = re.sub(r"(?m)^expect:.*", "", example.read_text())
    if "duration: 120s" in text:
        text = re.sub(
            r"(at|duration): (\d+)s", lambda time: f"{time[1]}: {int(time[2]) / 20}s", text
        )
    (tmp_path / example.name).write_text(
        text.replace("topology: backbone", f"topology: {EXAMPLES}/backbone")
    )
    assert_network_passed(drilled(tmp_path / example.name))


def drill_file(tmp_path, text):
    (tmp_path / "drill.yaml").write_text(text)
    return tmp_path / "drill.yaml"


UNPROTECTED = """
topology: hypercube,3
protection: off
duration: 2s
traffic: {kind: udp, from: 000, to: 111, rate: 200}
events: [{at: 0.3s, fail: controller}, {at: 1s, fail: {used_by: 1}}]
"""


def test_without_protection_or_controller_a_cut_fails_the_drill(tmp_path):
    shown = cellring("drill", drill_file(tmp_path, UNPROTECTED), status=1).stdout
    assert "FAILED" in shown
    assert "udp h0 to h7 was still being lost" in shown


def test_a_drill_that_was_held_up_says_so_and_keeps_its_gaps(tmp_path):
    def hold_up(step):
        if step == "fail h0-h1":
            time.sleep(1.5)  # stands for a busy machine

    text = """
    topology: hypercube,2
    duration: 1s
    traffic: {kind: udp, from: h0, to: h3, rate: 100}
    events: [{at: 0.1s, fail: h0-h1}, {at: 0.2s, restore: all}, {at: 0.6s, fail: h3}]
    """
    result = drill(drill_file(tmp_path, text), progress=hold_up)
    assert "could not keep its schedule" in result["failures"][0]
    assert result["events"][2]["at"] - result["events"][1]["at"] > 0.3


def test_a_stream_that_never_flows_is_no_pass(tmp_path):
    text = "topology: hypercube,2\nduration: 0.5s\ntraffic: {kind: tcp, from: h0, to: h3}"
    (tmp_path / "s0.flows").write_text("actions=drop")
    assert "never flowed" in drilled(drill_file(tmp_path, text), "--rules", tmp_path)["failures"][0]


def test_delay_works_or_is_refused_by_name(tmp_path):
    if lack := needs.netem():
        assert lack in cellring("drill", "hypercube,2", "--delay", "1ms", status=2).stderr
    else:
        assert_network_passed(drilled("hypercube,2", "--delay", "1ms"))


def test_the_kernel_datapath_works_or_is_refused_by_name():
    arguments = ("hypercube,2", "--datapath", "kernel")
    if lack := needs.kernel_datapath():
        assert lack in cellring("drill", *arguments, status=2).stderr
    else:
        assert_network_passed(drilled(*arguments))


def test_a_sweep_ranks_every_cable(tmp_path):
    shown = cellring("drill", "hypercube,2", "--sweep", "-o", tmp_path).stdout
    outages = [int(figure) for figure in re.findall(r"(?m)^fail h\d-h\d .*? (\d+) ms", shown)]
    assert len(outages) == 4
    assert outages == sorted(outages, reverse=True)


def test_an_interrupted_drill_keeps_what_it_measured(tmp_path):
    file = drill_file(tmp_path, UNPROTECTED.replace("2s", "200s"))
    with subprocess.Popen(
        [CELLRING, "drill", file, "-o", tmp_path / "out"], stderr=subprocess.PIPE, text=True
    ) as drill:
        assert any(line.startswith("fail h") for line in drill.stderr)
        drill.send_signal(signal.SIGINT)
        drill.stderr.read()
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert (drill.returncode, result["passed"], result["interrupted"]) == (130, False, True)
    assert result["traffic"][0]["sent"] > 100


HOSTILE = "=cmd|<script>alert(1)</script>$x^$"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    text = f"""
        name: "{HOSTILE}"
        topology: dcell,3,1
        duration: 3s
        bandwidth: 20Mbit
        capture: h2-h9
        traffic:
          - {{kind: udp, from: h2, to: h9, rate: 200, name: "{HOSTILE}"}}
          - {{kind: tcp, from: h0, to: h5}}
        events: [{{at: 1s, fail: h2-h9, silent: true}}, {{at: 2s, restore: all}}]
        expect: {{outage: 100ms, loss: 1%, throughput: 500Mbit}}
    """
    cellring("drill", drill_file(folder, text), "-o", folder / "out", status=1)
    return folder / "out"


def test_unmet_expectations_are_named(results):
    result = json.loads((results / "result.json").read_text())
    missed = [re.findall("missed `(.*)`", failure) for failure in result["failures"]]
    assert {"outage", "loss", "throughput"} <= {name for names in missed for name in names}
    assert result["events"][0]["traffic"][0]["lost"] > 150
    assert 0 < result["traffic"][1]["megabits"] < 21
    assert result["load"]["h2-h9"]["frames"] > 300


def test_the_files_keep_names_as_text(results):
    streams = list(csv.DictReader((results / "streams.csv").read_text().splitlines()))
    suite = ElementTree.parse(results / "junit.xml").getroot()
    assert streams[0]["name"] == f"'{HOSTILE}"
    assert (suite.get("name"), suite.get("failures")) == (HOSTILE, "2")
    capture = (results / "h2-h9.pcap").read_bytes()
    assert struct.unpack_from("I", capture) == (0xA1B2C3D4,)
    assert len(capture) > 300 * 64


def test_earlier_results_are_not_overwritten(results):
    assert "already has results" in cellring("drill", "hypercube,1", "-o", results, status=2).stderr


def test_the_report_in_a_browser(results, tmp_path):
    cellring("report", results, results / "result.json", "-o", tmp_path / "both.html")
    for page in (results / "report.html", tmp_path / "both.html"):
        quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
        browser = [
            "chromium",
            "--headless",
            "--no-first-run",
            *(f"--disable-{each}" for each in quiet),
        ]
        browser += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path}/profile"]
        logging = ["--enable-logging=stderr", f"--log-net-log={tmp_path}/net.json"]
        # Its own empty network, so that nothing the browser does for itself can get out.
        command = ["unshare", "--net", *browser, *logging, "--dump-dom", page.as_uri()]
        shown = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "CONSOLE" not in shown.stderr
        assert not re.findall(
            r'"initiator":"(?!not an origin)', (tmp_path / "net.json").read_text()
        )
        assert "<script" not in shown.stdout
        assert all(
            part in shown.stdout for part in ("Failed: ", "&lt;script&gt;", "After fail h2-h9")
        )
        assert {address[:5] for address in re.findall(r'(?:src|href)="(.*?)"', shown.stdout)} == {
            "data:"
        }
