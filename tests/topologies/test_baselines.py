"""Fat-trees, leaf-spines, and routing switches in graph files."""

import networkx as nx
import pytest

from cellring import InputError, fabric, graph, info
from cellring.topologies.formats.export import write_graph
from cellring.topologies.model.soundness import require_sound


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        ("fattree,2", (2, 5, 6)),
        ("fattree,4", (16, 20, 48)),
        ("fattree,10", (250, 125, 750)),
        ("leafspine,4,2,3", (12, 6, 20)),
        ("leafspine,2,1,1", (2, 3, 4)),
    ],
)
def test_counts_and_distances(spec, counts):
    facts, cabling = info(spec), graph(spec)
    require_sound(fabric(spec))
    assert (facts["servers"], facts["switches"], facts["cables"]) == counts
    assert cabling.number_of_edges() == facts["cables"]
    # All servers are alike, so the distances from one are those from any.
    distance = nx.shortest_path_length(cabling, "h0")
    hops = [distance[f"h{server}"] for server in range(1, facts["servers"])]
    assert facts["diameter"] == max(hops)
    assert facts["mean_distance"] == pytest.approx(sum(hops) / len(hops))


def test_a_fat_tree_has_k_port_switches_and_a_path_through_each_core():
    cabling = graph("fattree,6")
    assert {degree for name, degree in cabling.degree if name.startswith("w")} == {6}
    assert len({path[3] for path in nx.all_shortest_paths(cabling, "h0", "h53")}) == 9


@pytest.mark.parametrize("spec", ["fattree,3", "fattree,98", "leafspine,1,2,2", "leafspine,2,0,2"])
def test_sizes_out_of_range(spec):
    with pytest.raises(InputError, match="must be"):
        fabric(spec)


def test_a_fat_tree_in_a_file_has_the_same_servers(tmp_path):
    nx.write_edgelist(graph("fattree,4"), tmp_path / "tree.edges", data=False)
    write_graph(fabric("fattree,4"), tmp_path / "tree.graphml")
    from_edges = fabric(tmp_path / "tree.edges")
    assert (from_edges.servers, from_edges.routing_switches, from_edges.notes) == (16, 20, [])
    assert fabric(tmp_path / "tree.graphml").spec == "fattree,4"


def test_only_switches_that_are_cabled_to_switches_hold_routes(tmp_path):
    (tmp_path / "mixed.edges").write_text("h0 w0\nh1 w0\nh1 w1\nw1 w2\nw2 h2\n")
    mixed = fabric(tmp_path / "mixed.edges")
    assert [name for name in ("w0", "w1", "w2") if mixed.holds_routes(mixed.node(name))] == [
        "w1",
        "w2",
    ]
