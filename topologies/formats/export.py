"""A fabric as a NetworkX graph."""

import networkx as nx

from cellring.topologies.model.fabric import Fabric


def to_networkx(fabric: Fabric) -> nx.Graph:
    """The cabling: nodes are named `h3` or `w0`, with `kind`, `label`, `dpid` and addresses."""
    cables = fabric.cables
    graph = nx.Graph(name=fabric.spec)
    for node in fabric.nodes:
        name = fabric.name(node)
        graph.add_node(
            name, kind="switch", label=name, dpid=fabric.dpid(node), **fabric.coordinates(node)
        )
        if fabric.is_server(node):
            graph.add_node(
                name,
                kind="server",
                label=fabric.label(node),
                ip=fabric.ip(node),
                mac=fabric.mac(node),
            )
    for a, b in cables:
        interfaces = f"{fabric.interface(a, b)} {fabric.interface(b, a)}"
        graph.add_edge(fabric.name(a), fabric.name(b), interfaces=interfaces)
    return graph
