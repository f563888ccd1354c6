"""How a lab uses the machine."""

import math
import os
import resource
from pathlib import Path

from cellring.topologies import Fabric

MAX_OPEN_FILES = 65_536  # mnexec closes every possible descriptor, one by one
STOCK_NEIGHBOUR_LIMIT = 1_024
MAX_OFFLOADED_LINKS = 4_000
MAX_RESERVING = 1_024  # servers; their million ARP entries take half a gigabyte

NEUTRAL_FOLDER = "/"
"""Where our Python processes start. `python -m` looks for modules in its folder first, and a
user's folder may well hold a `random.py` or a checkout of `ryu`."""


def environment() -> dict[str, str]:
    """For the processes that a lab starts."""
    variables = dict(os.environ)
    if os.geteuid() != 0:  # Debian leaves these off an ordinary user's PATH
        variables["PATH"] = variables.get("PATH", os.defpath) + ":/usr/local/sbin:/usr/sbin:/sbin"
    if python_path := variables.get("PYTHONPATH"):
        folders = (str(Path(folder).absolute()) for folder in python_path.split(":"))
        variables["PYTHONPATH"] = ":".join(folders)
    return variables


def bridges_per_daemon(fabric: Fabric, datapath: str) -> int:
    """A daemon polls all its ports for every packet, but each one costs memory and wake-ups.

    The cube root balances the two: 2 for hypercube,6, 5 for dcell,4,2, 9 for dcell,6,2.
    Where the kernel forwards, a daemon's size costs time only when one of its links changes.
    """
    if datapath == "kernel":
        return max(2, math.isqrt(len(fabric.nodes)))
    return max(2, int(0.72 * math.pow(len(fabric.nodes), 1 / 3)))


def can_afford_offload(fabric: Fabric, datapath: str) -> bool:
    """In userspace, offload's buffers at every port make a lab about a quarter larger."""
    return datapath == "kernel" or fabric.cable_count + fabric.servers <= MAX_OFFLOADED_LINKS


def neighbour_limit() -> int:
    """How many ARP entries all namespaces may have between them. A container cannot see it."""
    setting = Path("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
    return int(setting.read_text()) if setting.exists() else STOCK_NEIGHBOUR_LIMIT


def would_fill_neighbour_table(fabric: Fabric, limit: int) -> bool:
    """Whether to reserve an entry for every pair. Half the table is left for the machine."""
    return limit // 2 < fabric.servers**2 and fabric.servers <= MAX_RESERVING


def unshare_command() -> list[str]:
    as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return ["unshare", *as_user, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]


def nsenter_command(pid: int) -> list[str]:
    """Into the namespaces of a lab's first process. Only the command's children join its PIDs."""
    as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
    return ["nsenter", "--target", str(pid), *as_user, "--mount", "--pid", "--net", "--no-fork"]


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))
