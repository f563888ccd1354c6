"""The lab's Mininet object, with its bridges spread over many Open vSwitch daemons."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from mininet.net import Mininet

from cellring.errors import InputError
from cellring.lab.inside import namespaces
from cellring.lab.inside.nodes import LabBridge, LabHost, LabInterface, LabLink
from cellring.lab.inside.vswitch import VSwitch
from cellring.lab.machine import bridges_per_daemon
from cellring.lab.options import LabError, LabOptions
from cellring.rules.folder import read_rule_files
from cellring.rules.ofctl.lines import cleaned_lines
from cellring.topologies import Fabric
from cellring.topologies.topo import WiringTopo

_OFCTL = ("ovs-ofctl", "-O", "OpenFlow13")

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], None]


class LabNetwork(Mininet):
    def __init__(self, fabric: Fabric, options: LabOptions) -> None:
        Mininet.inited = True  # its first use would otherwise raise machine-wide sysctls for good
        kinds = {"host": LabHost, "switch": LabBridge, "link": LabLink, "intf": LabInterface}
        super().__init__(WiringTopo(fabric), controller=None, build=False, **kinds)
        self.buildFromTopo(self.topo)
        self._fabric = fabric
        self._bridges: dict[VSwitch, list[LabBridge]] = {}
        # A switch goes beside its first server, so that many hops stay within one daemon.
        nodes = sorted(
            fabric.nodes, key=lambda n: n if fabric.is_server(n) else fabric.cabling[n][0]
        )
        size = bridges_per_daemon(fabric)
        for first in range(0, len(nodes), size):
            vswitch = VSwitch(f"ovs{len(self._bridges)}", options, len(nodes))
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

    def load_rules(self, folder: Path, progress: Progress) -> None:
        def load(node: int) -> None:
            bridge = self[self._fabric.bridge(node)]
            flows, groups = files[node]
            for kind, text in (("groups", groups), ("flows", flows)):
                lines = "\n".join(cleaned_lines(text))
                try:
                    bridge.vswitch.run(*_OFCTL, f"add-{kind}", bridge.name, "-", feed=lines)
                except LabError as error:
                    said = str(error).rpartition("ovs-ofctl: ")[2].removeprefix("-")
                    raise InputError(
                        f"{folder / bridge.name}.{kind}{':' * (said[0] != ':')}{said}"
                    ) from None

        files = read_rule_files(self._fabric, folder)
        _in_parallel(load, self._fabric.nodes, "loading rules", progress)

    def dumps(self, nodes: list[int]) -> list[list[str]]:
        def dump(node: int) -> list[str]:
            bridge = self[self._fabric.bridge(node)]
            commands = (("--no-stats", "--no-names", "dump-flows"), ("dump-groups",))
            return [bridge.vswitch.run(*_OFCTL, *command, bridge.name) for command in commands]

        return _in_parallel(dump, nodes, "", lambda _: None)

    def sent(self) -> dict[str, tuple[int, int]]:
        """The frames and bytes that each bridge interface has sent."""
        counts = {}
        for vswitch in self._bridges:
            with namespaces.entered(vswitch.namespace):
                for line in Path("/proc/thread-self/net/dev").read_text().splitlines()[2:]:
                    name, *figures = line.replace(":", " ").split()
                    counts[name] = int(figures[9]), int(figures[8])
        return counts

    def wake(self, bridges: Iterable[str]) -> None:
        for vswitch in {self[bridge].vswitch for bridge in bridges}:
            vswitch.wake()

    def apply_backoff(self) -> None:
        for vswitch in self._bridges:
            vswitch.apply_backoff()

    def namespace_of(self, node: int) -> str:
        """Where the node's bridge has its interfaces."""
        return str(self[self._fabric.bridge(node)].namespace)

    def _start(self, vswitch: VSwitch) -> None:
        vswitch.start([bridge.configuration() for bridge in self._bridges[vswitch]])


def _in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], step: str, progress: Progress
) -> list[Result]:
    results = []
    # The work is mostly waiting for the kernel, so more threads than cores help.
    with ThreadPoolExecutor(4 * (os.cpu_count() or 1)) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(f"{step} ({len(results):,} of {len(items):,})")
    return results
