"""Routing switches, and routes that share flows over several next hops."""

from collections import Counter
from itertools import combinations, permutations

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellring import verify
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.hop_sets import equal_cost_hops
from cellring.controller.planning.policy import Policy
from cellring.topologies import Network, parse_spec
from cellring.topologies.custom import CustomFabric
from cellring.verifier.faults import FaultBudget
from cellring.verifier.search import search
from tests.controller.test_dead_servers import classes_of, model_of
from tests.controller.test_updates import assert_each_step_delivers
from tests.helpers import SMALL, cable_graph, damaged_networks, hop_graph


@settings(max_examples=20)
@given(damaged_networks([*SMALL, "fattree,4", "leafspine,3,3,2"]))
def test_ecmp_has_every_shortest_next_hop(network):
    fabric, hop_sets = network.fabric, equal_cost_hops(network)
    graph = cable_graph(network) if fabric.routing_switches else hop_graph(network)
    for target in range(fabric.servers):
        closer = nx.predecessor(graph, target)
        for router in graph:
            assert list(hop_sets.towards(router, target)) == sorted(closer.get(router, []))


def test_ecmp_follows_weights():
    square = nx.Graph()
    square.add_weighted_edges_from([(0, 1, 1), (1, 2, 1), (0, 2, 2), (2, 3, 1), (0, 3, 9)])
    assert equal_cost_hops(Network(CustomFabric(square))).towards(0, 3) == (1, 2)


def test_multipath_loads_a_fat_trees_cores_evenly():
    tree = parse_spec("fattree,4")
    by_pair = Router(tree, Policy("multipath")).routes(Network(tree)).by_pair
    across = [pair for pair in permutations(range(16), 2) if pair[0] // 4 != pair[1] // 4]
    cores = Counter(route[3] for pair in across for route in by_pair[pair])
    assert {len(by_pair[pair]) for pair in across} == {2}
    assert max(cores.values()) < 1.25 * cores.total() / 4


@pytest.mark.parametrize(
    ("spec", "routing"),
    [("fattree,4", "ecmp"), ("leafspine,3,2,2", "multipath"), ("bcube,2,1", "ecmp")],
)
def test_any_one_fault_needs_no_controller(spec, routing):
    result = verify(spec, failures=1, of="any", routing=routing, only=["unicast", "broadcast"])
    assert result["violations"] == []


def test_more_next_hops_than_the_registers_hold():
    assert verify("leafspine,2,70,1", routing="ecmp", protection=False, only=["unicast"])["ok"]


@st.composite
def switched_fabrics(draw):
    """A random connected graph, in which any nodes but the first two may be switches."""
    size = draw(st.integers(4, 8))
    graph = nx.Graph((node, draw(st.integers(0, node - 1))) for node in range(1, size))
    graph.add_edges_from(draw(st.lists(st.sampled_from([*combinations(graph, 2)]), max_size=size)))
    for node in draw(st.sets(st.integers(2, size - 1), min_size=2)):
        graph.nodes[node]["kind"] = "switch"
    return CustomFabric(graph)


@settings(max_examples=20)
@given(switched_fabrics(), st.sampled_from(["shortest", "ecmp", "multipath"]))
def test_any_graph_with_switches_survives_one_fault(fabric, routing):
    model = model_of(Network(fabric), Policy(routing))
    for packets in classes_of(model):
        assert search(model, packets, range(fabric.servers), FaultBudget(1, "any")).findings == []


@settings(max_examples=20)
@given(switched_fabrics(), st.sampled_from(["ring", "tree"]), st.data())
def test_every_step_of_an_update_delivers(fabric, broadcast, data):
    faults = st.lists(st.sampled_from([*fabric.nodes, *fabric.cables]), max_size=2)
    cuts = [fabric.cut_by(data.draw(faults)) for _ in range(2)]
    assert_each_step_delivers(Compiler(fabric, Policy("ecmp", broadcast)), *cuts)
