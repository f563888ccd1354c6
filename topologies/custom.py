"""Any connected graph as a fabric."""

import re
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import networkx as nx

from cellring.errors import InputError
from cellring.topologies.model.fabric import MAX_WIRED, Fabric
from cellring.topologies.model.theory import Point

MAX_BY_SPRINGS = 200  # nodes: about a second


class CustomFabric(Fabric):
    """Nodes whose `kind` or `type` is `switch` are switches, and the rest are servers.

    Servers are numbered in the graph's order and keep their `label`, or else their id.
    `notes` says what had to be changed on the way.
    """

    def __init__(self, given: nx.Graph, spec: str = "graph") -> None:
        if not isinstance(given, nx.Graph):
            raise InputError(f'{given!r:.60} is not a fabric: give a spec, like "dcell,4,1"')
        self.spec = spec
        self._graph = graph = self._simplified(given)
        switches = self._switches(graph)
        servers = [node for node in graph if node not in switches]
        self.servers, self.switches = len(servers), len(switches)
        if len(servers) < 2:
            raise InputError(f"{spec} has fewer than two servers: list a cable on each line")
        self.require_at_most(MAX_WIRED, "a graph file")
        self._require_connected(graph)
        self._ids = _numbered(servers, "h") + _numbered([n for n in graph if n in switches], "w")
        self._numbers = {node: number for number, node in enumerate(self._ids)}
        self._labels = self._unique_labels()
        self._by_label = {label: server for server, label in enumerate(self._labels)}

    def attached(self, node: int) -> list[int]:
        return sorted(self._numbers[far] for far in self._graph[self._ids[node]])

    def label(self, server: int) -> str:
        return self._labels[server]

    def labelled(self, label: str) -> int | None:
        return self._by_label.get(label)

    def position(self, node: int) -> Point:
        return self._positions[node]

    def coordinates(self, node: int) -> dict[str, float]:
        with suppress(KeyError, ValueError):
            given = self._graph.nodes[self._ids[node]]
            return {axis: float(given[axis]) for axis in ("Longitude", "Latitude")}
        return {}

    @cached_property
    def _positions(self) -> list[Point]:
        """On the map if every node has a place there, and by distances if not."""
        if all(places := [self.coordinates(node) for node in self.nodes]):
            return [(at["Longitude"], at["Latitude"]) for at in places]
        if len(self.nodes) > MAX_BY_SPRINGS:
            from cellring.topologies.algorithms.distances import flattened  # it loads NumPy

            return flattened(self.cabling)
        layout = nx.kamada_kawai_layout(self._graph, weight=None)
        return [(float(layout[node][0]), float(layout[node][1])) for node in self._ids]

    def _instead_of(self, unknown_name: str) -> str:
        repeated = [label for label in self._labels if label.startswith(f"{unknown_name} (h")]
        near = repeated or get_close_matches(unknown_name, self._labels, n=1, cutoff=0.7)
        if near and not re.fullmatch(r"(?i)[hsw]?[0-9]+", unknown_name):
            return f"did you mean {' or '.join(map(repr, near[:4]))}?"
        return super()._instead_of(unknown_name)

    def _simplified(self, given: nx.Graph) -> nx.Graph:
        graph = nx.Graph()
        graph.add_nodes_from(given.nodes.items())
        graph.add_edges_from((a, b) for a, b in given.edges() if a != b)
        loops = nx.number_of_selfloops(given)
        merged = given.number_of_edges() - loops - graph.number_of_edges()
        self._note(given.is_directed(), "made the directed edges two-way cables")
        self._note(loops, f"dropped {loops} edge(s) from a node to itself")
        self._note(merged, f"merged {merged} repeated edge(s) into single cables")
        return graph

    def _switches(self, graph: nx.Graph) -> set[Hashable]:
        marked = {node for node, data in graph.nodes.items() if _is_marked_switch(data)}
        relaying = {node for node in marked if marked.intersection(graph[node])}
        self._note(
            relaying,
            f"made servers of {len(relaying)} switches that are cabled to other switches, "
            "since a switch holds no routes",
        )
        return marked - relaying

    def _require_connected(self, graph: nx.Graph) -> None:
        parts = sorted(nx.connected_components(graph), key=len)
        if len(parts) > 1:
            stray, main = (next(n for n in graph if n in part) for part in (parts[0], parts[-1]))
            raise InputError(
                f"{self.spec} is disconnected, in {len(parts)} parts: nothing joins "
                f"{self._given_label(stray)!r} to {self._given_label(main)!r}; add a cable or "
                "remove a part"
            )

    def _given_label(self, node: Hashable) -> str:
        return " ".join(str(self._graph.nodes[node].get("label", node)).split()) or str(node)

    def _unique_labels(self) -> list[str]:
        given = [self._given_label(node) for node in self._ids[: self.servers]]
        uses = Counter(given)
        # A label that reads as another node's name would never be reached.
        labels = [
            f"{label} (h{server})"
            if uses[label] > 1
            or (re.fullmatch(r"(?i)[hsw][0-9]+", label) and label != f"h{server}")
            else label
            for server, label in enumerate(given)
        ]
        changed = [new for new, old in zip(labels, given, strict=True) if new != old]
        self._note(changed, f"added names to {len(changed)} ambiguous labels, as in {changed[:1]}")
        return labels

    def _note(self, happened: object, note: str) -> None:
        if happened:
            self.notes = [*self.notes, note]


def _is_marked_switch(data: dict[str, Any]) -> bool:
    return str(data.get("kind", data.get("type"))).strip().lower() == "switch"


def _numbered(nodes: list[Hashable], letter: str) -> list[Hashable]:
    """Nodes that already have our names keep them."""
    ours: list[Hashable] = [f"{letter}{number}" for number in range(len(nodes))]
    return ours if set(ours) == set(nodes) else nodes
