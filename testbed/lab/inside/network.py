"""The lab's Mininet object, with its bridges spread over many Open vSwitch daemons."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mininet.net import Mininet

from testbed.lab.inside import namespaces
from testbed.lab.inside.nodes import LabBridge, LabHost, LabInterface, LabLink
from testbed.lab.inside.vswitch import VSwitch
from testbed.lab.machine import bridges_per_daemon
from testbed.lab.options import LabOptions
from topologies import Fabric
from topologies.topo import FabricTopo

Item = TypeVar("Item")
Progress = Callable[[str], None]


class LabNetwork(Mininet):
    def __init__(self, fabric: Fabric, options: LabOptions) -> None:
        Mininet.inited = True  # its first use would otherwise raise machine-wide sysctls for good
        kinds = {"host": LabHost, "switch": LabBridge, "link": LabLink, "intf": LabInterface}
        super().__init__(FabricTopo(fabric), controller=None, build=False, **kinds)
        self.buildFromTopo(self.topo)
        self._fabric = fabric
        self._bridges: dict[VSwitch, list[LabBridge]] = {}
        # A switch goes beside its first server, so that many hops stay within one daemon.
        nodes = sorted(
            fabric.nodes, key=lambda n: n if fabric.is_server(n) else fabric.cabling[n][0]
        )
        size = bridges_per_daemon(fabric)
        for first in range(0, len(nodes), size):
            vswitch = VSwitch(f"ovs{len(self._bridges)}", options)
            self._bridges[vswitch] = [self[fabric.bridge(n)] for n in nodes[first : first + size]]
            for bridge in self._bridges[vswitch]:
                bridge.place(vswitch)

    def assemble(self, progress: Progress) -> None:
        progress(f"laying {len(self.links):,} links")
        namespaces.create([each.namespace for each in (*self.hosts, *self._bridges)])
        namespaces.ip_batch(link.creation(number) for number, link in enumerate(self.links))
        _in_parallel(LabHost.configDefault, self.hosts, "configuring hosts", progress)
        _in_parallel(self._start, list(self._bridges), "starting Open vSwitch daemons", progress)
        self.built = True

    def namespace_of(self, node: int) -> str:
        """Where the node's bridge has its interfaces."""
        return str(self[self._fabric.bridge(node)].namespace)

    def _start(self, vswitch: VSwitch) -> None:
        vswitch.start([bridge.configuration() for bridge in self._bridges[vswitch]])


def _in_parallel(
    work: Callable[[Item], None], items: Sequence[Item], step: str, progress: Progress
) -> None:
    # The work is mostly waiting for the kernel, so more threads than cores help.
    with ThreadPoolExecutor(4 * (os.cpu_count() or 1)) as pool:
        for done, _ in enumerate(pool.map(work, items), 1):
            progress(f"{step} ({done:,} of {len(items):,})")
