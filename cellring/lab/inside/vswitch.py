"""A private Open vSwitch: one database and one daemon, serving a few bridges."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cellring.controller.updates.drain import counter_lag
from cellring.lab.inside.control import CONTROLLER_SOCKET
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.interface import Interface
from cellring.lab.inside.namespaces import (
    BULK_TIME_LIMIT,
    RUN,
    TIME_LIMIT,
    entered,
    ip_batch,
    run,
)
from cellring.lab.inside.packet_sockets import enlarge_buffers, packet_sockets_in, sockets_of
from cellring.lab.inside.processes import Child
from cellring.lab.options import LabOptions
from cellring.topologies import Fabric

DATABASE, DAEMON = "ovsdb-server", "ovs-vswitchd"

# The daemon allocates and frees 32 packet buffers for every port that it polls.
_KEEP_BUFFERS = "GLIBC_TUNABLES=glibc.malloc.tcache_count=128:glibc.malloc.trim_threshold=4000000"
_IN_BACKGROUND = ("--detach", "--pidfile", "--log-file", "-vsyslog:off", "-vconsole:err")


@dataclass(frozen=True)
class BridgeConfig:
    name: str
    dpid: str
    ports: dict[int, str]
    cabled: list[str]
    """The interfaces that lead to other bridges rather than to a host."""


class VSwitch:
    """Each has a network namespace to itself, since the userspace datapath allows only one."""

    def __init__(
        self, namespace: str, fabric: Fabric, options: LabOptions, errors: ErrorLog
    ) -> None:
        self.namespace = namespace
        self._fabric, self._options, self._errors = fabric, options, errors
        self._takes_segments = options.offload and options.datapath == "user"
        self._folder = RUN / namespace
        places = ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR")
        self.environment = dict.fromkeys(places, str(self._folder))
        self._bridge_names = ""
        self._programs: dict[str, Child] = {}
        # A port event or a new rule takes effect at once; only counters wait for this period.
        idle_ms = round(1000 * counter_lag(fabric))
        self._tuning = {
            "n-handler-threads": 1,
            "n-revalidator-threads": 1,
            "max-revalidator": idle_ms,
            "stats-update-interval": 10 * idle_ms,
            "userspace-tso-enable": "true" if self._takes_segments else "false",
        }

    def start(self, bridges: list[BridgeConfig]) -> None:
        self._bridge_names = ", ".join(bridge.name for bridge in bridges)
        self._folder.mkdir()
        # Open vSwitch will only dial a Unix socket that is in its own folder.
        (self._folder / CONTROLLER_SOCKET.name).symlink_to(CONTROLLER_SOCKET)
        with entered(self.namespace):
            ip_batch(f"link set {name} up" for bridge in bridges for name in bridge.ports.values())

        tuning = " ".join(f"other_config:{name}={value}" for name, value in self._tuning.items())
        setup = ["init", f"set Open_vSwitch . {tuning}"]
        for bridge in bridges:
            setup += self._adding(bridge)
        self.run("ovsdb-tool", "create", str(self._folder / "conf.db"), time_limit=BULK_TIME_LIMIT)
        self._launch(DATABASE)
        self.run("ovs-vsctl", "--no-wait", *_in_one_call(setup), time_limit=BULK_TIME_LIMIT)
        self._launch(DAEMON)

    def ailments(self) -> dict[str, str]:
        """Which of its two programs are `suspended` or `dead`."""
        states = {name: child.state() for name, child in self._programs.items()}
        return {name: state for name, state in states.items() if state != "running"}

    def revive(self) -> None:
        for name, state in self.ailments().items():
            if state == "dead":
                self._launch(name)
            else:
                self._programs[name].resume()

    def add(self, bridge: BridgeConfig) -> None:
        """Make the bridge afresh, with no rules."""
        # Apart, since within one transaction Open vSwitch would keep the old bridge's state.
        self.run("ovs-vsctl", "--if-exists", "del-br", bridge.name)
        self.run("ovs-vsctl", *_in_one_call(self._adding(bridge)))
        self._make_room_for_segments()

    def connect(self, bridge_name: str) -> None:
        """Point the bridge at the lab's controller, and have it connect anew."""
        self.run("ovs-vsctl", *_in_one_call(self._connecting(bridge_name)))
        self.run("ovs-appctl", "bridge/reconnect", bridge_name)

    def management_socket(self, bridge_name: str) -> Path:
        return self._folder / f"{bridge_name}.mgmt"

    def sockets(self) -> dict[int, int]:
        """For the inode of each of the daemon's sockets, its descriptor."""
        return sockets_of(self._programs[DAEMON].pid)

    def wake(self) -> None:
        """An idle daemon takes each step towards a controller only when something wakes it."""
        with socket.socket(socket.AF_UNIX) as knock:
            knock.setblocking(False)
            knock.connect_ex(self._control_socket)

    def forget_cached_flows(self) -> None:
        """As `ovs-appctl revalidator/purge` does, but with no new process."""
        if self.ailments():
            return
        with socket.socket(socket.AF_UNIX) as control, suppress(OSError):  # a status will tell
            control.settimeout(TIME_LIMIT)
            control.connect(self._control_socket)
            control.sendall(b'{"method": "revalidator/purge", "params": [], "id": 0}')
            control.recv(1024)

    def apply_backoff(self) -> None:
        """Open vSwitch 3.1 heeds `max_backoff` only if it reconfigures while it is connected.

        Any link event makes it do that. Without one, a bridge may take 8 s to reconnect.
        """
        Interface("lo", self.namespace).set_up(True)

    def run(self, *command: str, feed: str = "", time_limit: float = TIME_LIMIT) -> str:
        with entered(self.namespace):
            return run(*command, feed=feed, environment=self.environment, time_limit=time_limit)

    @property
    def _control_socket(self) -> str:
        return str(self._folder / f"{DAEMON}.{self._programs[DAEMON].pid}.ctl")

    def _launch(self, program: str) -> None:
        if program == DATABASE:
            command = [DATABASE, str(self._folder / "conf.db"), "--remote=punix:db.sock"]
        else:
            command = ["env", _KEEP_BUFFERS, DAEMON]
            if self._options.datapath == "user":
                command.append("--disable-system")
        self.run(*command, *_IN_BACKGROUND, time_limit=BULK_TIME_LIMIT)
        self._programs[program] = Child(
            int((self._folder / f"{program}.pid").read_text()),
            lambda fate: self._errors.add(f"{self._bridge_names}: {program} {fate}"),
        )
        if program == DAEMON:
            self._make_room_for_segments()

    def _make_room_for_segments(self) -> None:
        if self._takes_segments:
            held = self.sockets()
            inodes = packet_sockets_in(self.namespace) & held.keys()
            enlarge_buffers(self._programs[DAEMON].pid, [held[inode] for inode in inodes])

    def _adding(self, bridge: BridgeConfig) -> list[str]:
        name = bridge.name
        datapath = "netdev" if self._options.datapath == "user" else "system"
        commands = [
            f"add-br {name}",
            # Secure: with no controller, keep the rules rather than flood round the loops.
            f"set Bridge {name} fail_mode=secure datapath_type={datapath}"
            f" other_config:datapath-id={bridge.dpid} other_config:disable-in-band=true",
            # Without this, adding a port would clear the queue that shapes or silences its cable.
            f"--id=@{name}-qos create QoS type=linux-noop",
        ]
        if self._options.has_controller:
            commands += self._connecting(name)
        for port, interface in bridge.ports.items():
            settings = f"ofport_request={port}"
            if self._options.bfd and interface in bridge.cabled:
                interval = round(self._options.bfd * 1000)
                settings += f" bfd:enable=true bfd:min_rx={interval} bfd:min_tx={interval}"
            commands += [
                f"add-port {name} {interface} qos=@{name}-qos",
                f"set Interface {interface} {settings}",
            ]
        return commands

    def _connecting(self, bridge_name: str) -> list[str]:
        return [
            # A dead controller closes its socket, so probes would only wake every process.
            f'--id=@{bridge_name} create Controller target="unix:{CONTROLLER_SOCKET.name}"'
            " max_backoff=1000 inactivity_probe=0",
            f"set Bridge {bridge_name} controller=@{bridge_name}",
        ]


def _in_one_call(commands: list[str]) -> list[str]:
    """The arguments for `ovs-vsctl` to make these changes in one transaction."""
    words = ["-vsyslog:off"]
    for command in commands:
        words += ["--", *command.split()]
    return words
