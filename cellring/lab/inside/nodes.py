"""Mininet's nodes and links, made to live in namespaces that are built in bulk.

Stock Mininet starts a shell for every node and runs several commands for every link. Here a
node gets its shell when someone first uses it, and `LabNetwork` makes all the links at once.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mininet.link import Intf, Link
from mininet.node import Host, Node, Switch

from cellring.errors import LabError
from cellring.lab.inside import management, neighbours
from cellring.lab.inside.interface import Interface
from cellring.lab.inside.namespaces import TIME_LIMIT, entered, ip_batch, run
from cellring.lab.inside.vswitch import BridgeConfig, VSwitch
from cellring.lab.requests import BridgeDump
from cellring.rules import wire


class _ShellOnDemand(Node):
    namespace: str
    environment: dict[str, str]

    def __init__(self, name: str, **params: Any) -> None:
        super().__init__(name, **{**params, "inNamespace": True})
        self.inNamespace = False  # or mnexec would make the shell a namespace of its own

    def entry(self, folder: str = ".") -> list[str]:
        """What to put before a command to run it on this node."""
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        return ["ip", "netns", "exec", self.namespace, "env", f"--chdir={folder}", *variables]

    def startShell(self, mnopts: str | None = None) -> None:  # noqa: N802
        pass

    def sendCmd(self, *args: Any, **kwargs: Any) -> None:  # noqa: N802
        self._need_shell()
        super().sendCmd(*args, **kwargs)

    def cmd(self, *args: Any, **kwargs: Any) -> Any:
        self._need_shell()
        return super().cmd(*args, **kwargs)

    def popen(self, *args: Any, **kwargs: Any) -> Any:
        return super().popen(*args, **{"mncmd": ["mnexec", "-d"], **kwargs})

    def _popen(self, cmd: list[str], **params: Any) -> Any:
        return super()._popen([*self.entry(), *cmd], **params)

    def _need_shell(self) -> None:
        if not self.shell:
            super().startShell()


class LabHost(_ShellOnDemand, Host):
    def __init__(self, name: str, **params: Any) -> None:
        self.namespace, self.environment = name, {}
        super().__init__(name, **params)

    def entry(self, folder: str = ".") -> list[str]:
        with_own_name = ["unshare", "--uts", "sh", "-c", 'hostname "$0"; exec "$@"', self.name]
        return [*with_own_name, *super().entry(folder)]

    def own_interface(self) -> Interface:
        return Interface(self.defaultIntf().name, self.namespace)

    def offload_only_plain_tcp(self) -> None:
        """The userspace datapath drops every other kind of segment."""
        others = ("tx-udp-segmentation", "tx-sctp-segmentation", "tx-tcp-ecn-segmentation")
        settings = [word for kind in others for word in (kind, "off")]
        with entered(self.namespace):
            run("ethtool", "--offload", self.defaultIntf().name, *settings)

    def route_everything(self) -> None:
        """For multicast and 255.255.255.255. The kernel drops this route with its interface."""
        with entered(self.namespace), suppress(LabError):  # the interface may be down
            ip_batch([f"route add default dev {self.defaultIntf()}"])

    def reserve_neighbours(self, addresses: Iterable[str]) -> None:
        with entered(self.namespace):
            neighbours.reserve_neighbours(self.defaultIntf().name, addresses)

    def configDefault(self, **_: Any) -> None:  # noqa: N802
        interface, address, mac = self.defaultIntf(), self.params["ip"], self.params["mac"]
        with entered(self.namespace):
            ip_batch(
                [
                    "link set lo up",
                    f"link set {interface} address {mac} up",
                    f"address add {address} broadcast + dev {interface}",
                    f"route add default dev {interface}",
                ]
            )
            Path("/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts").write_text("0")
        interface.ip, _slash, interface.prefixLen = address.partition("/")
        interface.mac = mac


class LabBridge(_ShellOnDemand, Switch):
    controlIntf = None  # noqa: N815

    def place(self, vswitch: VSwitch) -> None:
        self.vswitch = vswitch
        self.namespace = vswitch.namespace
        self.environment = vswitch.environment

    def configuration(self) -> BridgeConfig:
        cabled = [
            interface.name
            for interface in self.intfList()
            if all(isinstance(end.node, LabBridge) for end in interface.link.ends)
        ]
        ports = {port: interface.name for port, interface in self.intfs.items()}
        return BridgeConfig(self.name, self.dpid, ports, cabled)

    def read_tables(self) -> wire.Dump:
        """Raises `OSError` if the bridge is not there, or is silent."""
        return management.read(self.vswitch.management_socket(self.name))

    def dump(self) -> BridgeDump:
        flows = self.ofctl("dump-flows", "--no-stats", "--no-names").splitlines(keepends=True)
        probe = f"cookie={wire.PROBE_COOKIE:#x},"
        rules = "".join(line for line in flows if not line.lstrip().startswith(probe))
        groups = self.ofctl("dump-groups")
        try:
            port_config = management.port_config(self.vswitch.management_socket(self.name))
        except OSError as error:
            raise LabError(f"{self.name}: cannot read its ports: {error}") from None
        return BridgeDump(rules, groups, port_config)

    def ofctl(
        self, command: str, *arguments: str, feed: str = "", time_limit: float = TIME_LIMIT
    ) -> str:
        if ailments := self.vswitch.ailments():
            program, state = ailments.popitem()
            raise LabError(f"{self.name}: {program} is {state}: try `restore all`")
        line = ("ovs-ofctl", "-O", "OpenFlow13", command, self.name, *arguments)
        try:
            return self.vswitch.run(*line, feed=feed, time_limit=time_limit)
        except LabError as error:
            raise LabError(f"{self.name}: {error}") from None

    # What Mininet calls

    def start(self, controllers: object) -> None:
        self.vswitch.add(self.configuration())

    def stop(self, deleteIntfs: bool = False) -> None:  # noqa: N803
        self.vswitch.run("ovs-vsctl", "--if-exists", "del-br", self.name)

    def dpctl(self, command: str, *arguments: str) -> Any:
        return self.cmd("ovs-ofctl", "-O", "OpenFlow13", command, self, *arguments)


class LabInterface(Intf):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._is_made = False  # Mininet configures it at once, before `LabNetwork` has made it
        super().__init__(*args, **kwargs)
        self._is_made = True

    def config(self, **settings: Any) -> Any:
        if not self._is_made:
            return {}
        if ignored := settings.keys() - {"mac", "ip", "ifconfig", "up"}:
            raise LabError(
                f"cannot set {', '.join(sorted(ignored))} on one interface of a lab: "
                "use `cellring degrade`, or start it with --bandwidth, --delay or --loss"
            )
        return super().config(**settings)

    def ifconfig(self, *arguments: str) -> Any:
        """What `link h0 s0 up` and `setIP` call."""
        said = super().ifconfig(*arguments)
        if arguments and isinstance(self.node, LabHost):
            self.node.route_everything()
        return said

    def status(self) -> str:
        """For `links` at the prompt. Mininet's own says OK of any interface that exists."""
        return "OK" if Interface(self.name, self.node.namespace).has_carrier() else "DOWN"


class LabLink(Link):
    @classmethod
    def makeIntfPair(cls, *args: Any, **kwargs: Any) -> None:  # noqa: N802
        pass

    @property
    def ends(self) -> tuple[Any, Any]:
        return self.intf1, self.intf2

    def creation(self, number: int, mtu: int) -> str:
        """The `ip` command that makes this link."""
        # With equal indexes at its two ends, a veth reports a lost carrier up to a second late.
        one, other = (
            f"name {end.name} netns {end.node.namespace} index {1000 + 2 * number + side} "
            f"address {end.mac} mtu {mtu}"
            for side, end in enumerate(self.ends)
        )
        return f"link add {one} type veth peer {other}"
