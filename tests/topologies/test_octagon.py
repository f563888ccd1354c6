from itertools import permutations

import networkx as nx
import pytest

from cellring import queries
from cellring.controller.planning.single_route import route
from cellring.topologies import Network, parse_spec
from tests.helpers import assert_visits_all, hop_graph


@pytest.mark.parametrize("depth", range(2, 13))
def test_the_walk_is_the_optimum_of_two_extra_hops(depth):
    fabric = parse_spec(f"octagon,{depth}")
    ring = fabric.ring()
    assert (ring.kind, ring.hops) == ("walk", fabric.servers + 2)
    assert_visits_all(ring, hop_graph(Network(fabric)), range(fabric.servers))


EXAMPLES = [
    (
        4,
        "1.4",
        "1.3 1.4 2.3 1.5 1.6 2.4 1.7 1.8",
        "1.3 2.2 3.2 4.3 4.4 5.3 4.5 4.6 5.4 4.7 4.8 3.5 2.5 1.8",
    ),
    (
        5,
        "5.3",
        "4.8 4.7 5.4 4.6 4.5 5.3 4.4 4.3 5.2 4.2",
        "4.8 4.7 5.4 6.4 7.6 7.5 8.3 7.4 7.3 8.2 7.2 7.1 6.1 5.1 4.1 4.2",
    ),
    (
        4,
        "1.10",
        "2.3 1.5 1.6 2.4 1.7 1.8 2.5 1.9 1.10 2.6 1.11 1.12 2.7 1.13 1.14 2.8",
        "2.3 1.5 1.6 2.4 1.7 1.8 2.5 3.5 4.9 4.10 3.6 4.11 4.12 3.7 4.13 4.14 3.8 2.8",
    ),
    (
        5,
        "5.7-4.12",
        "5.9 4.16 4.15 5.8 4.14 4.13 5.7 4.12 4.11 5.6",
        "5.9 4.16 4.15 5.8 4.14 4.13 3.7 4.12 4.11 5.6",
    ),
]


@pytest.mark.parametrize(("depth", "fault", "undamaged", "detour"), EXAMPLES)
def test_the_papers_eight_paths(depth, fault, undamaged, detour):
    fabric = parse_spec(f"octagon,{depth}")
    for failed, expected in (([], undamaged.split()), ([fault], detour.split())):
        path = queries.route(fabric, expected[0], expected[-1], "native", fail=failed)
        assert [fabric.label(fabric.node(name)) for name in path] == expected


@pytest.mark.parametrize(
    ("depth", "cases", "revisiting"), [(1, 8, 0), (2, 576, 24), (3, 4_200, 448)]
)
def test_the_corrected_scheme_avoids_every_single_fault(depth, cases, revisiting):
    fabric = parse_spec(f"octagon,{depth}")
    network = Network(fabric)
    graph, detours = hop_graph(network), []
    for source, target in permutations(graph, 2):
        if fabric.place(source)[0] == fabric.place(target)[0]:
            for fault in route(network, source, target, "native")[1:-1]:
                detours.append(path := fabric.native_detour(source, target, fault))
                assert (path[0], path[-1]) == (source, target)
                assert fault not in path
                assert nx.is_path(graph, path)
    assert (len(detours), sum(len(set(path)) < len(path) for path in detours)) == (
        cases,
        revisiting,
    )
