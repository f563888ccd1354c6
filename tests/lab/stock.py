"""Runs stock Mininet where it can harm nothing."""

import re
import shlex
import subprocess

from tests.helpers import CELLRING, ROOT

# mn cleans up the whole machine on any error, so it gets a machine of its own to believe in.
# The checkout is put back, in case it was under /tmp.
PRIVATE_MACHINE = f"""
set -e
checkout={shlex.quote(str(ROOT))}
mount -t tmpfs none /run; mkdir /run/checkout; mount --rbind "$checkout" /run/checkout
mount -t tmpfs none /tmp; mkdir -p "$checkout"; mount --rbind /run/checkout "$checkout"
mount -t sysfs none /sys
for global in fs kernel net/core; do mount -o bind,ro /proc/sys/$global /proc/sys/$global; done
mkdir /run/openvswitch; export OVS_DBDIR=/run OVS_LOGDIR=/run HOME=/run TMPDIR=/tmp
ip link set lo up
ovsdb-tool create
ovsdb-server --remote=punix:db.sock --detach --pidfile -vconsole:off
ovs-vsctl --no-wait init
ovs-vswitchd --detach --pidfile -vconsole:off
await() {{ timeout 60 sh -c "until $1; do sleep 0.1; done"; }}
"""


def in_private_machine(script):
    command = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child", "bash"]
    done = subprocess.run(
        [*command, "-c", PRIVATE_MACHINE + script],
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def with_controller(spec, script, cellring_command=CELLRING):
    start = (
        f"{cellring_command} controller {spec} 2>/run/log & await 'ss -ltn | grep 127.0.0.1:6653'"
    )
    return in_private_machine(f"{start}\n{script}\ncat /run/log")


def mn(spec, prompt_lines, cellring_command=CELLRING):
    """Debian's own mn. `await WORDS` at its prompt waits for the controller to say them."""
    waiting = "sh timeout 60 sh -c 'until grep -q \"\\1\" /run/log; do sleep 0.1; done'"
    lines = re.sub(r"(?m)^await (.*)", waiting, "\n".join(prompt_lines))
    custom = f'--custom "$({cellring_command} mn-custom)"'
    options = f"{custom} --topo {spec} --controller remote --nolistenport"
    return f"/usr/bin/mn {options} <<'END'\n{lines}\nEND"
