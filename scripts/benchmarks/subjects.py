"""The two networks under test, behind one interface so that each measurement is written once."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from mininet.net import Mininet
from mininet.node import OVSSwitch, RemoteController

from cellring.controller.planning.single_route import route
from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.lab.inside import namespaces
from cellring.lab.inside.interface import Interface
from cellring.topologies import Cable, Fabric, Network, parse_spec
from cellring.topologies.algorithms.traversal import distances_from
from cellring.topologies.model.fabric import cable_between
from cellring.topologies.topo import WiringTopo


class Subject(ABC):
    datapath = "user"

    def __init__(self, spec: str) -> None:
        self.fabric = parse_spec(spec)

    @abstractmethod
    def up(self) -> None: ...

    @abstractmethod
    def down(self) -> None: ...

    def program(self) -> None:  # noqa: B027
        """Install rules, unless `up` has."""

    @abstractmethod
    def socket(self, node: str, family: int = socket.AF_INET) -> socket.socket: ...

    @abstractmethod
    def command(self, server: int, *arguments: str) -> list[str]: ...

    @abstractmethod
    def cables_on_route(self, source: int, target: int) -> list[Cable]: ...

    @abstractmethod
    def set_cable(self, cable: Cable, up: bool) -> float:
        """Returns the moment at which it began."""

    @abstractmethod
    def repaired_after(self, moment: float) -> float:
        """Wait for a repair, and return when its last confirmation came."""

    @abstractmethod
    def check_all_pairs(self) -> bool: ...


class Cellring(Subject):
    def up(self) -> None:
        self.lab = Lab(self.fabric, datapath=self.datapath)
        self.lab.up()

    def down(self) -> None:
        self.lab.down()

    def socket(self, node: str, family: int = socket.AF_INET) -> socket.socket:
        return self.lab.socket(node, family)

    def command(self, server: int, *arguments: str) -> list[str]:
        return self.lab.command(self.fabric.name(server), *arguments)

    def cables_on_route(self, source: int, target: int) -> list[Cable]:
        network = Network(self.fabric)
        return network.cables_along(pairwise(route(network, source, target) or ()))

    def set_cable(self, cable: Cable, up: bool) -> float:
        return (self.lab.restore if up else self.lab.fail)(self.fabric.cable_name(cable))

    def repaired_after(self, moment: float) -> float:
        return float(self.lab.wait_converged()["repairs"][-1]["confirmed_at"])

    def check_all_pairs(self) -> bool:
        return bool(self.lab.check()["ok"])


class CellringOnKernel(Cellring):
    datapath = "kernel"


class Stock(Subject):
    """Mininet as it ships, on one Open vSwitch. It must run in private namespaces."""

    STATUS = namespaces.RUN / "recompute.json"

    def __init__(self, spec: str) -> None:
        super().__init__(spec)
        if os.getpid() != 1:
            raise RuntimeError("stock Mininet may only run in namespaces of its own")
        machine.raise_open_file_limit()
        Mininet.inited = True  # leave the machine's sysctls alone
        namespaces.furnish_lab()
        for place in ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR"):
            os.environ[place] = str(namespaces.RUN)
        as_daemon = ("--detach", "--pidfile", "-vsyslog:off", "-vconsole:off")
        namespaces.run("ovsdb-tool", "create")
        namespaces.run("ovsdb-server", "--remote=punix:db.sock", *as_daemon)
        namespaces.run("ovs-vsctl", "--no-wait", "init")
        namespaces.run("ovs-vswitchd", *as_daemon)

    def up(self) -> None:
        remote = partial(RemoteController, ip="127.0.0.1", port=6653)
        topo = WiringTopo(self.fabric)
        self.net = Mininet(topo, switch=self._switch_class(), controller=remote)
        self.net.start()

    def down(self) -> None:
        self.net.stop()

    def program(self) -> None:
        for host in self.net.hosts:
            host.cmd("ethtool --offload", host.defaultIntf(), "tx off")
        if self.fabric.servers <= 64:
            self.net.staticArp()
        else:
            self._arp_between_ends()
        self._start_app()
        self.repaired_after(0)

    def _start_app(self) -> None:
        launcher = [sys.executable, "-m", "cellring.controller.openflow.launch"]
        settings = (f"topology={self.fabric.spec}", f"report_file={self.STATUS}")
        subprocess.Popen([*launcher, f"--app={__package__}.recompute_app", *settings])

    def _switch_class(self) -> type:
        datapath = self.datapath

        class Switch(OVSSwitch):  # Mininet starts switches in a batch only if given a class
            def __init__(self, name: str, **params: object) -> None:
                super().__init__(name, datapath=datapath, **params)

        return Switch

    def _arp_between_ends(self) -> None:
        one, other = (self.net[self.fabric.name(end)] for end in farthest_pair(self.fabric))
        one.setARP(other.IP(), other.MAC())
        other.setARP(one.IP(), one.MAC())

    def socket(self, node: str, family: int = socket.AF_INET) -> socket.socket:
        with namespaces.entered(f"/proc/{self.net[node].pid}/ns/net"):
            return socket.socket(family, socket.SOCK_DGRAM)

    def command(self, server: int, *arguments: str) -> list[str]:
        return ["mnexec", "-a", str(self.net[self.fabric.name(server)].pid), *arguments]

    def cables_on_route(self, source: int, target: int) -> list[Cable]:
        nodes, match = [source], f"dl_dst={self.fabric.mac(target)}"
        while nodes[-1] != target:
            flow = namespaces.run("ovs-ofctl", "dump-flows", self.fabric.bridge(nodes[-1]), match)
            nodes.append(self.fabric.ports(nodes[-1])[int(re.findall(r"output:(\d+)", flow)[0])])
        return [cable_between(*ends) for ends in pairwise(nodes)]

    def set_cable(self, cable: Cable, up: bool) -> float:
        interface = Interface(self.fabric.interface(*cable), "/proc/self/ns/net")
        moment = time.monotonic()
        interface.set_up(up)
        return moment

    def repaired_after(self, moment: float) -> float:
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            if self.STATUS.exists() and (at := float(json.loads(self.STATUS.read_text()))) > moment:
                return at
            time.sleep(0.05)
        raise TimeoutError("the baseline controller made no repair")

    def check_all_pairs(self) -> bool:
        return bool(self.net.pingAll() == 0)


class StockOnKernel(Stock):
    """Hosts keep their offloads. As for cellring, `up` lasts until the rules are confirmed."""

    datapath = "kernel"

    def up(self) -> None:
        self._start_app()
        super().up()
        self.repaired_after(0)

    def program(self) -> None:
        self._arp_between_ends()


SUBJECTS: dict[str, Callable[[str], Subject]] = {
    "cellring": Cellring,
    "stock": Stock,
    "cellring-kernel": CellringOnKernel,
    "stock-kernel": StockOnKernel,
}


def farthest_pair(fabric: Fabric) -> tuple[int, int]:
    hops = distances_from(0, fabric.adjacency)
    return 0, max(hops, key=hops.__getitem__)
