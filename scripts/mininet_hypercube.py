"""Pings across a 4 cube in stock Mininet, before and after a cut.

Start `cellring controller hypercube,4` first, then run this as root.
"""

from mininet.net import Mininet
from mininet.node import RemoteController

from cellring.topologies.topo import FabricTopo

topo = FabricTopo("hypercube,4")
net = Mininet(topo, controller=RemoteController, waitConnected=True)
ends = [net[topo.fabric.name(topo.fabric.server(label))] for label in ("0000", "1111")]


def ping_until_answered() -> None:
    """The first rules take a moment to arrive, and a failover some milliseconds."""
    if all(net.ping(ends, timeout="1") for _ in range(30)):
        raise SystemExit("no answer: is the controller running?")


net.start()
try:
    ping_until_answered()
    net.configLinkStatus("s0", "s1", "down")
    ping_until_answered()
finally:
    net.stop()
