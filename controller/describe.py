"""Rings and the controller's state as plain data, for JSON and logs."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from cellring.topologies import Fabric, Network, Ring
from cellring.topologies.model.fabric import HOST_PORT, PORT_MAC_PREFIX

if TYPE_CHECKING:  # it loads NumPy
    from cellring.controller.updates.supervisor import Supervisor


def describe_ring(fabric: Fabric, ring: Ring) -> dict[str, Any]:
    return {"kind": ring.kind, "order": fabric.names(ring.order), "hops": ring.hops}


def describe_rings(network: Network, rings: list[Ring]) -> dict[str, Any]:
    """The largest part's ring, with those of any other parts and the servers left alone."""
    fabric = network.fabric
    none: dict[str, Any] = {"kind": None, "order": [], "hops": 0}
    main, *others = [describe_ring(fabric, ring) for ring in rings] or [none]
    isolated = fabric.names(filter(fabric.is_server, network.dead))
    return {**main, "other_parts": others, "isolated": isolated}


def status(fabric: Fabric, supervisor: "Supervisor", errors: Iterable[str]) -> dict[str, Any]:
    """Times are on the machine's monotonic clock, which every process shares."""
    plan, release = supervisor.plan, supervisor.release
    return {
        "converged": supervisor.converged,
        "cut": sorted(supervisor.cut),
        "unreachable": [fabric.bridge(node) for node in supervisor.missing()],
        "planned_cut": sorted(plan.network.cut) if plan else [],
        "ring": describe_rings(plan.network, plan.rings) if plan and plan.rings else None,
        "rules": supervisor.rule_count,
        "version": release and release.version,
        "repairs": [repair._asdict() for repair in supervisor.repairs],
        "errors": list(errors),
    }


def mismatch(fabric: Fabric, node: int, macs: Mapping[int, str]) -> str | None:
    """How a bridge's ports, given with their MAC addresses, differ from the spec's."""
    cabled = fabric.ports(node)
    expected = sorted([*cabled, *[HOST_PORT] * fabric.is_server(node)])
    prefix = f"{fabric.bridge(node)} does not match {fabric.spec}"
    if sorted(macs) != expected:
        return f"{prefix}: it has ports {sorted(macs)}, not {expected}"
    for port, far in cabled.items():
        if macs[port].startswith(PORT_MAC_PREFIX) and macs[port] != fabric.port_mac(far):
            return f"{prefix}: port {port} should lead to {fabric.bridge(far)}"
    return None
