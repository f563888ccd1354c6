"""Tidies a NetworkX graph into numbered servers and switches, and notes what that changed."""

import math
from collections.abc import Hashable, Iterator, Mapping

import networkx as nx

from cellring.errors import InputError
from cellring.topologies.custom.names import Given, tidy_name
from cellring.topologies.model.fabric import Cable, Point, cable_between

MAX_NODES_NAMED = 5


class DisconnectedError(InputError):
    """The graph is in several parts."""


class TidyGraph:
    """A simple, connected graph. A switch that is cabled to another switch holds routes."""

    def __init__(self, given: nx.Graph, spec: str, largest_part: bool) -> None:
        if not isinstance(given, nx.Graph):
            raise InputError(f'{given!r:.60} is not a fabric: give a spec, like "dcell,4,1"')
        self.notes: list[str] = []
        self._given, self._graph = given, self._simplified(given)
        if largest_part:
            self._drop_smaller_parts()
        routing, mini = self._find_switches()
        switches = routing | mini
        self.servers = _in_order([node for node in self._graph if node not in switches], "h")
        self.switches = _in_order([node for node in self._graph if node in switches], "w")
        self.switches.sort(key=mini.__contains__)
        self.routing_switches = len(routing)
        if len(self.servers) < 2:
            raise InputError(f"{spec} has fewer than two servers: it needs two, and a cable")
        self._require_connected(spec)
        self.numbers = {node: number for number, node in enumerate(self.servers + self.switches)}

    def cabling(self) -> list[list[int]]:
        """For each node by number, the numbers of the nodes that it is cabled to."""
        return [sorted(self.numbers[far] for far in self._graph[node]) for node in self.numbers]

    def edges(self) -> Iterator[tuple[Cable, Mapping[object, object]]]:
        """Each of the given edges that became part of a cable, with its attributes."""
        for a, b, attributes in self._given.edges(data=True):
            if a != b and a in self.numbers:
                yield cable_between(self.numbers[a], self.numbers[b]), attributes

    def places(self) -> list[Point | None]:
        """For each node by number, its longitude and latitude if it has both."""
        return [_place(self._graph.nodes[node]) for node in self.numbers]

    def given_names(self) -> list[Given]:
        """For each node by number, what the graph calls it."""
        return [Given(tidy_name(str(node)), self._label(node)) for node in self.numbers]

    def _simplified(self, given: nx.Graph) -> nx.Graph:
        graph = nx.Graph()
        for node, data in given.nodes.items():
            graph.add_node(node)
            graph.nodes[node].update({str(key).lower(): value for key, value in data.items()})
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

    def _drop_smaller_parts(self) -> None:
        largest: set[Hashable] = max(nx.connected_components(self._graph), key=len, default=set())
        strays = [node for node in self._graph if node not in largest]
        if strays:
            named = ", ".join(repr(self._label(node)) for node in strays[:MAX_NODES_NAMED])
            more = "..." if len(strays) > MAX_NODES_NAMED else ""
            self.notes.append(
                f"left out {len(strays)} node(s) that are not in the largest part: {named}{more}"
            )
            self._graph.remove_nodes_from(strays)

    def _find_switches(self) -> tuple[set[Hashable], set[Hashable]]:
        """The routing switches, and the mini-switches."""
        marked = {node for node, data in self._graph.nodes.items() if _is_marked_switch(data)}
        relaying = {node for node in marked if marked.intersection(self._graph[node])}
        if relaying and len(self._graph) - len(marked) < 2:
            self.notes.append(
                f"made servers of {len(relaying)} switches that are cabled to other switches, "
                "since the graph has fewer than two servers of its own"
            )
            return set(), marked - relaying
        return relaying, marked - relaying

    def _require_connected(self, spec: str) -> None:
        parts = sorted(nx.connected_components(self._graph), key=len)
        if len(parts) > 1:
            stray = next(node for node in self._graph if node in parts[0])
            main = next(node for node in self._graph if node in parts[-1])
            raise DisconnectedError(
                f"{spec} is disconnected, in {len(parts)} parts: nothing joins "
                f"{self._label(stray)!r} to {self._label(main)!r}; add a cable or remove a part"
            )

    def _label(self, node: Hashable) -> str:
        data = self._graph.nodes[node]
        for given in (data.get("label"), data.get("name"), node):
            if given is not None and (label := tidy_name(str(given))):
                return label
        return ""


def _is_marked_switch(data: Mapping[str, object]) -> bool:
    return str(data.get("kind", data.get("type"))).strip().lower() == "switch"


def _place(data: Mapping[str, object]) -> Point | None:
    try:
        place = float(str(data["longitude"])), float(str(data["latitude"]))
    except (KeyError, ValueError):
        return None
    return place if all(map(math.isfinite, place)) else None


def _in_order(nodes: list[Hashable], letter: str) -> list[Hashable]:
    """The graph's own order, unless the nodes are numbered from 0 as a family's are."""
    ours: list[Hashable] = [f"{letter}{number}" for number in range(len(nodes))]
    return ours if set(ours) == set(nodes) else nodes
