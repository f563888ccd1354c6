"""A name in a user's graph always means that node."""

import random

import networkx as nx
import pytest

from cellring import InputError, fabric, route, verify, write_rules
from cellring.drills.planning import plan
from cellring.drills.setting import Setting
from cellring.pictures.layout import layout_of
from cellring.topologies.topo import WiringTopo
from tests.helpers import cellring, cellring_json
from tests.topologies.graph_files import read, spec_of

MININET_STYLE = "h1 s1 / h2 s2 / s1 s2"


def test_a_switch_numbered_from_1_is_the_one_that_fails(tmp_path):
    spec = spec_of(tmp_path, "f.txt", "A w1 / B w1 / B w2 / C w2")
    assert route(spec, "A", "B", fail="w1") is None
    assert route(spec, "B", "C", fail="w1") == ["h1", "h2"]
    with pytest.raises(InputError, match="nothing called 'w0': its nodes are A, B, C, w1, w2"):
        route(spec, "A", "B", fail="w0")


def test_routes_and_pictures_show_the_files_names(tmp_path):
    spec = spec_of(tmp_path, "f.txt", MININET_STYLE)
    assert cellring_json("route", spec, "h1", "h2")["path"] == ["h1", "s1", "s2", "h2"]
    assert cellring("route", spec, "H2", "s1").stdout == "h2 s2 s1  (2 hops)\n"
    layout = layout_of(fabric(spec))
    assert all(name == node["label"] for name, node in layout["nodes"].items())
    assert layout["cables"] == ["h1-s1", "s1-s2", "h2-s2"]


def test_a_switch_answers_to_its_label():
    star = nx.star_graph(["core", "a", "b"])
    star.nodes["core"]["kind"] = "switch"
    assert route(star, "a", "b", fail="a-core") is None


def test_labels_come_before_ids():
    given = nx.path_graph(["h0", "h1", "h2"])
    nx.set_node_attributes(given, {"h0": "h1", "h1": "h2", "h2": "h3"}, "label")
    assert route(given, "h1", "h3") == ["h1", "h2", "h3"]
    with pytest.raises(InputError, match="nothing called 'h0'"):
        route(given, "h0", "h3")


def test_rule_files_go_by_the_files_names(tmp_path):
    own, folder = read(tmp_path, "f.txt", f"{MININET_STYLE} / s2 Oslo"), tmp_path / "rules"
    write_rules(own, folder)
    assert {file.stem for file in folder.iterdir()} == {"sh1", "s1", "sh2", "s2", "s4"}
    for bridge, label in (("sh1", "h1"), ("s4", "Oslo")):
        for kind in ("flows", "groups"):
            (folder / f"{bridge}.{kind}").rename(folder / f"{label}.{kind}")
    assert verify(own, folder)["ok"]

    (folder / "Oslo.flows").write_text("actions=output:s1-eth1")
    with pytest.raises(InputError, match=r"Oslo\.flows:1"):
        verify(own, folder)
    (folder / "s4.flows").touch()
    with pytest.raises(InputError, match="Oslo under that name and as s4"):
        verify(own, folder)


def test_a_drill_file_goes_by_the_files_names_and_takes_its_options(tmp_path):
    spec_of(tmp_path, "graph", "h2 s1 / h1 s1 / s1 controller / x y")
    (tmp_path / "drill.yaml").write_text("""
        topology: graph,part=largest
        duration: 2s
        traffic: {kind: udp, from: h1, to: h2}
        events: {at: 1s, fail: controller}
    """)
    scenario = plan(str(tmp_path / "drill.yaml"), False, Setting(None, {}))
    (only,) = scenario.rounds
    assert only.streams[0].name == "udp h1 to h2"
    assert only.events[0].targets == ("h3",)


@pytest.mark.parametrize("seed", range(50))
def test_no_two_nodes_share_any_name(seed):
    rng = random.Random(seed)
    prefixes = ["h", "s", "w", "H", "S", "sh", "hs", "hw", "x"]
    pool = [f"{prefix}{number}" for prefix in prefixes for number in (0, 1, 2, "01", 99999, 10**9)]
    names = rng.sample(pool, 14)
    given = nx.path_graph(names)
    nx.set_node_attributes(given, dict.fromkeys(rng.sample(names, 4), "switch"), "kind")
    own = fabric(given)

    assert [own.node_label(own.node(name)) for name in names] == names
    for node in own.nodes:
        ours = [own.name(node), own.bridge(node)]
        if own.is_server(node):
            ours.append(own.host(node))
        assert {own.node(name) for name in ours} == {node}
        assert all(len(f"{name}-eth4096") <= 15 for name in ours)
    assert len(WiringTopo(own).nodes()) == 2 * own.servers + own.switches
