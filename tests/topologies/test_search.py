from itertools import pairwise, permutations

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from cellring.topologies.algorithms.disjoint import cable_disjoint
from cellring.topologies.algorithms.hamilton.obstacles import obstacle
from cellring.topologies.algorithms.hamilton.search import search_cycle


@st.composite
def connected_graphs(draw, most=7):
    size, seed = draw(st.integers(3, most)), draw(st.integers(0, 10_000))
    graph = nx.gnm_random_graph(size, draw(st.integers(0, 2 * size)), seed=seed)
    graph.add_edges_from(nx.random_labeled_tree(size, seed=seed).edges)
    return graph


def lists(graph):
    return [list(graph[node]) for node in range(len(graph))]


def is_cycle(graph, order):
    return sorted(order) == sorted(graph) and nx.is_path(graph, [*order, order[0]])


@given(connected_graphs())
def test_search_and_obstacles_agree_with_brute_force(graph):
    exists = any(is_cycle(graph, (0, *rest)) for rest in permutations(range(1, len(graph))))
    found = search_cycle(lists(graph))
    assert is_cycle(graph, found) if exists else found is None
    assert not (exists and obstacle(lists(graph), str))


@given(connected_graphs(most=14))
def test_a_cut_vertex_never_goes_unnoticed(graph):
    reason = obstacle(lists(graph), str) or ""
    cut_vertices = set(nx.articulation_points(graph))
    assert reason or not cut_vertices
    if reason.startswith("cut vertex"):
        assert int(reason.split()[2]) in cut_vertices


def test_the_petersen_graph_needs_a_search_to_refute():
    adjacency = lists(nx.petersen_graph())
    assert obstacle(adjacency, str) is None
    assert search_cycle(adjacency) is None


@given(connected_graphs(most=30))
def test_disjoint_paths_are_as_many_as_the_smallest_cut(graph):
    paths = cable_disjoint(lists(graph).__getitem__, 0, 1, limit=99)
    edges = [frozenset(step) for path in paths for step in pairwise(path)]
    assert len(paths) == nx.edge_connectivity(graph, 0, 1)
    assert len(edges) == len(set(edges))
    assert all(nx.is_simple_path(graph, path) and (path[0], path[-1]) == (0, 1) for path in paths)
