"""Checks by real packets that several lab tests share."""

import json
import re

from testbed.traffic.checks import check_broadcasts, check_pairs, pairs_within
from tests.helpers import wait_until
from topologies import Network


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
    loop = f"for OVS_RUNDIR in /run/cellring/ovs*; do export OVS_RUNDIR; {script}; done"
    return lab.run("s0", "sh", "-ec", loop).stdout


def await_failover(lab, failed):
    """With no controller to ask, wait until the bridges themselves have acted on the faults."""
    dark = Network.without(lab.fabric, failed).cut
    ends = {lab.fabric.interface(*end) for a, b in dark for end in ((a, b), (b, a))}
    query = 'ovs-vsctl --bare --columns=name find Interface link_state=down type=\\"\\"'
    cabled = re.compile(r"w\d+-eth\d+|s\d+-eth(?!1\b)\d+")
    wait_until(lambda: set(cabled.findall(on_every_daemon(lab, query))) == ends)
    on_every_daemon(lab, "ovs-appctl revalidator/wait")


def cable_packets(lab):
    """Frames sent so far on all cables, from the interfaces' own counters."""
    script = "ip -n $(basename $OVS_RUNDIR) -json -stats link show type veth"
    links = [
        link for line in on_every_daemon(lab, script).splitlines() for link in json.loads(line)
    ]
    return sum(
        link["stats64"]["tx"]["packets"]
        for link in links
        if "ifname" in link and not re.fullmatch(r"s\d+-eth1", link["ifname"])
    )


def flows_on(lab, bridge, *options):
    dump = lab.run(bridge, "ovs-ofctl", "-O", "OpenFlow13", *options, "dump-flows", bridge).stdout
    return sorted(dump.splitlines())


def rules_on(lab, bridge):
    groups = lab.run(bridge, "ovs-ofctl", "-O", "OpenFlow13", "dump-groups", bridge).stdout
    return flows_on(lab, bridge, "--no-stats") + sorted(groups.splitlines()[1:])
