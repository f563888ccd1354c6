import networkx as nx
import pytest

from cellring.controller.planning.single_route import route
from cellring.topologies import Network
from cellring.topologies.buscube import BusCube
from cellring.topologies.metrics import fault_diameter
from tests.helpers import hop_graph


@pytest.mark.parametrize(
    ("processor", "high", "buses"),
    [
        ("100", True, "10 00"),
        ("00", True, "0 1"),
        ("1111111", True, "111111 011111 110111 111101"),
        ("1000001", False, "100000 110000 100100 100001"),
        ("1101110", True, "110111 010111 111111 110101"),
        ("00001", True, "0000 1000 0010"),
        ("10101", True, "1010 0010 1000"),
        ("00100", True, "0010 1010 0000"),
        ("11001", True, "1100 0100 1110"),
        ("00000", False, "0000 0100 0001"),
        ("10001", False, "1000 1100 1001"),
    ],
)
def test_the_papers_bus_sets(processor, high, buses):
    cube, number = BusCube(len(processor), len(processor) - 1), int(processor, 2)
    assert cube.is_high(number) == high
    assert [cube.host_bus(number), *cube.guest_buses(number)] == [int(b, 2) for b in buses.split()]


def test_the_papers_routes():
    network = Network(BusCube(5, 4))
    graph = hop_graph(network)
    assert nx.is_path(graph, [0b00000, 0b01010, 0b01110])
    assert nx.is_path(graph, [0b00000, 0b01101, 0b01100, 0b01110])
    assert len(route(network, 0b00000, 0b01110, "native")) == 3


@pytest.mark.parametrize(("n", "b"), [(n, b) for n in range(1, 8) for b in range(n)] + [(10, 9)])
def test_distance_and_best_neighbour_agree_with_breadth_first_search(n, b):
    cube = BusCube(n, b)
    graph = hop_graph(Network(cube))
    assert {len(cube.attached(bus)) for bus in cube.nodes[cube.servers :]} == {(b + 2) << n - b - 1}
    for target in list(graph)[: 4 if n > 7 else None]:
        hops = nx.single_source_shortest_path_length(graph, target)
        assert max(hops.values()) <= cube.diameter
        for source in set(graph) - {target}:
            onward = cube.native_hop(source, target)
            assert cube.distance(source, target) == hops[source] == hops[onward] + 1
            assert graph.has_edge(source, onward)


@pytest.mark.parametrize(
    ("n", "b", "by_buses", "by_both"),
    [
        (3, 2, [2, 3, None], [2, 3]),
        (5, 3, [2, 3, None], [2, 3]),
        (5, 4, [3, 3, 3, None], [3, 3, 3]),
        (6, 5, [3, 3, 4], [3, 3]),
    ],
)
def test_fault_diameters(n, b, by_buses, by_both):
    for servers_fail, expected in ((False, by_buses), (True, by_both)):
        assert [
            fault_diameter(BusCube(n, b), f, servers_fail) for f in range(len(expected))
        ] == expected
