"""Tells whether a bridge is cabled as its spec says."""

from cellring.rules.wire import Port
from cellring.topologies import Fabric
from cellring.topologies.model.fabric import HOST_PORT, PORT_MAC_PREFIX


def mismatch(fabric: Fabric, node: int, ports: list[Port]) -> str | None:
    """How a bridge's ports differ from the spec's, if they do."""
    macs = {port.number: port.mac for port in ports}
    cabled = fabric.ports(node)
    expected = [HOST_PORT, *cabled] if fabric.is_server(node) else list(cabled)
    prefix = f"{fabric.bridge(node)} does not match {fabric.spec}"
    if sorted(macs) != expected:
        return f"{prefix}: it has ports {sorted(macs)}, not {expected}"
    for port, far in cabled.items():
        if macs[port].startswith(PORT_MAC_PREFIX) and macs[port] != fabric.port_mac(far):
            return f"{prefix}: port {port} should lead to {fabric.bridge(far)}"
    return None
