"""The lab's Mininet object, with its bridges spread over many Open vSwitch daemons."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from mininet.net import Mininet

from cellring.errors import LabError
from cellring.lab.inside import namespaces
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.interface import Interface
from cellring.lab.inside.nodes import LabBridge, LabHost, LabInterface, LabLink
from cellring.lab.inside.vswitch import VSwitch
from cellring.lab.machine import bridges_per_daemon, would_fill_neighbour_table
from cellring.lab.options import LabOptions
from cellring.lab.requests import BridgeDump, Load
from cellring.topologies import Fabric
from cellring.topologies.topo import WiringTopo

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], None]

_REWIRING = ("addHost", "addSwitch", "addLink", "addController", "addNAT", "delNode", "delLink")
_BYTES_SENT, _FRAMES_SENT = 8, 9  # columns of /proc/net/dev


class LabNetwork(Mininet):
    def __init__(self, fabric: Fabric, options: LabOptions, errors: ErrorLog) -> None:
        Mininet.inited = True  # its first use would otherwise raise machine-wide sysctls for good
        kinds = {"host": LabHost, "switch": LabBridge, "link": LabLink, "intf": LabInterface}
        super().__init__(WiringTopo(fabric), controller=None, build=False, **kinds)
        self.buildFromTopo(self.topo)
        for method in _REWIRING:
            setattr(self, method, _refuse_rewiring)
        self.fabric, self.options = fabric, options
        self.bridges: list[LabBridge] = [self[fabric.bridge(node)] for node in fabric.nodes]
        self.nodes_on: dict[VSwitch, list[int]] = {}

        def nearest_server(node: int) -> int:
            """Or for a switch with no server of its own, its first neighbour."""
            return node if fabric.is_server(node) else fabric.cabling[node][0]

        # A switch goes beside its first server, so that many hops stay within one daemon.
        nodes = sorted(fabric.nodes, key=nearest_server)
        size = bridges_per_daemon(fabric, options.datapath)
        for first in range(0, len(nodes), size):
            vswitch = VSwitch(f"ovs{len(self.nodes_on)}", fabric, options, errors)
            self.nodes_on[vswitch] = nodes[first : first + size]
            for node in self.nodes_on[vswitch]:
                self.bridges[node].place(vswitch)

    def assemble(self, progress: Progress, neighbour_limit: int) -> None:
        progress(f"laying {len(self.links):,} links")
        namespaces.create([each.namespace for each in (*self.hosts, *self.nodes_on)])
        mtu = self.options.mtu
        namespaces.ip_batch(link.creation(number, mtu) for number, link in enumerate(self.links))
        in_parallel(self._configure, self.hosts, "configuring hosts", progress)
        if would_fill_neighbour_table(self.fabric, neighbour_limit):
            addresses = [host.IP() for host in self.hosts]
            reserve = partial(LabHost.reserve_neighbours, addresses=addresses)
            in_parallel(reserve, self.hosts, "reserving ARP entries", progress)
        in_parallel(self._start, list(self.nodes_on), "starting Open vSwitch daemons", progress)
        self.built = True

    def node_called(self, name: str) -> LabHost | LabBridge:
        """`s3` is the bridge; any other name for that server is its host."""
        node = self.fabric.node(name)
        is_bridge = name.strip().lower() == self.fabric.bridge(node).lower()
        if is_bridge or not self.fabric.is_server(node):
            return self.bridges[node]
        host: LabHost = self[self.fabric.host(node)]
        return host

    def interface(self, node: int, port: int) -> Interface:
        near = self.bridges[node].intfs[port]
        (far,) = (end for end in near.link.ends if end is not near)
        return Interface(near.name, near.node.namespace, Interface(far.name, far.node.namespace))

    def plug_in_host(self, server: int) -> None:
        host = self[self.fabric.host(server)]
        host.own_interface().set_up(True)
        host.route_everything()

    def dumps(self, nodes: list[int]) -> list[BridgeDump]:
        return in_parallel(LabBridge.dump, [self.bridges[node] for node in nodes])

    def cable_load(self) -> dict[str, Load]:
        sent = {}
        for vswitch in self.nodes_on:
            with namespaces.entered(vswitch.namespace):
                table = Path("/proc/thread-self/net/dev").read_text()
            for line in table.splitlines()[2:]:
                name, *figures = line.replace(":", " ").split()
                sent[name] = Load(int(figures[_FRAMES_SENT]), int(figures[_BYTES_SENT]))

        fabric, loads = self.fabric, {}
        for a, b in fabric.cables:
            out = sent.get(fabric.interface(a, b), Load(0, 0))
            back = sent.get(fabric.interface(b, a), Load(0, 0))
            loads[fabric.cable_name((a, b))] = Load(
                out.frames + back.frames, out.bytes + back.bytes
            )
        return loads

    def wake(self, nodes: Iterable[int]) -> None:
        for vswitch in {self.bridges[node].vswitch for node in nodes}:
            vswitch.wake()

    def apply_backoff(self) -> None:
        for vswitch in self.nodes_on:
            vswitch.apply_backoff()

    def _configure(self, host: LabHost) -> None:
        host.configDefault()
        if not self.options.offload:
            host.own_interface().set_offload(False)
        elif self.options.datapath == "user":
            host.offload_only_plain_tcp()

    def _start(self, vswitch: VSwitch) -> None:
        vswitch.start([self.bridges[node].configuration() for node in self.nodes_on[vswitch]])


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    step: str = "",
    progress: Progress = lambda _: None,
) -> list[Result]:
    results = []
    # The work is mostly waiting for the kernel, so more threads than cores help.
    with ThreadPoolExecutor(4 * (os.cpu_count() or 1)) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(f"{step} ({len(results):,} of {len(items):,})")
    return results


def _refuse_rewiring(*_: Any, **__: Any) -> NoReturn:
    raise LabError(
        "a lab's cabling is fixed: take a link down with `link`, or start a lab on another graph"
    )
