"""Dense, long and hub-heavy graphs are planned for, or refused before any planning."""

import gc
import weakref

import networkx as nx
import pytest

import cellring
from cellring.controller.pipeline import size
from cellring.controller.planning import rings
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.protection import Protection
from cellring.topologies import Network
from cellring.topologies.hypercube import Hypercube


def on_one_switch(servers):
    graph = nx.star_graph(servers)
    graph.nodes[0]["kind"] = "switch"
    return graph


@pytest.mark.parametrize(
    ("build", "nodes", "cause"),
    [
        (nx.complete_graph, 400, "79,800 hops, with up to 16 paths each"),
        (nx.cycle_graph, 4_096, "of up to 4,095 cables"),
        (nx.path_graph, 4_096, "its ring goes back over 4,095 cables"),
        (on_one_switch, 4_096, "mini-switch of 4,096 ports"),
    ],
)
def test_a_refusal_names_the_cause_and_the_limit(tmp_path, build, nodes, cause):
    fabric = cellring.fabric(build(nodes))
    with pytest.raises(cellring.InputError, match=f"limit of 4,000,000 rules.*{cause}"):
        cellring.write_rules(fabric, tmp_path / "rules")
    assert not (tmp_path / "rules").exists()


def test_every_way_to_our_rules_is_guarded():
    fabric = cellring.fabric(nx.cycle_graph(1_500))
    for ask in (
        lambda: cellring.verify(fabric),
        lambda: cellring.trace(fabric, "h0", "h1"),
        lambda: cellring.Lab(fabric).up(),
    ):
        with pytest.raises(cellring.InputError, match=r"limit of 4,000,000.*--no-protection"):
            ask()
    assert cellring.trace(fabric, "h0", "h1", protection=False)["path"] == ["h0", "h1"]


@pytest.mark.parametrize("spec", ["hypercube,12", "dcell,7,2", "bcube,8,3", "bcube,64,1"])
def test_the_largest_usual_fabrics_are_within_the_limit(spec):
    estimates = size._estimates(cellring.fabric(spec), Policy())
    assert sum(rules for rules, _ in estimates) <= size.MAX_TUNNEL_RULES


@pytest.mark.parametrize(
    "spec", ["dcell,3,2", nx.path_graph(150), nx.wheel_graph(120), nx.complete_graph(25)], ids=str
)
def test_the_estimate_is_near_the_truth(spec):
    fabric = cellring.fabric(spec)
    tunnels = Protection(fabric).undamaged.tunnels
    true = sum(size._rules_for(paths, fabric) for paths in tunnels.values())
    estimate = sum(rules for rules, _ in size._estimates(fabric, Policy()))
    assert 0.6 * true < estimate < 1.5 * true


def test_a_ring_round_a_wide_hub_is_the_shortest_walk():
    assert cellring.ring(nx.star_graph(2_000))["hops"] == 4_000


def test_a_named_family_finds_its_ring_once(monkeypatch):
    cellring.ring("dcell,2,1")
    found, construct = [], Hypercube.ring
    monkeypatch.setattr(Hypercube, "ring", lambda cube: found.append(cube.n) or construct(cube))
    assert cellring.ring("hypercube,5") == cellring.ring("hypercube,5")
    assert found == [5]
    assert cellring.fabric("hypercube,5") is not cellring.fabric("hypercube,5")


def test_a_ring_goes_when_its_fabric_does():
    fabric = cellring.fabric("hypercube,4")
    ring = weakref.ref(rings.rings(Network(fabric))[0])
    assert ring() is not None
    del fabric
    gc.collect()
    assert ring() is None
