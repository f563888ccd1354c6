"""Makes `sh` at the prompt behave as on stock Mininet, which has one daemon for all bridges."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from cellring.lab.inside.namespaces import RUN
from cellring.lab.inside.network import LabNetwork

_USUAL_RUN = Path("/run/openvswitch")
_TOOLS, _DAEMON_OF = RUN / "bin", RUN / "daemon-of"

# Ask the daemon of the first bridge or port that is named, or else every daemon in turn.
_DISPATCH = """#!/bin/sh
[ -n "$OVS_RUNDIR" ] && exec {program} "$@"
for word; do
    [ -L "{daemon_of}/$word" ] && OVS_RUNDIR="{daemon_of}/$word" exec {program} "$@"
done
for folder in {folders}; do
    OVS_RUNDIR=$folder {program} "$@" || exit
done
"""
_CELLRING = """#!/bin/sh
exec {python} {script} "$@"
"""


def furnish_prompt(network: LabNetwork) -> None:
    for folder in (_USUAL_RUN, _TOOLS, _DAEMON_OF):
        folder.mkdir()
    for bridge in network.bridges:
        management_socket = bridge.vswitch.management_socket(bridge.name)
        (_USUAL_RUN / management_socket.name).symlink_to(management_socket)
        for name in (bridge.name, *bridge.intfNames()):
            (_DAEMON_OF / name).symlink_to(management_socket.parent)

    folders = " ".join(str(RUN / vswitch.namespace) for vswitch in network.nodes_on)
    for tool in ("ovs-vsctl", "ovs-appctl"):
        program = shlex.quote(shutil.which(tool) or tool)
        _install(tool, _DISPATCH.format(program=program, daemon_of=_DAEMON_OF, folders=folders))
    # Under sudo, the user's own `cellring` is seldom on PATH.
    _install("cellring.main", "from cellring.cli import main\nmain()\n")
    python = shlex.quote(sys.executable)
    _install("cellring", _CELLRING.format(python=python, script=_TOOLS / "cellring.main"))
    os.environ["PATH"] = f"{_TOOLS}:{os.environ['PATH']}"


def _install(name: str, script: str) -> None:
    (_TOOLS / name).write_text(script)
    (_TOOLS / name).chmod(0o755)
