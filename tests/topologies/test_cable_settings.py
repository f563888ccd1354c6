"""Bandwidths, delays and weights in a graph: which are used, and what they then do."""

import random
import re
from itertools import pairwise, permutations

import networkx as nx
import pytest

from cellring import InputError, fabric, info, ring, route, verify
from cellring.controller.planning.next_hops import NO_ROUTE, shortest_hops
from cellring.drills.planning import plan
from cellring.drills.setting import Setting
from cellring.lab import needs, shaping
from cellring.lab.options import LabOptions
from cellring.topologies import Network
from cellring.topologies.formats.export import write_graph
from cellring.topologies.model.cable_settings import CableSettings
from tests.helpers import cellring
from tests.topologies.graph_files import read, spec_of


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("f.csv", "from,to,bandwidth,delay,weight / a,b,1Gbit,5ms,2", (1000, 0.005, 2)),
        ("f.csv", "from;to;Capacity (Mbit/s);latency_ms / a;b;2,5;0,5", (2.5, 0.0005, None)),
        ("f.txt", "a b {'weight': 3, 'bw': '10Mbit'}", (10, None, 3)),
        ("f.txt,bandwidth=3:Mbit,delay=4", "a b 10 5ms", (10, 0.005, None)),
        ("f.csv,weight=km,bandwidth=raw:bit", "from,to,km,raw / a,b,80,1e9", (1000, None, 80)),
        ("f.csv,weight=none", "from,to,weight,delay / a,b,2,1ms", (None, 0.001, None)),
        ("f.csv,weight=weight", "from,to,weight / a,b,3 / b,a,2", (None, None, 2)),
        ("f.txt,format=matrix,weight=value", "0 4 / 4 0", (None, None, 4)),
        ("f.dot,weight=dot_weight", 'graph { a -- b [weight=3, delay="1ms"] }', (None, 0.001, 3)),
    ],
)
def test_columns_that_are_certain_or_chosen_are_used(tmp_path, name, text, expected):
    own = read(tmp_path, name, text)
    assert own.settings_of((0, 1)) == pytest.approx(CableSettings(*expected))
    assert any(note.startswith("used the cables'") for note in own.notes)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("f.txt", "a b 10 5ms", "'column 3', 'column 4'"),
        ("f.csv", "from,to,bandwidth / a,b,10", "'10' has no unit"),
        ("f.csv", "from,to,bandwidth / a,b,10MB/s", "'MB/s' is not a unit like Mbit"),
        ("f.csv", "from,to,bandwidth / a,b,56kbit", "is not from 100kbit"),
        ("f.csv", "from,to,delay / a,b,1ms / b,c,2s", "'2s' is not from 0 to 500ms"),
        ("f.csv", "from,to,delay,latency / a,b,1ms,2ms", "another column may be the delay"),
        ("f.csv", "from,to,weight / a,b,1 / b,c,-1", "'-1' is not from"),
        ("f.csv", "from,to,weight / a,b,1 / b,c,n/a", "'n/a' is not a number"),
        ("f.csv", "from,to,weight / a,b,10Gbit", "a routing weight has no unit"),
        ("f.csv", "from;to;weight / a;b;1,500", "thousands or decimals"),
        ("f.csv", "from;to;weight / a;b;1.200 / b;c;2,5", "thousands or decimals"),
        ("f.csv", "from,to,weight / a,b,1 / b,a,2", "repeated edges differ"),
        ("f.dot", "graph { a -- b [weight=3] }", "'dot_weight'"),
    ],
)
def test_other_columns_are_left_with_a_note_on_how_to_use_them(tmp_path, name, text, said):
    own = read(tmp_path, name, text)
    assert not own.cable_settings
    assert said in own.notes[-1]
    assert ",weight=COLUMN" in own.notes[-1]


@pytest.mark.parametrize(
    ("option", "cause"),
    [("weight=kn", "unknown column 'kn'"), ("delay=km", "'80' has no unit, such as ms")],
)
def test_a_chosen_column_must_be_usable(tmp_path, option, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"f.csv,{option}", "from,to,km / a,b,80")


@pytest.mark.parametrize("suffix", [".graphml", ".dot", ".json"])
def test_an_export_keeps_the_settings(tmp_path, suffix):
    own = read(tmp_path, "f.csv", "from,to,bw,delay,weight / a,b,1Gbit,5ms,2.5 / b,c,,250us,")
    write_graph(own, tmp_path / f"copy{suffix}")
    assert fabric(tmp_path / f"copy{suffix}").cable_settings == own.cable_settings


def test_route_and_info_follow_weights(tmp_path):
    spec = spec_of(tmp_path, "f.csv", "from,to,weight / h1,h2,5 / h2,h3,1 / h3,h1,")
    assert cellring("route", spec, "h1", "h2").stdout == "h1 h3 h2  (2 hops)\n"
    assert route(spec, "h1", "h2", fail="h3") == ["h1", "h2"]
    assert (info(spec)["mean_distance"], info(spec)["mean_route"]) == pytest.approx((1, 4 / 3))


def weighted_graph(seed):
    rng = random.Random(seed)
    graph = nx.compose(nx.cycle_graph(8), nx.gnm_random_graph(8, 5, seed))
    for switch in ("x", "y"):
        graph.add_node(switch, kind="switch")
        graph.add_edges_from((switch, server) for server in rng.sample(range(8), 4))
    for edge in graph.edges.values():
        edge["weight"] = rng.choice([0.1, 0.2, 0.3, 1, 7])
    return graph


@pytest.mark.parametrize("seed", range(6))
def test_routes_are_the_lightest_and_the_rules_take_them(seed):
    own = fabric(weighted_graph(seed))
    cut = random.Random(seed).sample(own.cables, seed)
    network, faults = Network(own, frozenset(cut)), [*map(own.cable_name, cut)]
    alive = nx.Graph()
    alive.add_nodes_from(own.nodes)
    alive.add_edges_from((*cable, own.settings_of(cable)._asdict()) for cable in own.cables)
    alive.remove_edges_from(cut)

    table = shortest_hops(network)
    for source, target in permutations(range(own.servers), 2):
        names = route(own, own.name(source), own.name(target), fail=faults)
        if not nx.has_path(alive, source, target):
            assert (names, table[source, target]) == (None, NO_ROUTE)
            continue
        path = [*map(own.server, names)]
        weight = sum(alive.edges[cable]["weight"] for cable in network.cables_along(pairwise(path)))
        assert weight == pytest.approx(nx.dijkstra_path_length(alive, source, target))
        assert table[source, target] == path[1]
    assert verify(own, fail=faults)["ok"]
    assert verify(own, failures=1)["ok"]


def test_the_default_drill_finds_a_cable_to_cut_when_routes_shun_the_ring():
    given = nx.complete_graph(5)
    order = [int(name[1:]) for name in ring(given)["order"]]
    nx.set_edge_attributes(given, dict.fromkeys(pairwise([*order, order[0]]), 9), "weight")
    (only,) = plan(given, False, Setting(None, {})).rounds
    stream = only.streams[0].packets
    path = route(given, f"h{stream.source}", f"h{stream.target}")
    assert only.events[0].targets[0] in {"-".join(sorted(ends)) for ends in pairwise(path)}


def test_options_are_for_cables_with_no_setting_and_a_hop_allows_for_the_slowest(tmp_path):
    own = read(tmp_path, "f.csv", "from,to,bw,delay / a,b,1Mbit,0 / b,c,,20ms / c,a,,")
    options = LabOptions(bandwidth="100Mbit", delay="1ms")

    def queues(cable, options=options):
        shape = shaping.Shape(own.settings_of(cable).or_else(options.cable_settings))
        return " ".join(shaping.tc_lines("eth", shaping.Shape(), shape, options.mtu))

    assert re.search("root .* tbf rate 1000000bit", queues((0, 1)))
    assert re.search("netem delay 20000us .* tbf rate 100000000bit", queues((1, 2)))
    assert re.search("netem delay 1000us .* tbf rate 100000000bit", queues((0, 2)))
    assert not queues((0, 2), LabOptions())
    in_use = own.settings_in_use(CableSettings(queue=10))
    assert shaping.hop_time(in_use, mtu=1_500) == pytest.approx(2 * 10 * 1_514 * 8 / 1e6)


def test_without_netem_only_delays_that_were_asked_for_stop_a_lab(tmp_path, monkeypatch):
    monkeypatch.setattr(needs, "netem", lambda: "delay needs netem")
    text = "from,to,bw,delay / a,b,1Mbit,5ms"
    undelayed = needs.within_reach(read(tmp_path, "f.csv", text))
    assert undelayed.settings_of((0, 1)) == CableSettings(bandwidth=1)
    assert "none of the cables' delays" in undelayed.notes[-1]
    assert needs.within_reach(read(tmp_path, "f.csv,delay=delay", text)).has_delays
