from collections import Counter
from itertools import pairwise, permutations

import networkx as nx
from hypothesis import given, settings

from controller.protection import Protection, hops_of
from controller.routing import NO_ROUTE, next_hops, route
from tests.helpers import cable_graph, damaged_networks, hop_graph
from topologies import Network, parse_spec


@settings(max_examples=25)
@given(damaged_networks())
def test_routes_are_shortest_and_the_table_agrees(network):
    graph, table = hop_graph(network), next_hops(network)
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
        int(hop) ^ s for s, row in enumerate(next_hops(network)) for hop in row if hop >= 0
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
    protection = Protection(network.fabric)
    paths = protection.undamaged | protection.changes(network)
    cables, hops = cable_graph(network), hop_graph(network)
    for hop in hops_of(network.fabric):
        used = [frozenset(step) for path in paths[hop] for step in pairwise(path)]
        assert len(used) == len(set(used))
        assert all(nx.is_simple_path(cables, path) for path in paths[hop])
        assert len(paths[hop]) == (nx.edge_connectivity(cables, *hop) if hops.has_edge(*hop) else 0)
