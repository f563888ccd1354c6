"""Distances, connectivity and the bound on walks, against NetworkX on random graphs."""

from itertools import pairwise

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cellring
from cellring.topologies import Network
from cellring.topologies.algorithms import distances
from cellring.topologies.algorithms.hamilton import walks
from tests.helpers import cable_graph, damaged_networks, hop_graph


@st.composite
def fabrics(draw):
    """A few dense clusters with few cables between them, and perhaps some mini-switches."""
    rng = draw(st.randoms(use_true_random=False))
    sizes = draw(st.lists(st.integers(2, 7), min_size=1, max_size=3))
    graph = nx.disjoint_union_all([nx.gnp_random_graph(n, 0.8, rng.getrandbits(16)) for n in sizes])
    servers = list(graph)
    for switch in range(draw(st.integers(0, 4))):
        graph.add_node(f"w{switch}", kind="switch")
        graph.add_edges_from((f"w{switch}", each) for each in rng.choices(servers, k=3))
    while not nx.is_connected(graph):
        one, other, *_ = (sorted(part & {*servers}) for part in nx.connected_components(graph))
        graph.add_edges_from((rng.choice(one), rng.choice(other)) for _ in range(3))
    return cellring.fabric(graph)


@given(fabrics())
def test_connectivity(fabric):
    graph = cable_graph(Network(fabric))
    pairs = pairwise(range(fabric.servers))
    assert fabric.connectivity == min(nx.edge_connectivity(graph, *pair) for pair in pairs)


@pytest.mark.parametrize("long_graph", [-1, 10**9], ids=["sweeping", "in step"])
@given(network=damaged_networks())
def test_distances(long_graph, network):
    servers = range(network.fabric.servers)
    hops = dict(nx.all_pairs_shortest_path_length(hop_graph(network)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distances, "LONG_GRAPH", long_graph)
        table = distances.distance_matrix(network.cabling, servers[::2], len(servers))
    assert table.tolist() == [[hops[a].get(b, -1) for b in servers[::2]] for a in servers]


@given(st.integers(3, 14), st.integers(0, 3), st.integers(0, 1_000))
def test_knowing_the_least_walk_changes_no_walk(nodes, chords, seed):
    graph = nx.random_labeled_tree(nodes, seed=seed)
    graph.add_edges_from(nx.gnm_random_graph(nodes, chords, seed).edges)
    tour, adjacency = list(range(nodes)), [sorted(graph[node]) for node in range(nodes)]
    walk = walks.short_walk(tour, adjacency)
    assert walks._least_walk(tour, adjacency) <= len(walk)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(walks, "_least_walk", lambda *_: 0)
        patch.setattr(walks, "_least_tour", lambda *_: 0)
        assert walks.short_walk(tour, adjacency) == walk


@pytest.mark.parametrize(
    ("build", "nodes", "connectivity", "diameter", "mean"),
    [
        (nx.complete_graph, 300, 299, 1, 1),
        (nx.path_graph, 4_096, 1, 4_095, 4_097 / 3),
        (nx.star_graph, 4_095, 1, 2, 2 - 2 / 4_096),
    ],
)
def test_extreme_graphs(build, nodes, connectivity, diameter, mean):
    info = cellring.info(build(nodes))
    assert (info["connectivity"], info["diameter"]) == (connectivity, diameter)
    assert info["mean_distance"] == pytest.approx(mean)
