"""Valiant's routing: go to a random server first, and from there to the target.

cellring drill torus.py:torus,4,4 --routing valiant.py:valiant
"""

import random

import networkx as nx


def valiant(graph: nx.Graph, source: str, target: str) -> list[str]:
    """cellring seeds `random` for each pair, so the same faults always give the same routes."""
    reachable = nx.node_connected_component(graph, source)
    servers = sorted(node for node in reachable if graph.nodes[node]["kind"] == "server")
    by_way_of = random.choice(servers)
    outward = nx.shortest_path(graph, source, by_way_of)
    onward = nx.shortest_path(graph, by_way_of, target)
    return [*outward, *onward[1:]]
