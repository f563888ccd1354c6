"""How a lab uses the machine."""

import math
import os
import resource
import sys

from cellring.topologies import Fabric

MAX_OPEN_FILES = 65_536  # mnexec closes every possible descriptor, one by one


def environment() -> dict[str, str]:
    """Debian leaves the sbin folders off an ordinary user's PATH."""
    sbin = "" if os.geteuid() == 0 else ":/usr/local/sbin:/usr/sbin:/sbin"
    return {**os.environ, "PATH": os.environ.get("PATH", os.defpath) + sbin}


def bridges_per_daemon(fabric: Fabric) -> int:
    """A daemon polls all its ports for every packet, but each one costs memory and wake-ups.

    The cube root balances the two: 2 for hypercube,6, 5 for dcell,4,2, 9 for dcell,6,2.
    """
    return max(2, int(0.72 * math.pow(len(fabric.nodes), 1 / 3)))


def unshare_command() -> list[str]:
    as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return ["unshare", *as_user, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]


def python_module(module: str) -> list[str]:
    """Like `python -m`, but a `controller.py` in the user's folder cannot stand in for ours."""
    ours = "del sys.path[0]"
    return [sys.executable, "-c", f"import sys; {ours}; from {module} import main; main()"]


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))
