"""What the reader of each format returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.model.fabric import MAX_WIRED

_SWITCH_NAME = re.compile("w[0-9]+")


@dataclass
class Reading:
    graph: nx.Graph
    notes: list[str] = field(default_factory=list)
    """What was in the file and is not in the graph."""
    if_disconnected: str = ""
    """Advice, where a part of the graph may not be meant as nodes at all."""


def mark_switches(graph: nx.Graph) -> None:
    """For formats whose nodes have no attributes: those named like `w0` are switches."""
    switches = {node: "switch" for node in graph if _SWITCH_NAME.fullmatch(node)}
    nx.set_node_attributes(graph, switches, "kind")


def require_few_enough_names(names: Iterable[str], file: FileSpec) -> None:
    """Refuse too many servers before a graph is built of them. The names may repeat."""
    servers = set()
    for name in names:
        if name not in servers and not _SWITCH_NAME.fullmatch(name):
            servers.add(name)
            if len(servers) > MAX_WIRED:
                _refuse_size(file)
                return


def require_few_enough_nodes(nodes: int, text: str, file: FileSpec) -> None:
    """The same, for formats in which each switch has that word among its attributes."""
    if nodes > MAX_WIRED and nodes - text.lower().count("switch") > MAX_WIRED:
        _refuse_size(file)


def _refuse_size(file: FileSpec) -> None:
    if "part" not in file.options:  # its largest part may be small enough
        raise file.error(f"it has more than the limit of {MAX_WIRED:,} servers")
