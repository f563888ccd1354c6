"""Tidies a NetworkX graph into numbered servers and switches, and notes what that changed."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping

import networkx as nx

from cellring.errors import InputError
from cellring.topologies.model.fabric import Point
from cellring.topologies.model.plain_text import plain_text


class TidyGraph:
    """A simple, connected graph in which no two switches are cabled together."""

    def __init__(self, given: nx.Graph, spec: str) -> None:
        if not isinstance(given, nx.Graph):
            raise InputError(f'{given!r:.60} is not a fabric: give a spec, like "dcell,4,1"')
        self.notes: list[str] = []
        self._graph = self._simplified(given)
        switches = self._find_switches()
        self.servers = _in_order([node for node in self._graph if node not in switches], "h")
        self.switches = _in_order([node for node in self._graph if node in switches], "w")
        if len(self.servers) < 2:
            raise InputError(f"{spec} has fewer than two servers: list a cable on each line")
        self._require_connected(spec)
        self._numbers = {node: number for number, node in enumerate(self.servers + self.switches)}
        self.labels = self._unique_labels()

    def cabling(self) -> list[list[int]]:
        """For each node by number, the numbers of the nodes that it is cabled to."""
        return [sorted(self._numbers[far] for far in self._graph[node]) for node in self._numbers]

    def places(self) -> list[Point | None]:
        """For each node by number, its longitude and latitude if it has both."""
        return [_place(self._graph.nodes[node]) for node in self._numbers]

    def _simplified(self, given: nx.Graph) -> nx.Graph:
        graph = nx.Graph()
        graph.add_nodes_from(given.nodes.items())
        graph.add_edges_from((a, b) for a, b in given.edges() if a != b)
        loops = nx.number_of_selfloops(given)
        merged = given.number_of_edges() - loops - graph.number_of_edges()
        if given.is_directed():
            self.notes.append("made the directed edges two-way cables")
        if loops:
            self.notes.append(f"dropped {loops} edge(s) from a node to itself")
        if merged:
            self.notes.append(f"merged {merged} repeated edge(s) into single cables")
        return graph

    def _find_switches(self) -> set[Hashable]:
        marked = {node for node, data in self._graph.nodes.items() if _is_marked_switch(data)}
        relaying = {node for node in marked if marked.intersection(self._graph[node])}
        if relaying:
            self.notes.append(
                f"made servers of {len(relaying)} switches that are cabled to other switches, "
                "since a switch holds no routes"
            )
        return marked - relaying

    def _require_connected(self, spec: str) -> None:
        parts = sorted(nx.connected_components(self._graph), key=len)
        if len(parts) > 1:
            stray = next(node for node in self._graph if node in parts[0])
            main = next(node for node in self._graph if node in parts[-1])
            raise InputError(
                f"{spec} is disconnected, in {len(parts)} parts: nothing joins "
                f"{self._label(stray)!r} to {self._label(main)!r}; add a cable or remove a part"
            )

    def _label(self, node: Hashable) -> str:
        given = self._graph.nodes[node].get("label", node)
        return plain_text(str(given)) or plain_text(str(node))

    def _unique_labels(self) -> list[str]:
        given = [self._label(node) or f"h{server}" for server, node in enumerate(self.servers)]
        uses = Counter(given)
        labels, changed = [], []
        for server, label in enumerate(given):
            if uses[label] > 1 or _names_another_node(label, server):
                label = f"{label} (h{server})"
                changed.append(label)
            labels.append(label)
        if changed:
            self.notes.append(
                f"added names to {len(changed)} ambiguous labels, as in {changed[:1]}"
            )
        return labels


def _names_another_node(label: str, server: int) -> bool:
    """Whether the label reads as `h7`, or ends as in `Springfield (h7)`, on another server."""
    if re.fullmatch(r"(?i)[hsw][0-9]+", label):
        return label != f"h{server}"
    added_name = re.search(r" \((h[0-9]+)\)$", label)
    return added_name is not None and added_name[1] != f"h{server}"


def _is_marked_switch(data: Mapping[str, object]) -> bool:
    return str(data.get("kind", data.get("type"))).strip().lower() == "switch"


def _place(data: Mapping[str, object]) -> Point | None:
    try:
        place = float(str(data["Longitude"])), float(str(data["Latitude"]))
    except (KeyError, ValueError):
        return None
    return place if all(map(math.isfinite, place)) else None


def _in_order(nodes: list[Hashable], letter: str) -> list[Hashable]:
    """The graph's own order, unless the nodes already have our names, which they then keep."""
    ours: list[Hashable] = [f"{letter}{number}" for number in range(len(nodes))]
    return ours if set(ours) == set(nodes) else nodes
