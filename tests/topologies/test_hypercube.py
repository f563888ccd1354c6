import random
from itertools import combinations, product

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.policy import Policy
from cellring.topologies import Network, Ring
from cellring.topologies.hypercube import Hypercube, automorphism, embed_grid
from tests.helpers import assert_visits_all, hop_graph


@pytest.mark.parametrize("n", range(1, 7))
def test_lemma_20(n):
    cube = Hypercube(n)
    graph = hop_graph(Network(cube))
    for target in range(1, cube.servers):
        paths, k = cube.disjoint_routes(0, target), target.bit_count()
        relays = [server for path in paths for server in path[1:-1]]
        assert [len(path) - 1 for path in paths] == [k] * k + [k + 2] * (n - k)
        assert len(relays) == len(set(relays))
        assert all(nx.is_path(graph, path) and path[-1] == target for path in paths)


@pytest.mark.parametrize("n", [2, 3, 4, 6, 9])
def test_a_cycle_survives_any_n_minus_2_cuts(n):
    cube, chance = Hypercube(n), random.Random(1)
    graph = hop_graph(Network(cube))
    sampled = (
        chance.sample(cube.cables[: chance.choice([n, 3 * n, None])], n - 2) for _ in range(40)
    )
    for cut in combinations(cube.cables, n - 2) if n <= 4 else sampled:
        order = cube.guaranteed_order((), cut, None)
        assert_visits_all(Ring("cycle", order), nx.restricted_view(graph, (), cut), graph)


def test_the_tree_is_binomial():
    cube = Hypercube(5)
    hears_from = Router(cube, Policy(broadcast="tree")).routes(Network(cube)).hears_from
    for origin in (0, 13):
        tree = nx.Graph((s, int(hears_from[s, origin])) for s in range(32) if s != origin)
        assert nx.is_isomorphic(tree, nx.binomial_tree(5))
        assert nx.eccentricity(tree, origin) == 5


def test_the_books_automorphism():
    image = automorphism(3, (0b000, 0b001), (0b110, 0b100))
    assert " ".join(f"{image(word):03b}" for word in range(8)) == "110 100 111 101 010 000 011 001"


def test_any_cable_can_be_taken_to_any_other():
    cube = Hypercube(3)
    for one, other in product(cube.cables, [*cube.cables, *(c[::-1] for c in cube.cables)]):
        image = automorphism(3, one, other)
        assert tuple(map(image, one)) == other
        assert {tuple(sorted(map(image, cable))) for cable in cube.cables} == set(cube.cables)


def test_the_4_by_4_torus():
    _, servers = embed_grid([4, 4])
    assert list(servers.values()) == [0, 1, 3, 2, 4, 5, 7, 6, 12, 13, 15, 14, 8, 9, 11, 10]


@given(st.lists(st.integers(2, 9), min_size=1, max_size=3))
def test_mesh_neighbours_are_cube_neighbours(sides):
    dimension, servers = embed_grid(sides)
    assert len(set(servers.values())) == len(servers)
    assert max(servers.values()) < 2**dimension
    for point, (axis, side) in product(servers, enumerate(sides)):
        if point[axis] + 1 < side or side % 2 == 0:
            beside = (*point[:axis], (point[axis] + 1) % side, *point[axis + 1 :])
            assert (servers[point] ^ servers[beside]).bit_count() == 1
