"""The fabric that a user's graph describes."""

import re
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from cellring.topologies.model.fabric import MAX_WIRED, Fabric, Point
from cellring.topologies.model.plain_text import plain_text

if TYPE_CHECKING:
    import networkx as nx


class CustomFabric(Fabric):
    """Nodes whose `kind` or `type` is `switch` are switches, and the rest are servers.

    Servers are numbered in the graph's order and keep their `label`, or else their id.
    `notes` says what had to be changed on the way.

    It keeps only lists, strings and numbers, so another process can unpickle and use it without
    NetworkX or the classes of the user's nodes.

    Args:
        given: Any NetworkX graph.
        spec: What to call the fabric in messages.

    Raises:
        InputError: The graph is disconnected, or has fewer than 2 or more than 250,000 servers.

    >>> import networkx as nx
    >>> CustomFabric(nx.cycle_graph(["Oslo", "Bergen", "Bodø"])).server("Bergen")
    1
    """

    def __init__(self, given: "nx.Graph", spec: str = "graph") -> None:
        from cellring.topologies.custom.tidying import TidyGraph  # it loads NetworkX

        graph = TidyGraph(given, spec)
        self.spec = spec
        self.servers, self.switches = len(graph.servers), len(graph.switches)
        self.require_at_most(MAX_WIRED, "a graph file")
        self.notes = graph.notes
        self._far_ends = graph.cabling()
        self._places = graph.places()
        self._labels = graph.labels
        self._by_label = {label: server for server, label in enumerate(self._labels)}

    def attached(self, node: int) -> list[int]:
        return list(self._far_ends[node])

    def label(self, server: int) -> str:
        return self._labels[server]

    def labelled(self, label: str) -> int | None:
        return self._by_label.get(plain_text(label))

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

    def _suggestion(self, unknown_name: str) -> str:
        repeated = [label for label in self._labels if label.startswith(f"{unknown_name} (h")]
        near = repeated or get_close_matches(unknown_name, self._labels, n=1, cutoff=0.7)
        is_numbered = re.fullmatch(r"(?i)[hsw]?[0-9]+", unknown_name)
        if near and not is_numbered:
            return f"did you mean {' or '.join(map(repr, near[:4]))}?"
        return super()._suggestion(unknown_name)
