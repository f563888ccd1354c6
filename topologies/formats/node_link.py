"""The node-link JSON of NetworkX and D3."""

import json
from typing import Any

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec, formats_read
from cellring.topologies.formats.reading import Reading, require_few_enough_nodes


def parse_node_link(text: str, file: FileSpec) -> Reading:
    """The graph. Its cables are under `edges`, or under `links` as before NetworkX 3.6."""
    document = json.loads(text)
    keys = document if isinstance(document, dict) else {}
    lists = [name for name in ("edges", "links") if name in keys]
    if "nodes" not in keys or len(lists) != 1:
        raise file.error(
            f"node-link JSON is an object with `nodes` and either `edges` or `links`; "
            f"{formats_read()}"
        )
    nodes, edges = _objects(document, "nodes", file), _objects(document, lists[0], file)
    require_few_enough_nodes(len(nodes), text, file)
    # Without ids, as in D3's own examples, edges give the places of their nodes in the list.
    ids = {str(node.get("id", place)): node.get("id", place) for place, node in enumerate(nodes)}
    if len(ids) < len(nodes):
        raise file.error("two of its nodes have the same id")
    for number, edge in enumerate(edges, 1):
        edge.pop("key", None)  # NetworkX drops an edge whose key is repeated
        for end in ("source", "target"):
            if edge.get(end) is None:
                raise file.error(f"edge {number} has no {end}")
            if str(edge[end]) not in ids:
                raise file.error(
                    f"the {end} of edge {number} is {edge[end]!r:.60}, but no node has that id"
                )
            edge[end] = ids[str(edge[end])]
    document["multigraph"] = True
    if not isinstance(document.get("graph"), dict):
        document["graph"] = {}
    return Reading(nx.node_link_graph(document, edges=lists[0]))


def node_link_text(graph: nx.Graph) -> str:
    return json.dumps(nx.node_link_data(graph, edges="edges"), ensure_ascii=False, indent=1) + "\n"


def _objects(document: dict[str, Any], key: str, file: FileSpec) -> list[dict[str, Any]]:
    items = document[key]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        example = '{"id": "a"}' if key == "nodes" else '{"source": "a", "target": "b"}'
        raise file.error(f"`{key}` must be a list of objects, like [{example}]")
    return items
