"""Pings across a 20 server DCell in stock Mininet, before and after a cut.

Start `cellring controller dcell,4,1` first, then run this as root.
"""

from mininet.net import Mininet
from mininet.node import RemoteController

from topologies.topo import FabricTopo

topo = FabricTopo("dcell,4,1")
net = Mininet(topo, controller=RemoteController, waitConnected=True)
ends = [net[topo.fabric.name(topo.fabric.server(label))] for label in ("0.0", "4.3")]
net.start()
try:
    net.ping(ends)
    net.configLinkStatus("s3", "s16", "down")
    net.ping(ends)
finally:
    net.stop()
