"""What the controller tells the world about itself."""

from collections.abc import Iterable
from typing import Any

from controller.supervisor import Supervisor
from topologies import Fabric, Network, Ring


def describe_ring(fabric: Fabric, ring: Ring) -> dict[str, Any]:
    return {"kind": ring.kind, "order": fabric.names(ring.order), "hops": ring.hops}


def describe_rings(network: Network, rings: list[Ring]) -> dict[str, Any]:
    """The largest part's ring, with those of any other parts and the servers left alone."""
    fabric = network.fabric
    main, *others = [describe_ring(fabric, ring) for ring in rings or [Ring("path", [])]]
    isolated = fabric.names(filter(fabric.is_server, network.dead))
    return {**main, "other_parts": others, "isolated": isolated}


def status(fabric: Fabric, supervisor: Supervisor, errors: Iterable[str]) -> dict[str, Any]:
    """Times are on the machine's monotonic clock, which every process shares."""
    plan, release = supervisor.plan, supervisor.release
    return {
        "converged": supervisor.converged,
        "cut": sorted(supervisor.cut),
        "unreachable": [fabric.bridge(node) for node in supervisor.missing()],
        "ring": plan and describe_rings(plan.network, plan.rings),
        "rules": supervisor.rule_count,
        "version": release and release.version,
        "repairs": [repair._asdict() for repair in supervisor.repairs],
        "errors": list(errors),
    }
