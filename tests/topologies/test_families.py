"""What every family must get right, against published figures and NetworkX."""

import pytest
from networkx.algorithms.connectivity import (
    build_auxiliary_edge_connectivity,
    local_edge_connectivity,
)
from networkx.algorithms.flow import build_residual_network

from cellring.controller.planning.rings import rings
from cellring.errors import InputError
from cellring.topologies import Network, parse_spec
from cellring.topologies.metrics import shortest_lengths
from tests.helpers import assert_visits_all, cable_graph, hop_graph

# servers, switches, cables, diameter, sum of distances over ordered pairs
FIGURES = {
    "dcell,2,0": (2, 1, 2, 1, 2),
    "dcell,2,1": (6, 3, 9, 3, 54),
    "dcell,3,1": (12, 4, 18, 3, 276),
    "dcell,4,1": (20, 5, 30, 3, 860),
    "dcell,2,2": (42, 21, 84, 7, 5_994),
    "dcell,3,2": (156, 52, 312, 7, 105_076),
    "dcell,4,2": (420, 105, 840, 7, 856_932),
    "dcell,6,2": (1_806, 301, 3_612, 7, 17_860_914),
    "dcell,2,3": (1_806, 903, 4_515, 15, 22_647_284),
    "hypercube,1": (2, 0, 1, 1, 2),
    "hypercube,4": (16, 0, 32, 4, 512),
    "hypercube,8": (256, 0, 1_024, 8, 262_144),
    "octagon,1": (8, 0, 8, 4, 128),
    "octagon,2": (48, 0, 60, 12, 12_512),
    "octagon,3": (120, 0, 160, 20, 125_152),
    "octagon,5": (360, 0, 504, 36, 1_961_664),
    "dcell,2,2,rule=beta": (42, 21, 84, 6, 6_034),
    "dcell,4,2,rule=beta": (420, 105, 840, 7, 829_416),
    "dcell,2,3,rule=beta": (1_806, 903, 4_515, 10, 21_460_182),
    "ficonn,4,1": (12, 3, 15, 3, 276),
    "ficonn,4,2": (48, 12, 66, 7, 9_888),
    "ficonn,6,2": (168, 28, 231, 7, 143_132),
    "ficonn,4,3": (336, 84, 483, 15, 1_001_078),
    "ficonn,8,2": (440, 55, 605, 7, 1_069_080),
    "bcube,2,2": (8, 12, 24, 3, 96),
    "bcube,3,1": (9, 6, 18, 2, 108),
    "bcube,4,2": (64, 48, 192, 3, 9_216),
    "buscube,1,0": (2, 1, 2, 1, 2),
    "buscube,3,1": (8, 2, 12, 2, 64),
    "buscube,4,3": (16, 8, 40, 2, 352),
    "buscube,5,4": (32, 16, 96, 3, 1_632),
    "buscube,6,2": (64, 4, 128, 2, 5_056),
    "buscube,7,6": (128, 64, 512, 4, 33_664),
    "buscube,8,5": (256, 32, 896, 3, 120_576),
}
SMALL = [spec for spec, figures in FIGURES.items() if figures[0] < 200]


@pytest.mark.parametrize("spec", FIGURES)
def test_counts_and_distances(spec):
    servers, switches, cables, diameter, distance_sum = FIGURES[spec]
    fabric = parse_spec(spec)
    lengths = shortest_lengths(fabric)
    assert (fabric.servers, fabric.switches) == (servers, switches)
    assert fabric.cable_count == len(fabric.cables) == cables
    assert lengths.longest == (fabric.diameter or diameter) == diameter
    assert lengths.mean == distance_sum / (servers * (servers - 1))


@pytest.mark.parametrize("spec", FIGURES)
def test_each_cable_is_known_at_both_ends(spec):
    fabric = parse_spec(spec)
    assert all(
        node in fabric.attached(far) for node in fabric.nodes for far in fabric.attached(node)
    )


@pytest.mark.parametrize("spec", SMALL)
def test_connectivity(spec):
    fabric = parse_spec(spec)
    graph = cable_graph(Network(fabric))
    auxiliary = build_auxiliary_edge_connectivity(graph)
    shared = {"auxiliary": auxiliary, "residual": build_residual_network(auxiliary, "capacity")}
    others = range(1, fabric.servers)
    cuts = (local_edge_connectivity(graph, 0, server, **shared) for server in others)
    assert fabric.connectivity == min(cuts)


@pytest.mark.parametrize("spec", FIGURES)
def test_the_ring_visits_every_server(spec):
    fabric = parse_spec(spec)
    (ring,) = rings(Network(fabric))
    assert_visits_all(ring, hop_graph(Network(fabric)), range(fabric.servers))
    assert ring.kind == (
        "path" if fabric.servers == 2 else "walk" if fabric.no_cycle_because else "cycle"
    )


@pytest.mark.parametrize("spec", FIGURES)
def test_names_labels_and_addresses(spec):
    fabric = parse_spec(spec)
    servers = range(fabric.servers)
    assert all(fabric.node(fabric.name(node)) == node for node in fabric.nodes)
    assert all(fabric.node(fabric.label(server)) == server for server in servers)
    assert len(set(map(fabric.ip, servers))) == len(set(map(fabric.mac, servers))) == len(servers)
    addresses = [fabric.address(server) for server in servers]
    assert addresses == sorted(addresses)
    assert {address & address - 1 for address in addresses} <= set(addresses)


@pytest.mark.parametrize(
    ("spec", "label", "name"),
    [
        ("dcell,4,1", "4.3", "h19"),
        ("dcell,4,2", "20.4.3", "h419"),
        ("hypercube,4", "0101", "h5"),
        ("octagon,2", "1.3", "h2"),
        ("octagon,2", "2.1", "h6"),
        ("octagon,4", "1.10", "h9"),
    ],
)
def test_labels_are_the_papers(spec, label, name):
    fabric = parse_spec(spec)
    assert fabric.name(fabric.node(label)) == name


def test_a_cable_is_named_by_its_ends_in_either_order():
    fabric = parse_spec("dcell,4,1")
    assert {fabric.cable(name) for name in ("h3-h16", "h16-h3", "0.3-4.0", "s3-s16")} == {(3, 16)}


@pytest.mark.parametrize("name", ["h20", "w5", "5.0", "0.4", "1", "", "h0-h1", "h0-", "h-1", "h٣"])
def test_unknown_names_are_refused(name):
    with pytest.raises(InputError):
        parse_spec("dcell,4,1").components(name)


def test_means_are_sampled_where_there_are_too_many_pairs():
    lengths = shortest_lengths(parse_spec("hypercube,40"))
    assert lengths.sampled_pairs
    assert lengths.mean == pytest.approx(20, abs=0.3)


@pytest.mark.parametrize(
    ("spec", "pattern", "servers"),
    [
        ("hypercube,4", "01**", [4, 5, 6, 7]),
        ("hypercube,4", "*00*", [0, 1, 8, 9]),
        ("dcell,4,1", "4.*", [16, 17, 18, 19]),
        ("dcell,2,2", "1.*", [6, 7, 8, 9, 10, 11]),
        ("octagon,2", "2.*", [6, 7, 8, 9]),
    ],
)
def test_patterns(spec, pattern, servers):
    assert parse_spec(spec).components(pattern) == servers
