"""A fabric as a Mininet topology."""

from pathlib import Path
from typing import Any

from mininet.topo import Topo

from cellring.topologies.model.fabric import HOST_PORT, Fabric
from cellring.topologies.spec import parse_spec
from cellring.topologies.stock_mininet.host import FabricHost
from cellring.topologies.stock_mininet.iperf import mend_iperf


class WiringTopo(Topo):
    """Each server is a host `h<i>` on its own bridge `s<i>`; nothing is left to numbering order."""

    def build(self, fabric: Fabric) -> None:
        for node in fabric.nodes:
            bridge = self.addSwitch(fabric.bridge(node), dpid=f"{fabric.dpid(node):016x}")
            if fabric.is_server(node):
                address = f"{fabric.ip(node)}/8"
                host = self.addHost(fabric.host(node), ip=address, mac=fabric.mac(node))
                self.addLink(host, bridge, port1=0, port2=HOST_PORT)
        for a, b in fabric.cables:
            ports = {"port1": fabric.port(a, b), "port2": fabric.port(b, a)}
            macs = {"addr1": fabric.port_mac(b), "addr2": fabric.port_mac(a)}
            self.addLink(fabric.bridge(a), fabric.bridge(b), **ports, **macs)


class FabricTopo(WiringTopo):
    """For stock Mininet: the wiring, with the settings that cellring's controller relies on.

    It takes a spec, whole or in parts: `FabricTopo("dcell,4,1")`, `FabricTopo("dcell", 4, k=1)`.
    """

    def build(self, fabric: Fabric | str, *arguments: object, **keywords: object) -> None:
        if isinstance(fabric, str):
            named = (f"{name}={value}" for name, value in keywords.items())
            fabric = parse_spec(",".join([fabric, *map(str, arguments), *named]))
        self.fabric = fabric
        mend_iperf()
        self.hopts.setdefault("cls", FabricHost)
        # Any other fail mode floods round the loops when the controller is away.
        self.sopts.setdefault("failMode", "secure")
        if not Path("/sys/module/openvswitch").exists():
            self.sopts.setdefault("datapath", "user")
        super().build(fabric)

    # Mininet applies these defaults only to nodes and links that have no options of their own.

    def addHost(self, name: str, **options: Any) -> Any:  # noqa: N802
        return super().addHost(name, **{**self.hopts, **options})

    def addSwitch(self, name: str, **options: Any) -> Any:  # noqa: N802
        return super().addSwitch(name, **{**self.sopts, **options})

    def addLink(self, *ends: Any, **options: Any) -> Any:  # noqa: N802
        return super().addLink(*ends, **{**self.lopts, **options})
