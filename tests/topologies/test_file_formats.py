"""Each way of writing a graph is read as its writer meant, or is refused by cause."""

import json
import re

import networkx as nx
import pytest

from cellring import graph
from cellring.errors import InputError
from cellring.topologies import parse_spec
from cellring.topologies.custom import CustomFabric
from cellring.topologies.formats.export import write_graph
from tests.helpers import cellring
from tests.topologies.graph_files import cables, labelled_cables, read, spec_of

TRIANGLE = "a|b, b|c, c|a"
RING_MATRIX = "0 1 0 1 / 1 0 1 0 / 0 1 0 1 / 1 0 1 0"
COUNTED = "4 5 / 0 1 / 1 2 / 2 3 / 3 0 / 0 2"
NET = """mininet> net
h1 h1-eth0:s1-eth1
h2 h2-eth0:s2-eth1
s1 lo:  s1-eth1:h1-eth0 s1-eth2:s2-eth2
s2 lo:  s2-eth1:h2-eth0 s2-eth2:s1-eth2
c0
"""


def graphml(body, keys=""):
    start = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    return f'{start}{keys}<graph edgedefault="undirected">{body}</graph></graphml>'


A_TO_B = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'


@pytest.mark.parametrize(
    "header",
    [
        "u,v",
        "Site A,Site B",
        "switch1,switch2",
        "From Node,To Node",
        "src_id,dst_id",
        "A end,Z end",
        "Backbone cables / source,target",
        "Cables from Oslo to Rome / Draft 2,, / ,, / source,target",
    ],
)
def test_headers_and_titles_are_not_cables(tmp_path, header):
    fabric = read(tmp_path, "f.csv", f"{header} / a,b / b,c / c,a")
    assert labelled_cables(fabric) == cables(TRIANGLE)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("f.txt,format=matrix", RING_MATRIX, "0|1, 1|2, 2|3, 3|0"),
        ("f.csv,format=matrix", ",a,b,c / a,0,1,1 / b,1,0,1 / c,1,1,0", TRIANGLE),
        ("f.csv,format=matrix", "a,b,c / ,1,1 / ,,1 / 0,0,0", TRIANGLE),
        ("f.txt,format=matrix", "a 0 1 1 / b 1 0 1 / c 1 1 0", TRIANGLE),
        ("f.txt,format=matrix", "  1 2 3 / 1 0 1 0 / 2 1 0 1 / 3 0 1 0", "1|2, 2|3"),
        ("f.txt,format=adjacency", "a b c d / b c d / c d", "a|b, a|c, a|d, b|c, b|d, c|d"),
        ("f.txt,format=adjacency", "a: b, c / b: c / c:", TRIANGLE),
        ("f.adjlist", "# NetworkX / a b c / b c / c", TRIANGLE),
        ("f.txt,format=edges", "a b fibre / b c radio / c a fibre", TRIANGLE),
        ("f.txt,skip=1", COUNTED, "0|1, 1|2, 2|3, 3|0, 0|2"),
        ("f.txt,skip=0", "4 3 / 1 2 / 2 3 / 4 1", "1|2, 2|3, 3|4, 4|1"),
        ("f.txt", "1 2 0,5 / 2 3 0,5 / 3 1 0,5", "1|2, 2|3, 3|1"),
        ("f.txt", "Oslo,+Norway Bergen,+Norway 2", "Oslo,+Norway|Bergen,+Norway"),
        ("f.txt,separator=space", "0,0 0,1 / 0,1 1,1", "0,0|0,1, 0,1|1,1"),
        ("f.csv", "Rack 1,Rack 2 / Rack 2,Rack 3", "Rack 1|Rack 2, Rack 2|Rack 3"),
        ("f.csv", "Rack #1,Rack #2", "Rack #1|Rack #2"),
        ("f.tsv", "A\tB # main / B\tC", "A|B, B|C"),
        ("f.csv", 'a,b # the "main / b,c,# two, three / c,a', TRIANGLE),
        ("f.csv", "#,colour,from,to / 1,#ff0000,a,b / 2,#N/A,b,c / 3,,c,a", TRIANGLE),
        ("f.txt", NET.replace("net\n", ""), "h1|s1, s1|s2, s2|h2"),
        ("f.txt", "a b #1 of 3 / b c / c a", TRIANGLE),
        ("f.csv", "sep=; / a;b / b;c / c;a", TRIANGLE),
        ("f.csv", "sep=| / from|to / a|b / b|c / c|a", TRIANGLE),
        ("f.csv", 'from,to,note / a,b,"one /  / # two, three" / b,c, / c,a,x', TRIANGLE),
        ("f.csv", '"New / York",b / b,"New York"', "New York|b"),
        ("f.txt", "a b 10 5ms / b c 1Gbit 5 ms / c a", TRIANGLE),
        ("f.txt", "source target medium / a b fibre / b c radio / c a fibre", TRIANGLE),
        ("f.txt", "1 -> 2 / 2 - 3 / 3 -- 1;", "1|2, 2|3, 3|1"),
        ("f.csv,source=Von,target=Nach", "km,Nach,Von / 1,a,b / 2,b,c / 3,c,a", TRIANGLE),
        ("f.txt", "u v / v w / w u", "u|v, v|w, w|u"),
        ("f.txt", "node1 node2 / node2 node3", "node1|node2, node2|node3"),
        ("f.txt", "a b / b u / u v", "a|b, b|u, u|v"),
        ("f.csv", "u,v,weight / u,w,1 / w,v,2", "u|w, w|v"),
        ("f.txt", "Z\u00fcrich a / Zu\u0308rich b", "Zürich|a, Zürich|b"),
        ("f.txt,part=largest", "x y / a b / b c / c a", TRIANGLE),
        ("f.txt", NET, "h1|s1, s1|s2, s2|h2"),
        ("f.dot", 'graph { a:p1 -- "b":p2:n -- c; subgraph s { c -- a } }', TRIANGLE),
        ("f.gv", r'digraph { node [label="\N"]; a -> {b c}; b -> c } // end', TRIANGLE),
        ("f.dot", r'graph { x [label="New\nYork"]; x -- "a \"b\"" }', 'New York|a "b"'),
        ("f.json", '{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": 0, "target": 1}]}', "a|b"),  # noqa: E501
        ("f.gml", 'graph [ node [ id 0 label "a /  / b" ] node [ id 1 ] edge [ source 0 target 1 ] ]', "a b|1"),  # noqa: E501
    ],
)  # fmt: skip
def test_a_file_is_read_as_it_was_meant(tmp_path, name, text, expected):
    assert labelled_cables(read(tmp_path, name, text)) == cables(expected)


@pytest.mark.parametrize(
    ("name", "text", "causes"),
    [
        ("f.txt", RING_MATRIX, ["f.txt,format=matrix", "f.txt,format=edges"]),
        ("f.csv", ",a,b,c / a,0,1,1 / b,1,0,1 / c,1,1,0", ["format=matrix"]),
        ("f.txt", "0 2.5 3 / 2.5 0 4 / 3 4 0", ["format=matrix"]),
        ("f.txt", "a b c d / b c d / c d", ["f.txt,format=adjacency", "f.txt,format=edges"]),
        ("f.csv", "a,b,c,d / b,c,d / c,d", ["format=adjacency"]),
        ("f.txt", "0 1 2 3 / 1 2 4 / 2 3", ["format=adjacency"]),
        ("f.txt", "a: b / b: c / c: a", ["format=adjacency"]),
        ("f.txt", COUNTED, ["f.txt:1", "counts", "skip=1", "skip=0"]),
        ("f.txt", "0,0 0,1 / 0,1 1,1", ["separator=comma", "separator=space"]),
        ("f.txt", "(0, 0) (0, 1) {} / (0, 1) (1, 1) {}", ["f.txt:1", "quote"]),
        ("f.csv", "Von,Nach / a,b / b,c", ["header or a title", "skip=1"]),
        ("f.csv", "My network / a,b / b,c", ["title", "skip=1"]),
        ("f.csv", 'a,b / "b,c / c,a', ["f.csv:2", "quote"]),
        ("f.csv", "a,b / b c / c,a", ["the same way on every line"]),
        ("f.csv", "a, b / b c / c a", ["f.csv:1", "the same way on every line"]),
        ("f.txt", "a b / b c / x y", ["disconnected", "f.txt,part=largest"]),
        ("f.txt,format=matrix", "0 1 1 / 1 0 / 1 1 0", ["f.txt:2", "needs 3 entries"]),
        ("f.txt,format=matrix", "0 1 1 / 1 0 x / 1 1 0", ["f.txt:2", "'x' is not an entry"]),
        ("f.txt,format=pajek", "a b", ["choose from edges"]),
        ("f.txt,prat=largest", "a b", ["did you mean part"]),
        ("f.txt,skip=x", "a b", ["number of lines"]),
        ("f.gml,skip=1", "graph [ ]", ["does not apply to GML"]),
        ("f.net", "*Vertices 2 / 1 a / 2 b / *Edges / 1 2", ["Pajek", "GraphML", "DOT"]),
        ("f.gexf", "<gexf/>", ["GraphML", "DOT"]),
        ("f.txt", "graph { / a -- b / }", ["begins like DOT", "format=dot"]),
        ("f.json", '{"a": ["b"]}', ["`nodes`", "GraphML"]),
        ("f.json", '{"nodes": ["a"], "edges": []}', ["list of objects"]),
        ("f.json", '{"nodes": [{"id": 1}], "edges": [{"source": 1}]}', ["edge 1 has no target"]),
        ("f.json", '{"nodes": [{"id": 1}], "edges": [{"source": 1, "target": 2}]}', ["no node"]),
        ("f.dot", "graph { / a -- New-York }", ["f.dot:2", "quote"]),
        ("f.dot", "graph { a -- b [delay=5ms] }", ["quote values"]),
        ("f.dot", "graph { a -- b } graph { c -- d }", ["2 graphs"]),
        ("f.gml", 'graph [ node [ id 0 label "a ] ]', ["closing quote"]),
        ("f.gml", "graph [ node 5 ]", ["not valid gml"]),
        ("f.graphml", graphml(f'{A_TO_B}<edge source="a"/>'), ["edge 2 has no target"]),
        ("f.graphml", graphml(f'{A_TO_B}<edge source="a" target="B"/>'), ["'B'", "no node"]),
        ("f.graphml", graphml(f'{A_TO_B}<node id="a"/>'), ["2 nodes have the id 'a'"]),
        ("f.txt", NET.replace("h2 h2-eth0:s2-eth1", ""), ["h2-eth0", "cut short"]),
    ],
)
def test_a_refusal_names_the_cause_and_the_remedy(tmp_path, name, text, causes):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, name, text)
    for cause in causes:
        assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "text", "note"),
    [
        ("f.txt", "Paris Lyon / Lyon paris", "'Paris' and 'paris' are two nodes"),
        ("f.txt", "a b / b a\u200b", "are two nodes"),
        ("f.txt,part=largest", "a b / b c / x y", "left out 2 node(s)"),
        ("f.csv", "Title / from,to / a,b", "1 line(s) of title"),
        ("f.csv", "switch1,switch2 / a,b", "line 1 as the header"),
        ("f.txt", NET, "c0"),
    ],
)
def test_nothing_is_dropped_without_a_note(tmp_path, name, text, note):
    assert note in cellring("info", spec_of(tmp_path, name, text)).stderr


def test_a_graphml_default_applies_unless_the_node_has_its_own_value(tmp_path):
    key = '<key id="k" for="node" attr.name="kind"><default>switch</default></key>'
    servers = "".join(f'<node id="{name}"><data key="k">server</data></node>' for name in "ab")
    body = f'<node id="x"/>{servers}<edge source="a" target="x"/><edge source="b" target="x"/>'
    fabric = read(tmp_path, "f.graphml", graphml(body, key))
    assert (fabric.servers, fabric.switches, fabric.node_label(2)) == (2, 1, "x")


@pytest.mark.parametrize("key", ["label", "name"])
@pytest.mark.parametrize("is_declared", [True, False])
def test_graphml_labels(tmp_path, key, is_declared):
    keys = f'<key id="{key}" for="node" attr.name="{key}"/>' if is_declared else ""
    body = A_TO_B.replace('<node id="a"/>', f'<node id="a"><data key="{key}">Oslo</data></node>')
    fabric = read(tmp_path, "f.graphml", graphml(body, keys))
    assert (fabric.label(0), fabric.server("a")) == ("Oslo", 0)


@pytest.mark.parametrize("mark", ['yfiles.foldertype="group"', 'yfiles.foldertype="folder"', ""])
def test_a_group_box_is_not_a_node(tmp_path, mark):
    group = f'<node id="box" {mark}><graph>{A_TO_B}</graph></node>'
    fabric = read(
        tmp_path, "f.graphml", graphml(f'{group}<node id="c"/><edge source="b" target="c"/>')
    )
    assert labelled_cables(fabric) == cables("a|b, b|c")
    assert "group box" in fabric.notes[0]


def test_dot_defaults_apply_to_the_nodes_that_follow_within_their_braces(tmp_path):
    fabric = read(tmp_path, "f.dot", "graph { a; { node [kind=switch]; x -- a } x -- b }")
    assert [fabric.node_label(node) for node in fabric.nodes] == ["a", "b", "x"]
    assert fabric.switches == 1


def test_mininets_switch_is_a_switch_when_it_joins_only_hosts(tmp_path):
    text = "h1 h1-eth0:s1-eth1 / h2 h2-eth0:s1-eth2 / s1 lo:  s1-eth1:h1-eth0 s1-eth2:h2-eth0"
    fabric = read(tmp_path, "net.txt", text)
    assert (fabric.servers, fabric.names(fabric.nodes)) == (2, ["h1", "h2", "s1"])


def test_a_file_whose_name_looks_like_options_is_still_found(tmp_path):
    (tmp_path / "run,n=4").write_text("a b\nb c\nx y\n")
    assert parse_spec(f"{tmp_path}/run,n=4,part=largest").servers == 3


@pytest.mark.parametrize("suffix", [".graphml", ".dot", ".json"])
def test_an_export_reads_back(tmp_path, suffix):
    file = tmp_path / f"f{suffix}"
    cellring("export", "dcell,2,1", "-o", file)
    assert parse_spec(str(file)).spec == "dcell,2,1"

    own = CustomFabric(nx.path_graph(['a "b" \\', "<i>&amp;", "s1", "h1", "node", "x\\N]; y -- z"]))
    write_graph(own, file)
    copy = parse_spec(str(file))
    assert nx.utils.nodes_equal(graph(copy).nodes(data=True), graph(own).nodes(data=True))
    assert copy.cables == own.cables


def test_networkx_reads_the_exported_json(tmp_path):
    cellring("export", "bcube,2,1", "-o", tmp_path / "f.json")
    exported = nx.node_link_graph(json.loads((tmp_path / "f.json").read_text()), edges="edges")
    assert nx.utils.graphs_equal(exported, graph("bcube,2,1"))


def test_an_export_with_an_edited_label_answers_to_it(tmp_path):
    cellring("export", "hypercube,2", "-o", tmp_path / "f.dot")
    edited = re.sub('label="11"', 'label="Oslo"', (tmp_path / "f.dot").read_text())
    assert read(tmp_path, "f.dot", edited).server("Oslo") == 3


def test_export_spares_the_file_being_read(tmp_path):
    spec = spec_of(tmp_path, "f.dot,part=largest", "graph { a -- b; c }")
    assert "being read" in cellring("export", spec, "-o", tmp_path / "f.dot", status=2).stderr
