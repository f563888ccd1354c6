"""The fabric that a user's graph describes."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from cellring.errors import require_name
from cellring.topologies.custom.columns import CableColumns
from cellring.topologies.custom.names import NodeNames
from cellring.topologies.model.fabric import MAX_WIRED, Fabric, Point

if TYPE_CHECKING:
    import networkx as nx

MAX_LABELS_SUGGESTED = 8


class CustomFabric(Fabric):
    """Nodes whose `kind` or `type` is `switch` are switches, and the rest are servers.

    A switch that is cabled to another switch is a routing switch. Any other is a mini-switch.

    Servers are numbered in the graph's order and keep their `label`, `name` or id. A node that
    the graph calls `h1`, `s1` or `w1` has that as its name, whatever its number.
    `notes` says what had to be changed on the way.

    It keeps only lists, strings and numbers, so another process can unpickle and use it without
    NetworkX or the classes of the user's nodes.

    Args:
        given: Any NetworkX graph.
        spec: What to call the fabric in messages.
        largest_part: Whether to keep the largest part of a disconnected graph.
        columns: Which attribute of the edges is the `bandwidth`, `delay` or `weight`, as in
            `{"delay": "lag:ms"}`. Without it, only attributes that leave no doubt are used.

    Raises:
        InputError: The graph is disconnected, or has fewer than 2 or more than 250,000 servers,
            or one of the `columns` cannot be used.

    >>> import networkx as nx
    >>> CustomFabric(nx.cycle_graph(["Oslo", "Bergen", "Bodø"])).server("Bergen")
    1
    """

    ring_patience = 500_000  # a second or two; a graph with hubs can have thousands of gaps to try

    def __init__(
        self,
        given: "nx.Graph",
        spec: str = "graph",
        largest_part: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        from cellring.topologies.custom.tidying import TidyGraph  # it loads NetworkX

        graph = TidyGraph(given, spec, largest_part)
        self.spec = spec
        self.servers, self.switches = len(graph.servers), len(graph.switches)
        self.routing_switches = graph.routing_switches
        self.require_at_most(MAX_WIRED, "a graph file")
        self._far_ends = graph.cabling()
        self._places = graph.places()
        self._names = NodeNames(graph.given_names(), self.servers)
        columns = columns or {}
        cables = CableColumns(graph.edges(), columns, spec)
        self.cable_settings = cables.settings
        self.insists_on_delays = "delay" in columns
        self.notes = [*graph.notes, *self._names.notes, *cables.notes]

    def attached(self, node: int) -> list[int]:
        return list(self._far_ends[node])

    def name(self, node: int) -> str:
        return self._names.names[node]

    def bridge(self, node: int) -> str:
        return self._names.bridges[node]

    def host(self, server: int) -> str:
        return self._names.hosts[server]

    def label(self, server: int) -> str:
        return self._names.labels[server]

    def node_label(self, node: int) -> str:
        return self._names.labels[node]

    def labelled(self, label: str) -> int | None:
        return self._names.labelled(label)

    def position(self, node: int) -> Point:
        return self._positions[node]

    def coordinates(self, node: int) -> dict[str, float]:
        place = self._places[node]
        if place is None:
            return {}
        return {"Longitude": place[0], "Latitude": place[1]}

    @cached_property
    def _positions(self) -> list[Point]:
        """On the map if every node has a place there, and by distances if not."""
        on_map = [place for place in self._places if place is not None]
        if len(on_map) == len(self.nodes):
            return on_map
        from cellring.topologies.algorithms.placement import place_nodes  # it loads NumPy

        return place_nodes(self.cabling)

    def _find_node(self, name: str) -> int | None:
        require_name(name)
        return self._names.find(name)

    def _suggestion(self, unknown_name: str) -> str:
        labels = self._names.labels
        repeated = [label for label in labels if label.startswith(f"{unknown_name} (")]
        near = repeated or get_close_matches(unknown_name, labels, n=1, cutoff=0.7)
        is_numbered = re.fullmatch(r"(?i)[hsw]?[0-9]+", unknown_name)
        if repeated or (near and not is_numbered):
            return f"did you mean {' or '.join(map(repr, near[:4]))}?"
        more = "..." if len(labels) > MAX_LABELS_SUGGESTED else ""
        return f"its nodes are {', '.join(labels[:MAX_LABELS_SUGGESTED])}{more}"
