"""A fabric as a Mininet topology."""

from mininet.topo import Topo

from topologies.fabric import HOST_PORT, Fabric


class FabricTopo(Topo):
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
            self.addLink(fabric.bridge(a), fabric.bridge(b), **ports)
