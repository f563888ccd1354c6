"""Pings across an octagon cell of depth 2 in stock Mininet, before and after a cut.

Start `cellring controller octagon,2` first, then run this as root.
"""

from mininet.net import Mininet
from mininet.node import RemoteController

from topologies.topo import FabricTopo

topo = FabricTopo("octagon,2")
net = Mininet(topo, controller=RemoteController, waitConnected=True)
ends = [net[topo.fabric.name(topo.fabric.server(label))] for label in ("1.1", "1.6")]
net.start()
try:
    net.ping(ends)
    net.configLinkStatus("s1", "s7", "down")
    net.ping(ends)
finally:
    net.stop()
