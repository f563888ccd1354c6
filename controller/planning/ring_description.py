"""Rings by the names of their servers, for JSON and logs."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from cellring.topologies import Fabric, Network, Ring


class RingDescription(TypedDict):
    kind: Literal["cycle", "path", "walk"] | None
    """None where there is no ring."""
    order: list[str]
    hops: int


class _WithSeveralRings(RingDescription, total=False):
    other_rings: list[RingDescription]
    """The rings after the first, where several are used together."""


class RingsDescription(_WithSeveralRings):
    """The ring of the network's largest part, and what that ring leaves out."""

    other_parts: list[RingDescription]
    isolated: list[str]
    """The servers that have no cable left."""


def describe_ring(fabric: Fabric, ring: Ring) -> RingDescription:
    return {"kind": ring.kind, "order": fabric.names(ring.order), "hops": ring.hops}


def describe_rings(
    network: Network, rings: list[Ring], other_rings: Sequence[Ring] = ()
) -> RingsDescription:
    """Describe the rings of a network's parts, which are given largest first."""
    fabric = network.fabric
    main: RingDescription = {"kind": None, "order": [], "hops": 0}
    if rings:
        main = describe_ring(fabric, rings[0])
    described: RingsDescription = {
        "kind": main["kind"],
        "order": main["order"],
        "hops": main["hops"],
        "other_parts": [describe_ring(fabric, ring) for ring in rings[1:]],
        "isolated": fabric.names(filter(fabric.is_server, network.dead)),
    }
    if other_rings:
        described["other_rings"] = [describe_ring(fabric, ring) for ring in other_rings]
    return described
