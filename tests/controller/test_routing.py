import random
from collections import Counter
from functools import cache
from itertools import pairwise, permutations

import networkx as nx
import pytest
from hypothesis import given, settings

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import NO_ROUTE, shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.protection import Protection
from cellring.controller.planning.single_route import disjoint_routes, route
from cellring.controller.planning.tunnels import Tunnel
from cellring.topologies import Network, parse_spec
from tests.helpers import cable_graph, damaged_networks, hop_graph


@settings(max_examples=25)
@given(damaged_networks())
def test_routes_are_shortest_and_the_table_agrees(network):
    graph, table = hop_graph(network), shortest_hops(network)
    distance = dict(nx.all_pairs_shortest_path_length(graph))
    for source, target in permutations(graph, 2):
        path = route(network, source, target)
        if target in distance[source]:
            assert nx.is_path(graph, path)
            assert (len(path) - 1, path[-1]) == (distance[source][target], target)
            assert table[source, target] == path[1]
        else:
            assert (path, table[source, target]) == (None, NO_ROUTE)


def test_load_is_spread_over_equal_hops():
    network = Network(parse_spec("hypercube,6"))
    first_hops = Counter(
        int(hop) ^ s for s, row in enumerate(shortest_hops(network)) for hop in row if hop >= 0
    )
    assert len(first_hops) == 6
    assert max(first_hops.values()) < 1.2 * min(first_hops.values())


def test_a_route_in_a_huge_fabric_needs_no_cabling():
    fabric = parse_spec("dcell,6,3")
    path = route(Network.without(fabric, ["h0-w0"]), 0, fabric.servers - 1)
    assert all(b in Network(fabric).neighbours(a) for a, b in pairwise(path))
    assert "cabling" not in vars(fabric)


@settings(max_examples=25)
@given(damaged_networks())
def test_each_hop_has_all_the_protection_that_the_cabling_allows(network):
    tunnels = Protection(network.fabric).of(network).tunnels
    cables = cable_graph(network)
    for hop in hop_graph(network).edges:
        paths = tunnels[Tunnel.between(*hop)]
        assert all(nx.is_simple_path(cables, path) for path in paths)
        used = nx.Graph(step for path in paths for step in pairwise(path))
        assert nx.edge_connectivity(used, *hop) == nx.edge_connectivity(cables, *hop)
        assert nx.node_connectivity(used, *hop) == nx.node_connectivity(cables, *hop)


@settings(max_examples=40)
@given(damaged_networks(most=2))
def test_the_bridges_native_routes_are_the_ones_that_route_shows(network):
    routes = Router(network.fabric, Policy("native")).routes(network)
    graph = hop_graph(network)
    for source, target in permutations(network.parts[0], 2):
        path = [source]
        while path[-1] != target:
            path.append(int(routes.next_hops[path[-1], target]))
        (path,) = routes.by_pair.get((source, target), [path])
        assert path == route(network, source, target, "native")
        assert nx.is_path(graph, path)


@pytest.mark.parametrize("spec", ["hypercube,5", "bcube,3,2", "buscube,6,4", "octagon,3"])
def test_native_routes_that_claim_to_be_shortest_are(spec):
    network = Network(parse_spec(spec))
    network.fabric.distance = cache(network.fabric.distance)  # routes ask for each many times
    graph = hop_graph(network)
    assert len(network.adjacency) == len(graph)  # once built, it answers for every neighbour
    for source, distances in nx.all_pairs_shortest_path_length(graph):
        for target, distance in distances.items():
            path = route(network, source, target, "native")
            assert nx.is_path(graph, path)
            assert len(path) - 1 == distance
            assert network.fabric.distance(source, target) in (None, distance)


@given(damaged_networks(most=3))
def test_disjoint_routes_share_nothing_and_are_as_many_as_can_be(network):
    fabric, cables = network.fabric, cable_graph(network)
    source, target = 0, fabric.servers - 1
    flow = nx.DiGraph([(("in", s), ("out", s), {"capacity": 1}) for s in range(fabric.servers)])
    flow.add_edges_from((("in", w), ("out", w)) for w in fabric.nodes[fabric.servers :])
    flow.add_edges_from(
        ((("out", a), ("in", b)) for a, b in cables.to_directed().edges), capacity=1
    )

    paths = disjoint_routes(network, source, target)
    relays = [server for path in paths for server in path[1:-1]]
    assert len(paths) == nx.maximum_flow_value(flow, ("out", source), ("in", target))
    assert len(relays) == len(set(relays))
    assert all(nx.is_path(hop_graph(network), path) for path in paths)


@pytest.mark.parametrize("routing", ["shortest", "native", "multipath"])
@pytest.mark.parametrize("spec", ["dcell,3,1", "buscube,4,3", "octagon,1"])
def test_a_plan_does_not_depend_on_the_plans_before_it(spec, routing):
    fabric, chance = parse_spec(spec), random.Random(1)
    used = Compiler(fabric, Policy(routing))
    for count in (0, 1, 4, 1, 6, 2, 0):
        cut = fabric.cut_by(chance.sample([*fabric.cables, *fabric.nodes], count))
        assert used.compile(cut).rules == Compiler(fabric, Policy(routing)).compile(cut).rules
