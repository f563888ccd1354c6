"""Pings across a 4 cube in stock Mininet, before and after a cut.

Start `cellring controller hypercube,4` first, then run this as root.
"""

from mininet.net import Mininet
from mininet.node import RemoteController

from topologies.topo import FabricTopo

topo = FabricTopo("hypercube,4")
net = Mininet(topo, controller=RemoteController, waitConnected=True)
ends = [net[topo.fabric.name(topo.fabric.server(label))] for label in ("0000", "1111")]
net.start()
try:
    net.ping(ends)
    net.configLinkStatus("s0", "s1", "down")
    net.ping(ends)
finally:
    net.stop()
