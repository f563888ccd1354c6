"""A lab on a user's graph has that graph's names, weights and bandwidths."""

import re

import pytest

from cellring import Lab, drill
from cellring.lab import needs
from tests.lab.support import assert_delivers

GRAPH = """from,to,weight,bandwidth
h1,s1,1,
s1,s2,9,
s1,controller,1,5Mbit
controller,s2,1,
s2,w1,1,
h2,w1,1,
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    file = tmp_path_factory.mktemp("graph") / "own.csv"
    file.write_text(GRAPH)
    with Lab(file, bandwidth="50Mbit") as lab:
        yield lab


def queue_at(lab, near, far):
    fabric = lab.fabric
    node = fabric.node(near)
    interface = fabric.interface(node, fabric.node(far))
    return lab.run(fabric.bridge(node), "tc", "qdisc", "show", "dev", interface).stdout


def test_hosts_and_bridges_answer_to_the_files_names(lab):
    assert_delivers(lab)
    assert lab.ip("h2") in lab.run("h2", "ip", "address").stdout
    assert lab.ip("s1") in lab.run("h1", "ping", "-c1", "-W10", "s1").stdout
    assert "s1-eth2" in lab.run("s1", "ovs-vsctl", "list-ports", "s1").stdout


def test_packets_take_the_lightest_route_until_a_node_on_it_fails(lab):
    relay = lab.fabric.name(lab.fabric.node("controller"))
    assert lab.trace("h1", "h2")["path"] == ["h1", "s1", relay, "s2", "h2"]
    lab.fail("controller")
    status = lab.wait_converged()
    assert (status["faults"], status["controller"]) == ([relay], "running")
    assert lab.trace("h1", "h2")["path"] == ["h1", "s1", "s2", "h2"]
    lab.restore("all")
    lab.wait_converged()


def test_each_cable_has_its_own_rate_even_after_a_silent_fault(lab):
    lab.fail("s1-controller", silent=True)
    lab.restore("s1-controller")
    assert "rate 5Mbit" in queue_at(lab, "s1", "controller")
    assert "rate 5Mbit" in queue_at(lab, "controller", "s1")
    assert "rate 50Mbit" in queue_at(lab, "s1", "s2")


def test_a_drill_uses_the_files_names_and_meets_its_bottleneck(lab, tmp_path):
    (tmp_path / "drill.yaml").write_text("""
        duration: 2s
        traffic: {kind: tcp, from: s1, to: s2}
        events: {at: 1s, fail: w1}
    """)
    result = drill(tmp_path / "drill.yaml", lab=lab)
    (stream,) = result["traffic"]
    assert (stream["from"], stream["to"], result["events"][0]["name"]) == ("s1", "s2", "fail w1")
    assert 0 < stream["megabits"] < 6


@pytest.mark.skipif(bool(needs.netem()), reason="this kernel has no netem")
def test_a_cable_has_its_own_delay(tmp_path):
    (tmp_path / "slow.csv").write_text("from,to,delay\na,b,30ms\n")
    with Lab(tmp_path / "slow.csv") as lab:
        said = lab.run("a", "ping", "-c1", "-W10", "b").stdout
    assert float(re.findall("time=([0-9.]+)", said)[0]) >= 60
