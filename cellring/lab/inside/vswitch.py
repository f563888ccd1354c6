"""A private Open vSwitch: one database and one daemon, serving a few bridges."""

import socket
from dataclasses import dataclass

from cellring.lab.inside.control import CONTROLLER_SOCKET
from cellring.lab.inside.faults import Interface
from cellring.lab.inside.namespaces import RUN, entered, ip_batch, run
from cellring.lab.options import LabOptions

# The daemon allocates and frees 32 packet buffers for every port that it polls.
_KEEP_BUFFERS = "GLIBC_TUNABLES=glibc.malloc.tcache_count=128:glibc.malloc.trim_threshold=4000000"


@dataclass(frozen=True)
class BridgeConfig:
    name: str
    dpid: str
    ports: dict[int, str]
    cabled: list[str]
    """The interfaces that lead to other bridges rather than to a host."""


def shaping(options: LabOptions) -> str | None:
    """The queueing discipline for each end of a cable."""
    rate = f"rate {options.bandwidth}mbit" if options.bandwidth else ""
    if options.delay:
        return f"netem delay {round(options.delay * 1e6)}us {rate} limit 10000"
    # A daemon sends on all its ports through one socket, which a long queue on one would fill.
    return f"tbf {rate} burst 32k limit 48k" if rate else None


class VSwitch:
    """Each has a network namespace to itself, since the userspace datapath allows only one."""

    def __init__(self, namespace: str, options: LabOptions, bridges_in_lab: int) -> None:
        self.namespace = namespace
        self._options = options
        self._folder = RUN / namespace
        places = ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR")
        self.environment = dict.fromkeys(places, str(self._folder))
        # Hundreds of daemons that each woke twice a second would keep a core busy. A port event
        # or a new rule still takes effect at once; only counters are slower to follow.
        idle_ms = max(500, 4 * bridges_in_lab)
        self._tuning = {
            "n-handler-threads": 1,
            "n-revalidator-threads": 1,
            "max-revalidator": idle_ms,
            "stats-update-interval": 10 * idle_ms,
        }

    def start(self, bridges: list[BridgeConfig]) -> None:
        self._folder.mkdir()
        # Open vSwitch will only dial a Unix socket that is in its own folder.
        (self._folder / CONTROLLER_SOCKET.name).symlink_to(CONTROLLER_SOCKET)
        database = str(self._folder / "conf.db")
        as_daemon = ("--detach", "--pidfile", "--log-file", "-vsyslog:off", "-vconsole:err")
        tuning = (f"other_config:{name}={value}" for name, value in self._tuning.items())
        setup = ["init", "--", "set", "Open_vSwitch", ".", *tuning]
        for bridge in bridges:
            setup += self._adding(bridge)
        with entered(self.namespace):
            ip_batch(f"link set {name} up" for bridge in bridges for name in bridge.ports.values())
        self.run("ovsdb-tool", "create", database)
        self.run("ovsdb-server", database, "--remote=punix:db.sock", *as_daemon)
        self.run("ovs-vsctl", "--no-wait", "-vsyslog:off", *setup)
        self.run(
            "env",
            _KEEP_BUFFERS,
            "ovs-vswitchd",
            *["--disable-system"] * (self._options.datapath == "user"),
            *as_daemon,
        )
        if queue := shaping(self._options):  # only now: Open vSwitch clears queues as it starts
            cabled = (name for bridge in bridges for name in bridge.cabled)
            batch = "".join(f"qdisc replace dev {name} root {queue}\n" for name in cabled)
            self.run("tc", "-batch", "-", feed=batch)

    def add(self, bridge: BridgeConfig) -> None:
        self.run("ovs-vsctl", "--if-exists", "del-br", bridge.name, *self._adding(bridge))

    def wake(self) -> None:
        """An idle daemon takes each step towards a controller only when something wakes it."""
        with socket.socket(socket.AF_UNIX) as knock:
            knock.setblocking(False)
            for control in self._folder.glob("ovs-vswitchd.*.ctl"):
                knock.connect_ex(str(control))

    def apply_backoff(self) -> None:
        """Open vSwitch 3.1 heeds `max_backoff` only if it reconfigures while it is connected.

        Any link event makes it do that. Without one, a bridge may take 8 s to reconnect.
        """
        with entered(self.namespace), socket.socket(socket.AF_INET) as handle:
            Interface("lo", self.namespace, handle).set_up(True)

    def run(self, *command: str, feed: str | None = None) -> str:
        with entered(self.namespace):
            return run(*command, feed=feed, environment=self.environment)

    def _adding(self, bridge: BridgeConfig) -> list[str]:
        name = bridge.name
        datapath = "netdev" if self._options.datapath == "user" else "system"
        commands = [
            f"add-br {name}",
            # Secure: with no controller, keep the rules rather than flood round the loops.
            f"set Bridge {name} fail_mode=secure datapath_type={datapath}"
            f" other_config:datapath-id={bridge.dpid} other_config:disable-in-band=true",
        ]
        if self._options.has_controller:
            commands += [
                # A dead controller closes its socket, so probes would only wake every process.
                f'--id=@{name} create Controller target="unix:{CONTROLLER_SOCKET.name}"'
                " max_backoff=1000 inactivity_probe=0",
                f"set Bridge {name} controller=@{name}",
            ]
        for port, interface in bridge.ports.items():
            settings = f"ofport_request={port}"
            if self._options.bfd and interface in bridge.cabled:
                interval = round(self._options.bfd * 1000)
                settings += f" bfd:enable=true bfd:min_rx={interval} bfd:min_tx={interval}"
            commands += [f"add-port {name} {interface}", f"set Interface {interface} {settings}"]
        return [word for command in commands for word in ("--", *command.split())]
