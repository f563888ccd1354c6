"""What a lab needs of the machine, checked before anything starts."""

import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from cellring.controller.pipeline.size import require_few_enough_rules
from cellring.errors import LabError
from cellring.lab import machine, shaping
from cellring.lab.options import LabOptions
from cellring.topologies import Fabric
from cellring.topologies.model.cable_settings import USUAL_QUEUE, CableSettings

MAX_SERVERS = 4_096
TRIAL_LIMIT = 30.0  # seconds
RYU_BUILD = Path(__file__).with_name("ryu-build.txt")

PACKAGES = {
    "ethtool": "ethtool",
    "hostname": "hostname",
    "ifconfig": "net-tools",
    "ip": "iproute2",
    "mnexec": "mininet",
    "mount": "mount",
    "nsenter": "util-linux",
    "ovs-dpctl": "openvswitch-switch",
    "ovs-ofctl": "openvswitch-switch",
    "ovs-vsctl": "openvswitch-switch",
    "ovs-vswitchd": "openvswitch-switch",
    "ovsdb-server": "openvswitch-switch",
    "ovsdb-tool": "openvswitch-switch",
    "tc": "iproute2",
    "unshare": "util-linux",
}

# Fitted to the peaks that `scripts/benchmark scale` measures, the kernel's share included.
_MB_FIXED, _MB_PER_DAEMON, _MB_PER_LINK, _MB_PER_RULE = 100, 15, 0.45, 0.002
_MB_PER_OFFLOADED_LINK = 0.3


def require(fabric: Fabric, options: LabOptions) -> None:
    """Raise the first reason why this lab could not start."""
    fabric.require_at_most(MAX_SERVERS, "a lab")
    options.policy.require_fit(fabric)
    if options.is_ours:
        require_few_enough_rules(fabric, options.policy)
    _refuse(programs(PACKAGES))
    if options.framework == "ryu":
        _refuse(ryu())
    _refuse(privilege())
    if options.datapath == "kernel":
        _refuse(kernel_datapath())
    require_for_cables(fabric.settings_in_use(options.cable_settings))
    _refuse(open_files(fabric))
    _refuse(memory(fabric, options))


def require_for_cables(in_use: Collection[CableSettings]) -> None:
    """Raise the first reason why cables could not have these settings."""
    if any(settings.delay for settings in in_use):
        _refuse(netem())
    if any(settings.loss or (settings.queue or 0) > USUAL_QUEUE for settings in in_use):
        _refuse(nftables())


def within_reach(fabric: Fabric) -> Fabric:
    """The fabric; or, if this kernel cannot delay, a copy with no delays and a note saying so.

    A graph that merely has delays is still worth a lab. If they were asked for by name, they stay,
    and `require` refuses.
    """
    if not fabric.has_delays or fabric.insists_on_delays or not (lack := netem()):
        return fabric
    undelayed = fabric.with_settings(
        {cable: settings._replace(delay=None) for cable, settings in fabric.cable_settings.items()}
    )
    undelayed.notes = [*fabric.notes, f"this lab has none of the cables' delays, since {lack}"]
    return undelayed


def _refuse(lack: str | None) -> None:
    if lack:
        raise LabError(lack)


# Each check returns what is lacking, with its remedy, or None.


def programs(packages: dict[str, str]) -> str | None:
    path = machine.environment()["PATH"]
    if missing := [name for name in packages if not shutil.which(name, path=path)]:
        to_install = " ".join(sorted({packages[name] for name in missing}))
        return f"cannot find {', '.join(missing)} on PATH: run `sudo apt install {to_install}`"
    return None


def ryu() -> str | None:
    if find_spec("ryu") and find_spec("eventlet"):
        return None
    build = f"pip install --build-constraint {shlex.quote(str(RYU_BUILD))} ryu eventlet"
    return f"Ryu is not installed: run `pip install -U pip && {build}`"


def privilege() -> str | None:
    if programs({name: PACKAGES[name] for name in ("ip", "unshare")}):
        return "cannot tell without ip and unshare"
    tun = Path("/dev/net/tun")
    if not tun.exists():
        return (
            f"Open vSwitch needs {tun}: run `sudo modprobe tun`, or give the container that device"
        )
    allowed = _works_in_a_namespace("ip", "link", "set", "lo", "up")
    if allowed and os.access(tun, os.R_OK | os.W_OK):
        return None
    cause = f"open {tun}" if allowed else "make network namespaces"
    if os.geteuid() == 0:
        return f"root here lacks the privilege to {cause}: start the container with --privileged"
    program = Path(sys.argv[0])
    if program.name == "cellring":
        command = shlex.join(["sudo", str(program.absolute()), *sys.argv[1:]])
    else:
        command = shlex.join(["sudo", sys.executable, *sys.orig_argv[1:]])
    return f"a lab needs root here, as this user may not {cause}: run `{command}`"


def kernel_datapath() -> str | None:
    if not Path("/sys/module/openvswitch").exists():  # first, since the trial would load it
        return "the kernel datapath needs its module: run `sudo modprobe openvswitch`"
    if _works_in_a_namespace("ovs-dpctl", "add-dp", "trial"):
        return None
    return "the kernel datapath's module is loaded, but refuses this user: use --datapath user"


def netem() -> str | None:
    if _works_in_a_namespace("tc", "qdisc", "add", "dev", "lo", "root", "netem", "delay", "1ms"):
        return None
    return "delay needs netem, which this kernel lacks: run `sudo modprobe sch_netem`"


def nftables() -> str | None:
    if lack := programs({"nft": "nftables"}):
        return f"loss and long queues need nftables, but {lack}"
    sample = shaping.Shape(CableSettings(bandwidth=1, loss=1))
    rules = shaping.nft_lines("lo", shaping.Shape(), sample, queues_copies=True)
    if _works_in_a_namespace("nft", "; ".join(rules)):
        return None
    return (
        "loss and long queues need nftables' egress hook, from Linux 5.16 and nft 1.0.1: "
        "run `sudo modprobe -a nft_fwd_netdev nft_dup_netdev nft_numgen`, or upgrade"
    )


def open_files(fabric: Fabric) -> str | None:
    # The controller has a socket for each bridge, and the keeper two for each namespace.
    needed = 100 + max(len(fabric.nodes), 3 * fabric.servers)
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if needed <= allowed:
        return None
    return f"{fabric.spec} needs {needed:,} open files, not {allowed:,}: raise `ulimit -Hn`"


def memory(fabric: Fabric, options: LabOptions) -> str | None:
    needed, free = megabytes_for(fabric, options), megabytes_free()
    if needed <= free:
        return None
    native = "" if options.routing == "native" else ", or use --routing native"
    return (
        f"{fabric.spec} needs about {needed:,.0f} MB of memory, and {free:,.0f} MB is free: "
        f"choose a smaller size{native}"
    )


def megabytes_for(fabric: Fabric, options: LabOptions) -> float:
    daemons = len(fabric.nodes) / machine.bridges_per_daemon(fabric, options.datapath)
    links = fabric.cable_count + fabric.servers
    rules = _rule_estimate(fabric, options) if options.is_ours else 0
    per_link = _MB_PER_LINK
    if options.offload and machine.can_afford_offload(fabric, options.datapath):
        per_link += _MB_PER_OFFLOADED_LINK
    return _MB_FIXED + daemons * _MB_PER_DAEMON + links * per_link + rules * _MB_PER_RULE


def _rule_estimate(fabric: Fabric, options: LabOptions) -> int:
    hops = sum(map(len, fabric.adjacency))
    for_tunnels = 6 * hops * fabric.connectivity
    for_dead_servers = 8 * hops + 4 * fabric.servers * fabric.connectivity**2
    for_protection = for_tunnels + for_dead_servers
    routes_by_prefix = options.routing == "native" and not fabric.has_native_detours
    return for_protection if routes_by_prefix else for_protection + fabric.servers**2 // 2


def megabytes_free() -> float:
    free = int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0]) / 1024
    group = Path("/sys/fs/cgroup")  # a container's own limit
    with suppress(OSError, ValueError):
        limit, used = (int((group / f"memory.{name}").read_text()) for name in ("max", "current"))
        cached = int(re.findall(r"(?m)^file (\d+)", (group / "memory.stat").read_text())[0])
        return min(free, (limit - used + cached) / 2**20)
    return free


def _works_in_a_namespace(*command: str) -> bool:
    try:
        trial = subprocess.run(
            [*machine.unshare_command(), *command],
            capture_output=True,
            env=machine.environment(),
            timeout=TRIAL_LIMIT,
        )
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return False
    return trial.returncode == 0
