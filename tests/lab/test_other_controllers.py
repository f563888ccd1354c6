"""Users' own apps, and controllers that run outside the lab."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

import pytest

from cellring import InputError, Lab, LabError, drill
from tests.helpers import CELLRING, ROOT, cellring, cellring_json, wait_until
from tests.lab.support import assert_delivers, network_failures, ofctl

SHORTEST_PATH = ROOT / "examples/shortest_path_app.py"

APP = """
from {package}.base import app_manager
from {package}.controller import handler, ofp_event
from {package}.topology.api import get_link
from {package} import cfg

cfg.CONF.register_opts([cfg.StrOpt("greeting", default="none")])


class Mine(app_manager.{base}):
    OFP_VERSIONS = [4]

    @handler.set_ev_cls(ofp_event.EventOFPSwitchFeatures, handler.CONFIG_DISPATCHER)
    def connected(self, event):
        bridge = event.msg.datapath
        parser = bridge.ofproto_parser
        flood = [parser.OFPInstructionActions(4, [parser.OFPActionOutput(0xFFFFFFFB)])]
        bridge.send_msg(parser.OFPFlowMod(bridge, instructions=flood))
        self.logger.info("logged %s", cfg.CONF.greeting)
        print("printed")

    @handler.set_ev_cls(ofp_event.EventOFPPortStatus, handler.MAIN_DISPATCHER)
    def changed(self, event):
        bridge = event.msg.datapath
        lacks_prerequisite = bridge.ofproto_parser.OFPMatch(tcp_dst=80)
        bridge.send_msg(bridge.ofproto_parser.OFPFlowMod(bridge, match=lacks_prerequisite))
        raise KeyError("my mistake")
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


@pytest.mark.parametrize(
    ("package", "base", "framework"), [("ryu", "RyuApp", "ryu"), ("os_ken", "OSKenApp", "os-ken")]
)
def test_an_apps_words_and_mistakes_reach_its_user(tmp_path, package, base, framework):
    (tmp_path / "mine.py").write_text(APP.format(package=package, base=base))
    (tmp_path / "mine.conf").write_text("[DEFAULT]\ngreeting = hello\n")
    (tmp_path / "drill.yaml").write_text("""
        topology: hypercube,1
        app: mine.py
        app_config: mine.conf
        duration: 1.5s
        traffic: {kind: udp, from: h0, to: h1, rate: 50}
        events: [{at: 0.1s, fail: h0-h1}, {at: 0.5s, restore: all}]
    """)
    result = drill(tmp_path / "drill.yaml", tmp_path / "out")
    assert (result["options"]["framework"], result["controlled_by"]) == (framework, "mine.py")
    failures = "\n".join(result["failures"])
    assert "the app raised KeyError: 'my mistake' (mine.py, line" in failures
    assert "refused a request" in failures
    assert "OFPBMC_BAD_PREREQ" in failures
    log = (tmp_path / "out/controller.log").read_text()
    assert all(words in log for words in ("logged hello", "printed", "Traceback"))
    assert "controlled by mine.py" in (tmp_path / "out/report.html").read_text()


def test_a_controller_cannot_mend_a_fault_by_setting_its_port_up():
    with Lab("hypercube,1", app=ROOT / "examples/two_way_app.py") as lab:
        lab.fail("h0-h1")
        for bridge in ("s0", "s1"):
            ofctl(lab, "mod-port", bridge, "2", "up")
        wait_until(lambda: lab.status()["faults"], timeout=10)
        lab.restore("h0-h1")
        assert lab.check()["ok"]


def test_an_app_that_is_stuck_in_a_handler_has_not_converged(tmp_path):
    text = APP.format(package="os_ken", base="OSKenApp").partition(
        "        bridge = event.msg.datapath\n        lacks"
    )[0]
    (tmp_path / "stuck.py").write_text(text + "        __import__('time').sleep(600)\n")
    with Lab("hypercube,1", app=tmp_path / "stuck.py") as lab:
        lab.fail("h0-h1")
        wait_until(lambda: lab.status()["problems"] == ["the controller is hung"])
        lab.restore("h0-h1")
        with pytest.raises(LabError, match=r"not fit to drill \(the controller is hung"):
            drill(lab=lab)


def test_an_app_that_cannot_start_says_where(tmp_path):
    (tmp_path / "mine.py").write_text("import os_ken\n\n1 / 0")
    with pytest.raises(LabError, match=r"ZeroDivisionError.*\(mine.py, line 3\)"):
        Lab("hypercube,1", app=tmp_path / "mine.py").up()


def test_two_apps_with_rest_on_a_published_port(tmp_path):
    port, name = free_port(), f"rest-{free_port()}"
    apps = ["--app", "ryu.app.simple_monitor_13", "--app", "ryu.app.ofctl_rest"]
    (tmp_path / "line.edges").write_text("a b\nb c\n")
    cellring("up", tmp_path / "line.edges", *apps, "--publish", f"{port}:8080", "--lab", name)
    following = subprocess.Popen([CELLRING, "logs", "-f", "--lab", name], stdout=subprocess.PIPE)
    try:
        answer = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/stats/switches")
        assert sorted(json.load(answer)) == [1, 2, 3]
        listening = subprocess.check_output(["ss", "-Hltn", f"sport = {port}"], text=True)
        assert listening.split()[3] == f"127.0.0.1:{port}"

        (tmp_path / "drill.yaml").write_text(
            "duration: 1s\ntraffic: {kind: udp, from: a, to: c, rate: 50}\nexpect: {loss: 0}"
        )
        result = drill(tmp_path / "drill.yaml", lab=name)
        assert network_failures(result) == []
        assert result["controlled_by"] == "ryu.app.simple_monitor_13 + ryu.app.ofctl_rest"
        assert "packet in" in cellring("logs", "--lab", name).stdout
        assert any(b"packet in" in line for line in following.stdout)
    finally:
        cellring("down", "--lab", name)
        following.communicate()
    assert following.returncode == 0
    wait_until(lambda: not subprocess.check_output(["ss", "-Hltn", f"sport = {port}"]))


def test_an_app_that_finds_its_links_by_lldp_passes_the_default_drill(monkeypatch):
    monkeypatch.setattr("cellring.drills.round_traffic.STEADY", 1)
    result = drill("hypercube,2", app=SHORTEST_PATH, observe_links=True)
    assert network_failures(result) == []
    assert [event["name"].split()[0] for event in result["events"]] == ["fail", "restore", "fail"]
    assert result["warm_up_s"] > 0


def test_an_app_that_drops_arp_fails_as_it_would_for_real_hosts(tmp_path):
    text = (ROOT / "examples/two_way_app.py").read_text()
    (tmp_path / "no_arp.py").write_text(
        text.replace("in_port=way_in", "in_port=way_in, eth_type=2048")
    )
    (tmp_path / "drill.yaml").write_text(
        "topology: hypercube,1\nwarm_up: 1s\ntraffic: {kind: udp, from: h0, to: h1, rate: 50}"
    )
    result = drill(tmp_path / "drill.yaml", app=tmp_path / "no_arp.py")
    assert network_failures(result) == [
        "the lab carried no traffic in 1 s: h0 got no ARP reply from h1"
    ]


@contextmanager
def controller_on_loopback(spec):
    address = f"127.0.0.1:{free_port()}"
    command = [CELLRING, "controller", spec, "--listen", address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: address in subprocess.check_output(["ss", "-Hltn"], text=True))
            yield address, process
        finally:
            process.kill()


def test_a_controller_in_another_process(monkeypatch):
    monkeypatch.setattr("cellring.drills.round_traffic.STEADY", 1)
    with (
        controller_on_loopback("hypercube,2") as (address, process),
        Lab("hypercube,2", controller=address) as lab,
    ):
        result = drill(lab=lab)
        assert network_failures(result) == []
        assert result["controlled_by"] == f"the controller at {address}"
        assert lab.status()["faults"] == []

        # The controller's port is on the machine's loopback, which nothing in the lab can reach.
        dial = f"import socket; socket.create_connection(('127.0.0.1', {address.split(':')[1]}))"
        for node in ("h0", "controller"):
            refused = lab.run(node, sys.executable, "-c", dial, check=False)
            assert "ConnectionRefusedError" in refused.stderr

        lab.fail("controller")
        lab.restore("controller")
        assert lab.wait_converged()["errors"] == []
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: lab.status()["problems"] == ["the controller has yet to respond"])
        process.kill()
        wait_until(lambda: len(lab.status()["unreachable"]) == 4)
        assert "s0 lost its connection to the controller" in lab.status()["errors"]


def test_a_controller_that_is_not_there_is_refused_at_once():
    refusal = cellring("up", "hypercube,1", "--controller", f":{free_port()}", status=2).stderr
    assert "cannot reach a controller" in refusal


def test_a_drill_leaves_a_running_lab_as_it_found_it(tmp_path):
    (tmp_path / "drill.yaml").write_text("""
        topology: hypercube,3
        duration: 1.5s
        traffic: [{kind: udp, from: h0, to: h3, rate: 50}, {kind: broadcast, from: h0, rate: 10}]
        events:
          - {at: 0.1s, restore: h6-h4}
          - {at: 0.2s, fail: [controller, h0-h1]}
    """)
    with Lab("hypercube,3") as lab:
        lab.fail("h7", "h4-h6")
        before = lab.faults()
        result = cellring_json("drill", tmp_path / "drill.yaml", "--lab", lab.name, status=None)
        assert network_failures(result) == []
        assert lab.faults() == before
        assert lab.status()["converged"]
        assert_delivers(lab, ["h7", "h4-h6"], origins=[0])

        with pytest.raises(InputError, match=r"is for hypercube,2, but lab .* is hypercube,3"):
            drill("hypercube,2", lab=lab)
        with pytest.raises(InputError, match="already up with another `routing`"):
            drill(lab=lab, routing="native")
