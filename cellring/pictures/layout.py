"""A fabric as plain data for drawing, so that a stored result can be drawn on its own."""

from collections.abc import Iterable
from typing import TypedDict

from cellring.controller.planning.ring_description import RingsDescription
from cellring.topologies import Fabric, Network, Ring

MAX_DRAWN = 4_096


class NodeDetails(TypedDict, total=False):
    """Results that earlier versions wrote have none of these."""

    switch_label: str
    """What a user's graph calls a switch, if that is not its name."""
    bridge: str
    ip: str
    mac: str
    ports: dict[str, int]
    """By the name of the node at the far end."""


class PlacedNode(NodeDetails):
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
    nodes = {fabric.name(node): _placed(fabric, node) for node in fabric.nodes}
    cables = [fabric.cable_name(cable) for cable in fabric.cables]
    return {"nodes": nodes, "cables": cables, "bars": fabric.draw_switches_as_bars}


def _placed(fabric: Fabric, node: int) -> PlacedNode:
    x, y = fabric.position(node)
    placed = PlacedNode(label=None, x=round(x, 3), y=round(y, 3))
    placed["bridge"] = fabric.bridge(node)
    placed["ports"] = {fabric.name(far): port for port, far in fabric.ports(node).items()}
    if fabric.is_server(node):
        placed["label"] = fabric.label(node)
        placed["ip"], placed["mac"] = fabric.ip(node), fabric.mac(node)
    elif fabric.node_label(node) != fabric.name(node):
        placed["switch_label"] = fabric.node_label(node)
    return placed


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


def rings_along(network: Network, described: RingsDescription | None) -> list[list[str]]:
    """The servers and switches that each of a lab's rings passes."""
    if described is None:
        return []
    parts = [described, *described["other_parts"], *described.get("other_rings", [])]
    rings = [
        Ring(part["kind"], [network.fabric.node(name) for name in part["order"]])
        for part in parts
        if part["kind"]
    ]
    return [names_along(network, ring.steps()) for ring in rings]
