"""Stock Mininet, stock Ryu, an installed wheel and an ordinary user."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.helpers import CELLRING, cellring

ROOT = Path(__file__).parents[2]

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


EXERCISE = [
    "await faults: none",
    "pingall",
    "py net.iperf([h0, h1], seconds=1)",
    "py [h.cmd('sysctl net.ipv4.icmp_echo_ignore_broadcasts=0') for h in net.hosts] and None",
    "py h0.cmd('ping -b -c2 10.255.255.255')",
    "py net.configLinkStatus('s0', s0.intfs[max(s0.intfs)].link.intf2.node.name, 'down')",
    "await faults: h0-",
    "pingall",
]


@pytest.mark.parametrize(
    ("spec", "servers"),
    [
        ("dcell,4,1", 20),
        ("hypercube,3", 8),
        ("octagon,1", 8),
        ("buscube,3,2", 8),
        ("bcube,n=2,k=1", 4),
        ("ficonn,4,1", 12),
    ],
)
def test_stock_mn(spec, servers):
    shown = with_controller(spec, mn(spec, EXERCISE))
    assert shown.count("*** Results: 0% dropped") == 2, shown
    assert "bits/sec" in shown
    assert len(re.findall(r"from 10\.0\.[1-9]\d*\.1: icmp_seq=1 ", shown)) == servers - 1
    assert "does not match" not in shown


@pytest.mark.parametrize(
    ("wired_as", "complaint"),
    [
        ("hypercube,3", "it has ports [1, 2, 3, 4], not [1, 2, 3]"),
        ("dcell,3,1,rule=beta", "should lead to"),
    ],
)
def test_the_controller_says_when_the_network_is_not_its_spec(wired_as, complaint):
    assert complaint in with_controller("dcell,3,1", mn(wired_as, ["await does not match"]))


@pytest.mark.parametrize("family", ["dcell", "hypercube", "octagon"])
def test_the_mininet_scripts(family):
    script = ROOT / f"scripts/mininet_{family}.py"
    (spec,) = re.findall(r'FabricTopo\("(.*)"\)', script.read_text())
    shown = with_controller(spec, f"{sys.executable} {script}")
    assert shown.count(" 0% dropped (2/2") == 2, shown


def test_ryus_own_manager_beside_ofctl_rest():
    manual = (ROOT / "docs/ecosystem.md").read_text()
    (config,), (start,) = (
        re.findall(f"(?s)```{kind}\n(.*?)```", manual) for kind in ("ini", "sh ryu")
    )
    ask = "sh curl -s --noproxy '*' 127.0.0.1:8080/stats/portdesc/1"
    script = [
        f"cd /run; echo {shlex.quote(config)} >cellring.conf",
        f"(PATH={Path(sys.executable).parent}; {start}) 2>/run/log &",
        "await 'ss -ltn | grep 127.0.0.1:6653'",
        mn("dcell,4,1", ["await faults: none", "pingall", ask]),
    ]
    shown = in_private_machine("\n".join(script))
    assert "0% dropped (380/380" in shown
    assert '"name": "s0-eth3"' in shown


@pytest.fixture(scope="module")
def installed():
    """cellring from a wheel, on the system's Python, in a folder that any user may read."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        source = shutil.copytree(
            ROOT,
            folder / "source",
            symlinks=True,
            ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"),
        )
        pip = [sys.executable, "-m", "pip", "--quiet"]
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, source], check=True)
        shutil.rmtree(source)
        subprocess.run(
            ["/usr/bin/python3", "-m", "venv", "--without-pip", folder / "venv"], check=True
        )
        wheel = next(folder.glob("*.whl"))
        subprocess.run(
            [*pip, "--python", folder / "venv/bin/python", "install", "--no-compile", wheel],
            check=True,
        )
        yield folder / "venv/bin/cellring"


def as_nobody(script, tun_mode):
    """With a /dev/net/tun of its own, so that the machine's keeps its permissions."""
    tun = f"mount -t tmpfs -o mode=755 none /dev/net; mknod -m {tun_mode} /dev/net/tun c 10 200"
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups env -i PATH=/usr/bin:/bin HOME=/"
    line = f"{tun}; cd /; {nobody} sh -ec {shlex.quote(script)}"
    return subprocess.run(["unshare", "--mount", "sh", "-ec", line], capture_output=True, text=True)


def test_a_wheel_has_its_templates_examples_and_custom_file(installed, tmp_path):
    subprocess.run([installed, "examples", tmp_path], check=True)
    subprocess.run([installed, "drill", "own-graph.yaml", "-o", "out"], cwd=tmp_path)
    assert "Tromsø" in (tmp_path / "out/report.html").read_text()
    shown = with_controller("hypercube,2", mn("hypercube,2", EXERCISE[:2], installed), installed)
    assert "0% dropped (12/12" in shown


def test_an_ordinary_user_runs_labs_and_drills(installed):
    drill = as_nobody(f"{installed} drill hypercube,2 --json", "666")
    assert all(check["ok"] for check in json.loads(drill.stdout)["checks"]), drill.stderr
    ping = f"{installed} exec h0 -- ping -c1 10.0.3.1"
    lab = f"{installed} up hypercube,2; trap '{installed} down' EXIT; {ping}"
    assert " 0% packet loss" in as_nobody(lab, "666").stdout


def test_without_privilege_the_remedy_is_the_exact_command(installed):
    refused = as_nobody(f"{installed} info dcell,4,1; {installed} up dcell,4,1", "600")
    assert (refused.returncode, "servers" in refused.stdout) == (2, True)
    assert f"`sudo {installed} up dcell,4,1`" in refused.stderr


def test_one_user_cannot_reach_anothers_lab(installed, cellring_lab):
    lab = cellring_lab("hypercube,1")
    assert "no lab called" in as_nobody(f"{installed} fail h0 --lab {lab.name}", "666").stderr
    knock = (
        "import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); "
        f"s.connect('\\0cellring/0/{lab.name}'); print(s.recv(9))"
    )
    assert as_nobody(f"python3 -c {shlex.quote(knock)}", "666").stdout == "b''\n"  # hung up on
    assert cellring("status", "--lab", lab.name).stdout.count("none") == 1
