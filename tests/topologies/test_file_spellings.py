"""Random graphs, written in every format and spelling, read back as the same fabric."""

import csv
import io
import json
import random
import re
from functools import partial

import networkx as nx
import pytest

from cellring.errors import InputError
from cellring.topologies import parse_spec
from tests.topologies.graph_files import labelled_cables

WORDS = ["a", "b", "c", "d", "e", "u", "v", "Oslo", "Bodø", "core-1", "10.0.0.1", "node1", "node2"]
NAMES = [
    [str(number) for number in range(12)],
    [f"{letter}{number}" for letter in "hs" for number in (1, 2, 3, 5, 8, 13)],
    WORDS,
    [*WORDS, "New York", "Portland, OR", 'the "hub"', "a;b", "Rack #1", "R&D # 2", "東京"],
]
HEADERS = [["source", "target"], ["From Node", "To Node"], ["Site A", "Site B"], ["src", "dst"]]
FURTHER_CELLS = [[], ["7"], ["0,5"], ["10", "5ms"]]


def random_graph(rng):
    names = rng.sample(rng.choice(NAMES), rng.randint(3, 9))
    graph = nx.Graph((name, rng.choice(names[:at])) for at, name in enumerate(names) if at)
    graph.add_edges_from(rng.sample(names, 2) for _ in range(rng.randint(0, 6)))
    return graph


def table(rows, separator, rng):
    """With comments and blank lines here and there."""
    lines = []
    for row in rows:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        if any(re.search("[#;]|, ", cell) for cell in row):
            quoting = csv.QUOTE_ALL
        line = io.StringIO()
        csv.writer(line, delimiter=separator, quoting=quoting, lineterminator="").writerow(row)
        lines.append(line.getvalue() + rng.choice(["", "", " # a, b", "\n", "\n# so; on"]))
    return "\n".join(lines)


def edge_list(graph, rng, separator):
    further = rng.choice(FURTHER_CELLS)
    rows = [[*edge, *further] for edge in graph.edges]
    top = ""
    if rng.random() < 0.5:
        rows.insert(0, rng.choice(HEADERS) + [f"x{at}" for at in range(len(further))])
        top = rng.choice(["", "Our network\n", f"sep={separator}\n"])
    return "f.txt", top + table(rows, separator, rng)


def adjacency_list(graph, rng, separator):
    rows = [[node, *graph[node]] for node in graph]
    return "f.txt,format=adjacency", table(rows, separator, rng)


def matrix(graph, rng, separator):
    rows = [[str(int(graph.has_edge(a, b))) for b in graph] for a in graph]
    if rng.random() < 0.5:
        named = [[node, *row] for node, row in zip(graph, rows, strict=True)]
        return "f.txt,format=matrix", table([["", *graph], *named], separator, rng)
    return "f.txt,format=matrix", table([list(graph), *rows], separator, rng)


def graphml(graph, rng):
    if rng.random() < 0.5:
        graph = nx.convert_node_labels_to_integers(
            graph, label_attribute=rng.choice(["label", "name"])
        )
    return "f.graphml", "\n".join(nx.generate_graphml(graph))


def gml(graph, rng):
    return "f.gml", "\n".join(nx.generate_gml(rng.choice([graph, graph.to_directed()])))


def dot(graph, rng):
    kind, arrow = rng.choice([("graph", "--"), ("strict graph G", "--"), ("digraph", "->")])
    quoted = partial(json.dumps, ensure_ascii=False)
    ending = rng.choice([";", "", " [color=red];", " // so on"])
    edges = "".join(f"{quoted(a)} {arrow} {quoted(b)}{ending}\n" for a, b in graph.edges)
    return "f.dot", f"{kind} {{\n{edges}}}"


def node_link(graph, rng):
    return "f.json", json.dumps(nx.node_link_data(graph, edges=rng.choice(["edges", "links"])))


def mininet_net(graph, rng):
    def interface(node, far):
        return f"{node}-eth{list(graph[node]).index(far)}"

    lines = [rng.choice(["", "mininet> net"]), "c0"]
    for node in graph:
        links = (f"{interface(node, far)}:{interface(far, node)}" for far in graph[node])
        lines.append(" ".join([node, *links]))
    return "net.txt", "\n".join(lines)


WRITERS = {
    **{
        f"{writer.__name__} {separator!r}": partial(writer, separator=separator)
        for writer in (edge_list, adjacency_list, matrix)
        for separator in " \t,;"
    },
    **{writer.__name__: writer for writer in (graphml, gml, dot, node_link, mininet_net)},
}


def settled(spec):
    """An edge list may by chance look like something else; the refusal then says what to add."""
    try:
        return parse_spec(spec)
    except InputError as refusal:
        remedy = re.search(r"may be .* or \S+,(format=edges|skip=0)$", str(refusal))
        assert remedy, refusal
        return settled(f"{spec},{remedy[1]}")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_random_graph_reads_back(tmp_path, writer):
    for seed in range(40):
        rng = random.Random(seed)
        graph = random_graph(rng)
        if writer == "mininet_net" and any(" " in node for node in graph):
            continue
        name, text = WRITERS[writer](graph, rng)
        encoding, line_end = rng.choice(["utf-8", "utf-8-sig"]), rng.choice(["\n", "\r\n"])
        (tmp_path / name.partition(",")[0]).write_text(text, encoding, newline=line_end)

        fabric = settled(str(tmp_path / name))
        assert labelled_cables(fabric) == set(map(frozenset, graph.edges)), text
        assert all(fabric.label(fabric.server(node)) == node for node in graph), text
