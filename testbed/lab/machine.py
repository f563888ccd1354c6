"""What a lab needs of the machine, checked before anything starts."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from testbed.lab.options import LabError, LabOptions
from topologies import Fabric

MAX_SERVERS = 4_096
MAX_DAEMONS = 128
MIN_BRIDGES_PER_DAEMON = 2
MAX_OPEN_FILES = 65_536  # mnexec closes every possible descriptor, one by one

PACKAGES = {
    "ethtool": "ethtool",
    "ifconfig": "net-tools",
    "ip": "iproute2",
    "mnexec": "mininet",
    "nsenter": "util-linux",
    "ovs-vsctl": "openvswitch-switch",
    "ovs-vswitchd": "openvswitch-switch",
    "ovsdb-server": "openvswitch-switch",
    "ovsdb-tool": "openvswitch-switch",
    "tc": "iproute2",
    "unshare": "util-linux",
}


def search_path() -> str:
    """Debian leaves the sbin folders off an ordinary user's PATH."""
    given = os.environ.get("PATH", os.defpath)
    return given if os.geteuid() == 0 else f"{given}:/usr/local/sbin:/usr/sbin:/sbin"


def bridges_per_daemon(fabric: Fabric) -> int:
    """A daemon polls all its ports for every packet, so fewer is faster; but each takes memory."""
    return max(MIN_BRIDGES_PER_DAEMON, -(-len(fabric.nodes) // MAX_DAEMONS))


def unshare_command() -> list[str]:
    as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return ["unshare", *as_user, "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]


def python_module(module: str) -> list[str]:
    """Like `python -m`, but a `controller.py` in the user's folder cannot stand in for ours."""
    ours = f"sys.path[0] = {str(Path(__file__).parents[2])!r}"
    return [sys.executable, "-c", f"import sys; {ours}; from {module} import main; main()"]


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))


def require(fabric: Fabric, options: LabOptions) -> None:
    """Raise the first reason why this lab could not start."""
    fabric.require_at_most(MAX_SERVERS, "a lab")
    for lack in _lacks(fabric, options):
        raise LabError(lack)


def _lacks(fabric: Fabric, options: LabOptions) -> Iterator[str]:
    if missing := [name for name in PACKAGES if not shutil.which(name, path=search_path())]:
        packages = " ".join(sorted({PACKAGES[name] for name in missing}))
        yield f"cannot find {', '.join(missing)} on PATH: run `sudo apt install {packages}`"
    if options.framework == "ryu" and not (find_spec("ryu") and find_spec("eventlet")):
        yield "Ryu is not installed: run `scripts/setup ryu`, or leave out --framework"
    if lack := _lack_of_privilege():
        yield lack


def _lack_of_privilege() -> str | None:
    tun = Path("/dev/net/tun")
    if not tun.exists():
        return (
            f"Open vSwitch needs {tun}: run `sudo modprobe tun`, or give the container that device"
        )
    trial = [*unshare_command(), "ip", "link", "set", "lo", "up"]
    environment = {**os.environ, "PATH": search_path()}
    refused = subprocess.run(trial, capture_output=True, env=environment).returncode
    if not refused and os.access(tun, os.R_OK | os.W_OK):
        return None
    cause = "make network namespaces" if refused else f"open {tun}"
    if os.geteuid() == 0:
        return (
            f"root here lacks the privilege to {cause}: in a container, start it with --privileged"
        )
    command = shlex.join([str(Path(sys.argv[0]).absolute()), *sys.argv[1:]])
    return f"a lab needs root here, as this user may not {cause}: run `sudo {command}`"
