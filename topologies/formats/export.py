"""A fabric as a NetworkX graph, or as a graph file."""

from pathlib import Path

import networkx as nx

from cellring.errors import InputError
from cellring.topologies.formats.dot import dot_text
from cellring.topologies.formats.node_link import node_link_text
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.plain_text import plain_text


def to_networkx(fabric: Fabric) -> nx.Graph:
    """The cabling: nodes are named `h3` or `w0`, with `kind`, `label`, `dpid` and addresses."""
    cables = fabric.cables  # first, since it refuses a fabric that is too large
    graph = nx.Graph(name=plain_text(fabric.spec))
    for node in fabric.nodes:
        name = fabric.name(node)
        label = plain_text(fabric.node_label(node))
        graph.add_node(name, kind="switch", label=label, dpid=fabric.dpid(node))
        attributes = graph.nodes[name]
        attributes.update(fabric.coordinates(node))
        if fabric.is_server(node):
            attributes.update(kind="server", ip=fabric.ip(node), mac=fabric.mac(node))
    for a, b in cables:
        interfaces = f"{fabric.interface(a, b)} {fabric.interface(b, a)}"
        settings = fabric.settings_of((a, b)).described()
        graph.add_edge(fabric.name(a), fabric.name(b), interfaces=interfaces, **settings)
    return graph


def write_graph(fabric: Fabric, path: Path) -> None:
    """Write the graph that `to_networkx` gives.

    Args:
        fabric: What to write.
        path: A `.graphml`, `.dot`, `.gv` or `.json` file.

    Raises:
        InputError: The path has another suffix, or the fabric is too large.

    >>> import cellring, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_graph(cellring.fabric("hypercube,2"), Path(folder, "square.dot"))
    ...     cellring.fabric(Path(folder, "square.dot")).spec
    'hypercube,2'
    """
    suffix = path.suffix.lower()
    if suffix == ".graphml":
        nx.write_graphml(to_networkx(fabric), path, named_key_ids=True)
    elif suffix in (".dot", ".gv"):
        path.write_text(dot_text(to_networkx(fabric)), "utf-8")
    elif suffix == ".json":
        path.write_text(node_link_text(to_networkx(fabric)), "utf-8")
    else:
        names = f"{path.stem}.graphml, {path.stem}.dot or {path.stem}.json"
        raise InputError(f"export writes GraphML, DOT and JSON: name the file {names}")


def is_export_of(graph: nx.Graph, fabric: Fabric) -> bool:
    """Whether the graph has just the nodes, labels and cables that `to_networkx` gives."""
    if len(graph) != len(fabric.nodes) or graph.number_of_edges() != fabric.cable_count:
        return False
    ours = to_networkx(fabric)
    for attribute in ("kind", "label"):
        if dict(ours.nodes(data=attribute)) != dict(graph.nodes(data=attribute)):
            return False
    return all(graph.has_edge(*edge) for edge in ours.edges)
