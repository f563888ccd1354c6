"""How a lab uses the machine."""

import math
import os
import resource
from pathlib import Path

from cellring.topologies import Fabric

MAX_OPEN_FILES = 65_536  # mnexec closes every possible descriptor, one by one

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


def bridges_per_daemon(fabric: Fabric) -> int:
    """A daemon polls all its ports for every packet, but each one costs memory and wake-ups.

    The cube root balances the two: 2 for hypercube,6, 5 for dcell,4,2, 9 for dcell,6,2.
    """
    return max(2, int(0.72 * math.pow(len(fabric.nodes), 1 / 3)))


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
