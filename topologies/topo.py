"""A fabric as a Mininet topology."""

from pathlib import Path
from typing import Any

import mininet.net
from mininet.link import Intf
from mininet.node import Host
from mininet.topo import Topo
from mininet.util import waitListening

from cellring.topologies.model.fabric import HOST_PORT, Fabric
from cellring.topologies.spec import parse_spec


class WiringTopo(Topo):
    """Each server is a host `h<i>` on its own bridge `s<i>`; nothing is left to numbering order."""

    def build(self, fabric: Fabric) -> None:
        for node in fabric.nodes:
            bridge = self.addSwitch(fabric.bridge(node), dpid=f"{fabric.dpid(node):016x}")
            if fabric.is_server(node):
                address = f"{fabric.ip(node)}/8"
                host = self.addHost(fabric.name(node), ip=address, mac=fabric.mac(node))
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
        self.hopts.setdefault("cls", _FabricHost)
        self.lopts.setdefault("intf", _QuietInterface)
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


def mend_iperf() -> None:
    """Keep Mininet 2.3's `iperf` command from hanging, as it does on any network with iperf 2.1.

    It waits for a result line from its own port probe, which iperf no longer prints. So the
    probe is followed by a tiny transfer, which does print one.
    """

    def wait_listening(client: Host, server: str, port: int) -> bool:
        return bool(
            waitListening(client, server, port) and client.cmd(f"iperf -n 1K -p {port} -c {server}")
        )

    mininet.net.waitListening = wait_listening


class _FabricHost(Host):
    def config(self, **options: Any) -> Any:
        result = super().config(**options)
        interface = self.defaultIntf()
        self.cmd("ip route add default dev", interface)  # for multicast and 255.255.255.255
        # The userspace datapath would pass on unfinished checksums and oversized segments.
        self.cmd("ethtool --offload", interface, "tx off")
        return result


class _QuietInterface(Intf):
    """With IPv6 on, the kernel would put frames of its own on the fabric's cables."""

    def config(self, **options: Any) -> Any:
        self.cmd(f"echo 1 >/proc/sys/net/ipv6/conf/{self.name}/disable_ipv6")
        return super().config(**options)
