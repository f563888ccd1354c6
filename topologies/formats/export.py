"""A fabric as a NetworkX graph."""

import networkx as nx

from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.plain_text import plain_text


def to_networkx(fabric: Fabric) -> nx.Graph:
    """The cabling: nodes are named `h3` or `w0`, with `kind`, `label`, `dpid` and addresses."""
    cables = fabric.cables  # first, since it refuses a fabric that is too large
    graph = nx.Graph(name=plain_text(fabric.spec))
    for node in fabric.nodes:
        name = fabric.name(node)
        graph.add_node(name, kind="switch", label=name, dpid=fabric.dpid(node))
        attributes = graph.nodes[name]
        attributes.update(fabric.coordinates(node))
        if fabric.is_server(node):
            attributes.update(kind="server", label=plain_text(fabric.label(node)))
            attributes.update(ip=fabric.ip(node), mac=fabric.mac(node))
    for a, b in cables:
        interfaces = f"{fabric.interface(a, b)} {fabric.interface(b, a)}"
        graph.add_edge(fabric.name(a), fabric.name(b), interfaces=interfaces)
    return graph


def is_export_of(graph: nx.Graph, fabric: Fabric) -> bool:
    """Whether the graph has just the nodes and cables that `to_networkx` gives this fabric."""
    if len(graph) != len(fabric.nodes) or graph.number_of_edges() != fabric.cable_count:
        return False
    ours = to_networkx(fabric)
    same_nodes = dict(ours.nodes(data="kind")) == dict(graph.nodes(data="kind"))
    return same_nodes and all(graph.has_edge(*edge) for edge in ours.edges)
