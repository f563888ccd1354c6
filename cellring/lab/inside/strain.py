"""Reads what forwarding has cost each Open vSwitch daemon, and what it was too slow to take in."""

import os
import re
from contextlib import suppress
from pathlib import Path

from cellring.lab.inside import namespaces
from cellring.lab.inside.vswitch import VSwitch
from cellring.lab.requests import Strain

_SOCKET_DROPS = re.compile(r"skmem:\(.*\bd([0-9]+)\)")
_LOST_UPCALLS = re.compile(r"lookups:.* lost:([0-9]+)")
_USER_TIME, _SYSTEM_TIME = 11, 12  # fields of /proc/PID/stat, after the name


def strain_of(vswitch: VSwitch, datapath: str) -> Strain:
    dropped = _lost_upcalls(vswitch) if datapath == "kernel" else _socket_drops(vswitch)
    return Strain(_forwarding_seconds(vswitch), dropped)


def _lost_upcalls(vswitch: VSwitch) -> int:
    """The kernel hands the daemon each frame that it has no cached flow for."""
    return sum(int(count) for count in _LOST_UPCALLS.findall(vswitch.run("ovs-dpctl", "show")))


def _socket_drops(vswitch: VSwitch) -> int:
    with namespaces.entered(vswitch.namespace):
        sockets = namespaces.run("ss", "--packet", "--memory")
    return sum(int(count) for count in _SOCKET_DROPS.findall(sockets))


def _forwarding_seconds(vswitch: VSwitch) -> float:
    """The processor time of the daemon's main thread, which does all userspace forwarding."""
    with suppress(OSError, ValueError):  # a daemon that has died is reported elsewhere
        pid = int(Path(vswitch.environment["OVS_RUNDIR"], "ovs-vswitchd.pid").read_text())
        fields = Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[_USER_TIME]) + int(fields[_SYSTEM_TIME])) / os.sysconf("SC_CLK_TCK")
    return 0.0
