"""Fat-trees, ECMP, and a user's own routing and family, by real packets."""

import shutil
from contextlib import ExitStack

import networkx as nx
import pytest

from cellring import InputError, Lab, LabError, drill
from tests.helpers import ROOT
from tests.lab.support import assert_delivers, await_failover, network_failures

CORES = ["w16", "w17", "w18", "w19"]


@pytest.fixture(scope="module")
def fat_tree():
    with Lab("fattree,4", routing="ecmp") as lab:
        yield lab


def frames_through_cores(lab):
    load = lab.cable_load()
    return [sum(load[name].frames for name in load if name.endswith(core)) // 2 for core in CORES]


def test_ecmp_spreads_the_flows_of_one_pair_over_every_core(fat_tree):
    assert_delivers(fat_tree)
    before = frames_through_cores(fat_tree)
    with fat_tree.socket("h0") as sender, ExitStack() as opened:
        for port in range(20_000, 20_256):
            receiver = opened.enter_context(fat_tree.socket("h15"))
            receiver.bind((fat_tree.ip("h15"), port))
            receiver.settimeout(30)
            sender.sendto(b"flow", (fat_tree.ip("h15"), port))
            assert receiver.recv(16) == b"flow"
    flows = [now - then for now, then in zip(frames_through_cores(fat_tree), before, strict=True)]
    assert sum(flows) >= 256
    assert max(flows) <= 1.5 * sum(flows) / 4


def test_a_fat_tree_needs_no_controller_for_a_cut_or_a_dead_switch(fat_tree):
    assert fat_tree.verify()["differences"] == []
    fat_tree.fail("controller")
    for name in ("w0-w8", "w15-w19", "w16", "w9", "w3"):
        fat_tree.fail(name)
        await_failover(fat_tree, [name])
        assert_delivers(fat_tree, [name], origins=[0, 9])
        fat_tree.restore(name)


def test_the_default_drill_on_a_leaf_spine(tmp_path):
    result = drill("leafspine,2,2,2", tmp_path / "results", routing="ecmp")
    assert network_failures(result) == []
    assert [bool(event["rules_changed"]) for event in result["events"]] == [True] * 3


def test_a_drill_file_finds_its_family_and_routing_beside_it(tmp_path):
    for name in ("torus.py", "valiant.py"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    (tmp_path / "drill.yaml").write_text(
        "topology: torus.py:Torus,3,3\nrouting: valiant.py:valiant\nduration: 0.5s\n"
        "traffic: {kind: udp, from: h0, to: h4, rate: 100}\n"
    )
    result = drill(tmp_path / "drill.yaml")
    assert network_failures(result) == []
    assert result["options"]["routing"] == f"{tmp_path}/valiant.py:valiant"


@pytest.mark.parametrize("framework", ["os-ken", "ryu"])
def test_the_bridges_keep_their_rules_when_the_function_fails(framework):
    def fussy(graph, source, target):
        if not graph.has_edge("h0", "h1"):
            raise ValueError("my favourite cable")
        return nx.shortest_path(graph, source, target)

    with Lab("hypercube,2", routing=fussy, framework=framework) as lab:
        version = lab.status()["version"]
        lab.fail("h0-h1")
        with pytest.raises(LabError, match=r"from h0 to h1: it raised ValueError: my favourite"):
            lab.wait_converged()
        assert lab.status()["version"] == version
        assert_delivers(lab, ["h0-h1"])
        lab.restore("h0-h1")
        lab.fail("h2-h3")
        assert lab.wait_converged()["version"] != version
        assert_delivers(lab, ["h2-h3"])


def test_a_function_that_fails_at_once_starts_no_lab():
    with pytest.raises(InputError, match="from h0 to h1: it returned None"):
        Lab("hypercube,1", routing=lambda graph, source, target: None).up()
