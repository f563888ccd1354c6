"""A fabric as plain data for drawing, so that a stored result can be drawn on its own."""

from collections.abc import Iterable
from typing import TypedDict

from cellring.topologies import Fabric, Network

MAX_DRAWN = 4_096


class PlacedNode(TypedDict):
    label: str | None
    """None for a switch."""
    x: float
    y: float


class Layout(TypedDict):
    nodes: dict[str, PlacedNode]
    """By name: the servers, then the switches."""
    cables: list[str]
    bars: bool
    """Whether switches are drawn as long bars, as buses are."""


def layout_of(fabric: Fabric) -> Layout:
    fabric.require_at_most(MAX_DRAWN, "a picture")
    nodes: dict[str, PlacedNode] = {}
    for node in fabric.nodes:
        x, y = fabric.position(node)
        label = fabric.label(node) if fabric.is_server(node) else None
        nodes[fabric.name(node)] = {"label": label, "x": round(x, 3), "y": round(y, 3)}
    cables = [fabric.cable_name(cable) for cable in fabric.cables]
    return {"nodes": nodes, "cables": cables, "bars": fabric.draw_switches_as_bars}


def names_along(network: Network, hops: Iterable[tuple[int, int]]) -> list[str]:
    """The servers and switches that consecutive hops pass."""
    fabric = network.fabric
    nodes: list[int] = []
    for server, onward in hops:
        # A stopped controller's ring may use a hop that is gone; it is drawn where it was.
        cabled = network if onward in network.adjacency[server] else Network(fabric)
        if not nodes:
            nodes.append(server)
        nodes += cabled.links(server, onward)[1:]
    return fabric.names(nodes)
