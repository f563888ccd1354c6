"""Checks a `Fabric` that a user wrote, so that a slip is named before it can become a bad rule."""

from collections.abc import Iterator

from cellring.errors import InputError
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.network import Network

MAX_CHECKED = 10_000  # nodes: more than rules are ever made for


def require_sound(fabric: Fabric) -> None:
    """Raise `InputError` unless the cabling and any ring are as the rest of cellring assumes."""
    if fabric.servers < 2:
        raise InputError(f"{fabric.spec} has fewer than two servers: it needs two, and a cable")
    if len(fabric.nodes) <= MAX_CHECKED:
        for flaw in _flaws(fabric):
            raise InputError(f"{fabric.spec}: {flaw}")


def _flaws(fabric: Fabric) -> Iterator[str]:
    """Each check relies on those before it having passed."""
    for node, far_ends in enumerate(fabric.cabling):
        if node in far_ends or len(set(far_ends)) < len(far_ends):
            yield f"attached({node}) must list other nodes, once each, not {list(far_ends)!r:.60}"
        for far in far_ends:
            if far not in fabric.nodes:
                yield f"attached({node}) lists {far!r}, but the last node is {fabric.nodes[-1]}"
            if node not in fabric.cabling[far]:
                yield f"attached({node}) lists {far}, but attached({far}) does not list {node}"
            if not fabric.holds_routes(node) and not fabric.holds_routes(far):
                cable = fabric.cable_name((node, far))
                yield f"{cable} joins two switches that hold no routes: set `routing_switches`"
    if len(Network(fabric).router_parts[0]) < fabric.routers:
        yield "it is disconnected"
    if ring := fabric.ring():
        if set(ring.order) != set(range(fabric.routers)):
            yield "its ring must pass every server and routing switch, and nothing else"
        for router, onward in ring.steps():
            if onward not in fabric.adjacency[router]:
                yield f"its ring steps from {router} to {onward}, which are not neighbours"
