"""Checks by real packets that several lab tests share."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from cellring.lab.inside import management
from cellring.topologies import Network
from cellring.topologies.model.fabric import cable_between
from cellring.traffic.checks import check_broadcasts, check_pairs, pairs_within
from tests.helpers import wait_until


def assert_delivers(lab, failed=(), origins=None, most_pairs=None):
    """Every connected pair, and a broadcast from each origin, in 1500-byte packets."""
    parts = Network.without(lab.fabric, failed).parts
    pairs = check_pairs(lab, pairs_within(parts, most_pairs))
    assert (pairs.missing, pairs.repeated) == ([], []), failed
    origins = range(lab.fabric.servers) if origins is None else origins
    broadcasts = check_broadcasts(lab, origins, parts)
    assert (broadcasts.missing, broadcasts.repeated) == ([], []), failed


def on_every_daemon(lab, script):
    """Run a shell script with the ovs- tools pointed at each daemon in turn."""
    loop = f"for OVS_RUNDIR in /run/cellring/ovs*; do export OVS_RUNDIR; {script} & done; wait"
    return lab.run("s0", "sh", "-ec", loop).stdout


def await_failover(lab, failed):
    """With no controller to ask, wait until the bridges themselves have acted on the faults."""
    fabric, cut = lab.fabric, Network.without(lab.fabric, failed).cut
    run = Path(f"/proc/{lab.status(read_bridges=False)['pid']}/root/run/cellring")
    sockets = {fabric.node(path.stem): path for path in run.glob("ovs*/[sw]*.mgmt")}

    def has_noticed(node):
        live = {port.number for port in management.read(sockets[node]).ports() if port.is_live}
        ports = fabric.ports(node).items()
        return all((port in live) != (cable_between(node, far) in cut) for port, far in ports)

    for node in fabric.nodes:
        wait_until(partial(has_noticed, node))
    lab.forget_cached_flows()


def frames_on_cables(lab):
    return sum(frames for frames, _ in lab.cable_load().values())


def ofctl(lab, command, bridge, *arguments, **options):
    line = ("ovs-ofctl", "-O", "OpenFlow13", command, bridge, *arguments)
    return lab.run(bridge, *line, **options).stdout


def rules_of(lab, nodes):
    return [sorted("\n".join(dump).splitlines()) for dump in lab.dumps(nodes)]


def processes_in(namespace):
    """The live processes of a PID namespace, named as /proc/PID/ns/pid reads."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "ns/pid").readlink() == namespace and (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def pid_namespace(pid):
    return Path(f"/proc/{pid}/ns/pid").readlink()


def signal_program(lab, bridge, program, signal_name):
    """Signal the ovs-vswitchd or ovsdb-server that serves this bridge."""
    lab.run(bridge, "sh", "-c", f'kill -{signal_name} "$(cat $OVS_RUNDIR/{program}.pid)"')


def signal_controller(lab, signal_name):
    lab.run("s0", "sh", "-c", f"kill -{signal_name} {lab.status()['controller_pid']}")


def network_failures(result):
    """A machine too busy to keep a rate or a schedule is no fault of the network's."""
    return [each for each in result["failures"] if "could not keep its" not in each]
