"""What the reader of each format returns."""

import re
from dataclasses import dataclass, field

import networkx as nx


@dataclass
class Reading:
    graph: nx.Graph
    notes: list[str] = field(default_factory=list)
    """What was in the file and is not in the graph."""
    if_disconnected: str = ""
    """Advice, where a part of the graph may not be meant as nodes at all."""


def mark_switches(graph: nx.Graph) -> None:
    """For formats whose nodes have no attributes: those named like `w0` are switches."""
    switches = {node: "switch" for node in graph if re.fullmatch("w[0-9]+", node)}
    nx.set_node_attributes(graph, switches, "kind")
