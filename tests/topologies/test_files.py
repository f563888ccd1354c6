import pickle
import subprocess
import sys
from itertools import combinations

import networkx as nx
import pytest
from typer.testing import CliRunner

from cellring import graph, ring, route, verify
from cellring.cli import app
from cellring.errors import InputError
from cellring.topologies import parse_spec
from cellring.topologies.custom import CustomFabric
from cellring.topologies.dcell import DCell
from cellring.topologies.dcell.levels import beta
from cellring.topologies.formats.export import to_networkx
from tests.helpers import cellring

BACKBONE = """graph [
  directed 1
  node [ id 0 label "São Paulo" ]  node [ id 1 label "Rio de Janeiro" ]
  node [ id 2 label "None" ]  node [ id 3 label "None" ]  node [ id 4 label "Ji-Paraná" ]
  edge [ source 0 target 1 ]  edge [ source 0 target 1 ]  edge [ source 1 target 2 ]
  edge [ source 2 target 3 ]  edge [ source 3 target 0 ]  edge [ source 3 target 3 ]
  edge [ source 4 target 0 ]
]"""


def fabric_from(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return parse_spec(str(tmp_path / name))


def test_a_published_map_is_tidied_and_the_user_is_told(tmp_path):
    fabric = fabric_from(tmp_path, "map.gml", BACKBONE)
    assert (fabric.servers, fabric.cable_count, fabric.connectivity) == (5, 5, 1)
    assert fabric.label(3) == "None (h3)"
    assert fabric.cable("Ji-Paraná-São Paulo") == (0, 4)
    assert route(fabric, "Ji-Paraná", "Rio de Janeiro") == ["h4", "h0", "h1"]
    assert ring(fabric)["hamiltonian"] == "impossible"
    assert verify(fabric, failures=1)["ok"]
    said = cellring("info", tmp_path / "map.gml").stderr
    assert all(word in said for word in ("two-way", "dropped 1", "merged 1", "ambiguous"))


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\nc a\n",
        "\ufeff# a triangle\r\n\r\na\tb\r\nb\tc\r\nc\ta",
        "source,target,weight\na, b, 1.5\nb,c,2\nc,a,1\n,,\n",
        "km,To,From\n5,b,a\n6,c,b\n7,a,c\n",
        '"a";"b"\n"b";"c"\n"c";"a"\n',
        "a  b {'weight': 3, 'x': 1}\nb c {}\nc a 7 # the last\n",
    ],
)
def test_edge_lists_as_people_write_them(tmp_path, text):
    fabric = fabric_from(tmp_path, "edges.txt", text)
    assert ([*map(fabric.label, range(3))], fabric.cables) == (
        ["a", "b", "c"],
        [(0, 1), (0, 2), (1, 2)],
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("two.txt", "a b\nc d\n", "disconnected, in 2 parts"),
        ("spaces.txt", "a b\nNew York Boston\n", "spaces.txt:2"),
        ("empty.txt", "", "fewer than two servers"),
        ("broken.graphml", "<graphml", "not valid graphml"),
        ("broken.gml", "graph [ node [", "not valid gml"),
    ],
)
def test_unusable_files_are_refused_by_name(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        fabric_from(tmp_path, name, text)
    assert name in str(refusal.value)


def test_marked_switches_hold_no_routes(tmp_path):
    star = nx.star_graph(["hub", "a", "b", "c"])
    star.nodes["hub"]["kind"] = "switch"
    nx.write_graphml(star, tmp_path / "star.graphml")
    fabric = parse_spec(str(tmp_path / "star.graphml"))
    assert (fabric.servers, fabric.switches, route(fabric, "a", "c")) == (3, 1, ["h0", "h2"])


@pytest.mark.parametrize("spec", ["dcell,4,1", "octagon,2", "buscube,4,2", "dcell,2,2,blocks=3"])
def test_an_export_reads_back_as_the_same_fabric(tmp_path, spec):
    exported = CliRunner().invoke(app, ["export", spec, "-o", str(tmp_path / "f.graphml")])
    assert exported.exit_code == 0
    assert parse_spec(str(tmp_path / "f.graphml")).spec == spec


def test_an_export_with_other_cabling_keeps_its_names_and_labels(tmp_path):
    original = DCell(3, 1, lambda *end: beta(*end))
    nx.write_graphml(graph(original), tmp_path / "f.graphml")
    copy = parse_spec(str(tmp_path / "f.graphml"))
    assert (sorted(copy.cables), copy.label(7)) == (sorted(original.cables), original.label(7))


@pytest.mark.parametrize("seed", range(5))
def test_any_connected_graph_verifies_as_far_as_its_cabling_allows(tmp_path, seed):
    random_graph = nx.compose(
        nx.random_labeled_tree(14, seed=seed), nx.gnm_random_graph(14, 5 * seed, seed)
    )
    nx.write_edgelist(random_graph, tmp_path / "g.edges")
    fabric = parse_spec(str(tmp_path / "g.edges"))
    assert fabric.connectivity == nx.edge_connectivity(random_graph)
    assert verify(fabric, failures=fabric.connectivity - 1)["ok"]
    assert verify(fabric, failures=1, only=["unicast"])["ok"]  # wherever there is another way


def test_a_map_keeps_its_places_and_suggests_its_labels():
    given = nx.Graph([("São Paulo", "Recife")])
    nx.set_node_attributes(given, {"São Paulo": -46.6, "Recife": -34.9}, "Longitude")
    nx.set_node_attributes(given, {"São Paulo": -23.5, "Recife": -8.1}, "Latitude")
    again = CustomFabric(to_networkx(CustomFabric(given)))
    assert again.position(1) == (-34.9, -8.1)
    with pytest.raises(InputError, match="did you mean 'São Paulo'"):
        again.server("Sao Paulo")


def test_a_large_graph_is_laid_out_with_neighbours_close():
    fabric = CustomFabric(nx.grid_2d_graph(20, 20))
    places = [complex(*fabric.position(node)) for node in fabric.nodes]
    assert (
        max(abs(places[a] - places[b]) for a, b in fabric.cables) < abs(places[0] - places[-1]) / 9
    )


@pytest.mark.parametrize(
    "given", [nx.path_graph(2), nx.star_graph(9), nx.petersen_graph(), nx.balanced_tree(3, 3)]
)
def test_a_small_graph_is_drawn_with_its_nodes_apart_and_without_scipy(
    tmp_path, monkeypatch, given
):
    for module in ["scipy", *(name for name in sys.modules if name.startswith("scipy."))]:
        monkeypatch.setitem(sys.modules, module, None)
    fabric = CustomFabric(given)
    places = [complex(*fabric.position(node)) for node in fabric.nodes]
    assert min(abs(a - b) for a, b in combinations(places, 2)) > 0.2
    assert max(abs(places[a] - places[b]) for a, b in fabric.cables) < 2.5

    nx.write_edgelist(given, tmp_path / "g.edges")
    arguments = ["draw", str(tmp_path / "g.edges"), "-o", str(tmp_path / "g.svg")]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0


def test_a_pickled_graph_needs_neither_networkx_nor_the_users_classes():
    class City:
        def __str__(self):
            return "Oslo"

    fabric = CustomFabric(nx.cycle_graph([City(), "Bergen", "Bodø"]))
    fabric.position(0)
    script = (
        "import pickle, sys; f = pickle.load(sys.stdin.buffer);"
        "print(f.cables, f.port(0, 2), f.server('Oslo'), f.ip(2), 'networkx' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(fabric))
    assert said == b"[(0, 1), (0, 2), (1, 2)] 3 0 10.0.2.1 False\n"
