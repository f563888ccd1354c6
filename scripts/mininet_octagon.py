"""Pings across an octagon cell of depth 2 in stock Mininet, before and after a cut.

Start `cellring controller octagon,2` first, then run this as root.
"""

from mininet.net import Mininet
from mininet.node import RemoteController

from cellring.topologies.topo import FabricTopo

topo = FabricTopo("octagon,2")
net = Mininet(topo, controller=RemoteController, waitConnected=True)
ends = [net[topo.fabric.name(topo.fabric.server(label))] for label in ("1.1", "1.6")]


def ping_until_answered() -> None:
    """The first rules take a moment to arrive, and a failover some milliseconds."""
    if all(net.ping(ends, timeout="1") for _ in range(30)):
        raise SystemExit("no answer: is the controller running?")


net.start()
try:
    ping_until_answered()
    net.configLinkStatus("s1", "s7", "down")
    ping_until_answered()
finally:
    net.stop()
