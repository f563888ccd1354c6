"""GraphML. NetworkX reads it, once what it would misread has been put right."""

import re
from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec, formats_read
from cellring.topologies.formats.reading import Reading, require_few_enough_nodes

_NS = "{http://graphml.graphdrawing.org/xmlns}"


def parse_graphml(text: str, file: FileSpec) -> Reading:
    """The graph, with every value as text, and with the nodes in groups brought out of them."""
    if not re.search(r"(?i)default>\s*switch", text):
        require_few_enough_nodes(text.count("<node "), text, file)
    root = ElementTree.fromstring(text.lstrip())
    if root.tag.rpartition("}")[2] != "graphml":
        raise file.error(f"this is XML, but not GraphML; {formats_read()}")
    _use_standard_namespace(root)
    graphs = root.findall(f"{_NS}graph")
    if len(graphs) != 1:
        raise file.error(f"it holds {len(graphs)} graphs, and a fabric is made from one")
    if root.find(f".//{_NS}hyperedge") is not None:
        raise file.error("it has a hyperedge: make that a node whose `kind` is `switch`")
    _check_ids(graphs[0], file)
    groups = _flatten(graphs[0])
    _declare_keys(root)
    _fill_in_defaults(root)
    graph = nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)
    notes = [f"left out {groups} group box(es), and kept the nodes in them"] if groups else []
    return Reading(graph, notes)


def _use_standard_namespace(root: Element) -> None:
    """Files that were typed often have none, and older ones have another."""
    own = root.tag.removesuffix("graphml")
    for element in root.iter():
        name = element.tag.rpartition("}")[2]
        if element.tag == own + name:
            element.tag = _NS + name


def _check_ids(graph: Element, file: FileSpec) -> None:
    ids = Counter(node.get("id") for node in graph.iter(f"{_NS}node"))
    for name, uses in ids.items():
        if not name:
            raise file.error("a node has no id")
        if uses > 1:
            raise file.error(f"{uses} nodes have the id {name!r}")
    for number, edge in enumerate(graph.iter(f"{_NS}edge"), 1):
        for end in ("source", "target"):
            name = edge.get(end)
            if not name:
                raise file.error(f"edge {number} has no {end}")
            if ids and name not in ids:
                raise file.error(f"the {end} of edge {number} is {name!r}, but no node has that id")


def _flatten(graph: Element) -> int:
    """Move every node and edge to the top, and return how many mere groups were left out."""
    nodes, edges = list(graph.iter(f"{_NS}node")), list(graph.iter(f"{_NS}edge"))
    cabled = {edge.get(end) for edge in edges for end in ("source", "target")}
    kept = [node for node in nodes if node.get("id") in cabled or not _is_group(node)]
    for element in (graph, *kept, *edges):
        element[:] = element.findall(f"{_NS}data")
    for node in kept:
        node.attrib.pop("yfiles.foldertype", None)
    for edge in edges:
        # NetworkX drops an edge whose id is repeated, and refuses a mixture of directions.
        edge.attrib = {end: edge.attrib[end] for end in ("source", "target")}
    graph.extend(kept + edges)
    return len(nodes) - len(kept)


def _is_group(node: Element) -> bool:
    return node.find(f"{_NS}graph") is not None or "yfiles.foldertype" in node.attrib


def _declare_keys(root: Element) -> None:
    """A key that is not declared, or has no name, is called by its id."""
    declared = {key.get("id") for key in root.findall(f"{_NS}key")}
    used = {data.get("key", "") for data in root.iter(f"{_NS}data")}
    root.extend([Element(f"{_NS}key", id=name) for name in sorted(used - declared)])
    for key in root.findall(f"{_NS}key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        key.set("attr.type", "string")


def _fill_in_defaults(root: Element) -> None:
    for key in root.findall(f"{_NS}key"):
        default = key.findtext(f"{_NS}default", "").strip()
        owners = [kind for kind in ("node", "edge") if key.get("for", "all") in (kind, "all")]
        if not default:
            continue
        for kind in owners:
            for element in root.findall(f"{_NS}graph/{_NS}{kind}"):
                data = Element(f"{_NS}data", key=key.get("id", ""))
                data.text = default
                element.insert(0, data)  # the element's own value comes later, and so wins
