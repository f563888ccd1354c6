"""The controller against bridges that misbehave."""

import re
import socket
import struct
import sys

import pytest

from cellring import Lab
from cellring.controller.openflow.encode import as_dumped
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.updates.versions import loadable
from cellring.topologies import Network
from tests.helpers import wait_until
from tests.lab.support import assert_delivers, ofctl, rules_of, signal_program


@pytest.fixture(scope="module", params=["os-ken", "ryu"])
def lab(request):
    with Lab("dcell,3,1", framework=request.param) as lab:
        yield lab


def assert_in_line(lab):
    wait_until(lambda: lab.status()["converged"] and lab.verify()["differences"] == [])
    assert_delivers(lab, lab.status()["faults"], origins=[0])


def await_error(lab, words):
    wait_until(lambda: any(words in error for error in lab.status()["errors"]))


def reconnect(lab, bridge):
    lab.run(bridge, "ovs-appctl", "bridge/reconnect", bridge)


def flow_ages(lab, bridge):
    return [
        float(age) for age in re.findall(r"duration=([0-9.]+)s", ofctl(lab, "dump-flows", bridge))
    ]


def test_rules_changed_by_hand_are_put_right_and_nothing_else_is_touched(lab):
    intended = rules_of(lab, lab.fabric.nodes)
    lab.fail("controller")
    ofctl(lab, "del-flows", "s0", "table=6")
    ofctl(lab, "mod-flows", "s1", "table=0,in_port=1,actions=drop")
    ofctl(lab, "add-flow", "s2", "priority=999,tcp,tp_dst=80,reg3=1,actions=clone(ct(commit))")
    ofctl(lab, "add-group", "s2", "group_id=77,type=select,bucket=weight:5,output:2")
    ofctl(lab, "mod-group", "s3", "group_id=2,type=all,bucket=output:3")
    ofctl(lab, "del-groups", "w0", "group_id=1")
    before = {bridge: flow_ages(lab, bridge) for bridge in ("s0", "s5")}
    lab.restore("controller")
    lab.wait_converged()
    assert rules_of(lab, lab.fabric.nodes) == intended
    for bridge, ages_before in before.items():
        ages = flow_ages(lab, bridge)
        elapsed = max(ages) - max(ages_before)  # any flow that was written again is younger
        assert sum(age > elapsed for age in ages) == len(ages_before)


def test_a_bridge_that_comes_back_empty_is_refilled(lab):
    ofctl(lab, "del-flows", "s4")
    ofctl(lab, "del-groups", "s4")
    reconnect(lab, "s4")
    assert_in_line(lab)


def test_bridges_keep_trying_a_dead_controller_without_backing_off():
    with Lab("hypercube,1") as lab:
        assert_delivers(lab)
        lab.fail("controller")
        wait_until(lambda: len(re.findall("s0<->.*connection failed", daemon_log(lab))) >= 3)
        assert "waiting 4 seconds" not in daemon_log(lab)


def daemon_log(lab):
    return lab.run("s0", "sh", "-c", "cat $OVS_LOGDIR/ovs-vswitchd.log").stdout


def test_an_error_is_shown_and_the_bridge_brought_back_in_line(lab):
    full = ("--", "--id=@t", "create", "Flow_Table", "flow_limit=1", "overflow_policy=refuse")
    lab.run("s2", "ovs-vsctl", *full, "--", "set", "Bridge", "s2", "flow_tables:2=@t")
    lab.fail("h0-h3")
    await_error(lab, "s2 refused a change: OFPFMFC_TABLE_FULL")
    lab.run("s2", "ovs-vsctl", "clear", "Bridge", "s2", "flow_tables")
    assert_in_line(lab)
    lab.restore("h0-h3")
    assert_in_line(lab)


def test_a_bridge_that_stops_reading_does_not_hold_up_the_rest(lab):
    signal_program(lab, "s11", "ovs-vswitchd", "STOP")
    try:
        lab.fail("h1")
        wait_until(lambda: re.search(r"going on without .*\bs11\b", str(lab.status()["errors"])))
        frozen = lab.status()["unreachable"]
        assert "s11" in frozen
        wait_until(lambda: not {"h1", "h11"} & set(lab.status()["ring"]["order"]))
        wait_until(
            lambda: (
                lab.status()["repairs"][-1]["confirmed_at"]
                > lab.status()["repairs"][-1]["heard_at"] + 3
            )
        )
        assert_delivers(lab, ["h1", *frozen], origins=[0])
    finally:
        signal_program(lab, "s11", "ovs-vswitchd", "CONT")
    lab.restore("h1")
    assert_in_line(lab)


def impostor(lab, dpid):
    """Connects to the lab's own controller, and gets through the handshake as this dpid."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(30)
    connection.connect(f"/proc/{lab.status()['pid']}/root/run/cellring/controller.sock")

    def answer(request_type, reply_type, body):
        while True:
            _, kind, length, xid = struct.unpack("!BBHI", connection.recv(8, socket.MSG_WAITALL))
            if length > 8:
                connection.recv(length - 8, socket.MSG_WAITALL)
            if kind == request_type:
                return connection.sendall(
                    struct.pack("!BBHI", 4, reply_type, 8 + len(body), xid) + body
                )

    answer(0, 0, b"")  # hello
    answer(5, 6, struct.pack("!QIBB2xII", dpid, 0, 254, 0, 0, 0))  # features
    answer(18, 19, struct.pack("!HH4x", 13, 0))  # no ports
    return connection


def test_an_unknown_dpid_and_malformed_messages_harm_nothing(lab):
    before = rules_of(lab, lab.fabric.nodes)
    with impostor(lab, 0xBAD) as connection:
        await_error(lab, "ignoring dpid 0xbad")
        connection.sendall(struct.pack("!BBHI", 4, 12, 11, 0) + b"bad")  # a truncated port status
        wait_until(
            lambda: "alformed" in lab.run("s0", "cat", "/run/cellring/controller.log").stdout
        )
    assert rules_of(lab, lab.fabric.nodes) == before
    lab.fail("h0-h3")
    assert_in_line(lab)
    lab.restore("h0-h3")
    assert_in_line(lab)


def test_a_bridge_that_connects_twice(lab):
    with impostor(lab, lab.fabric.dpid(2)) as connection:
        while connection.recv(4096):
            pass  # until the real bridge reconnects, and displaces this one
    assert_in_line(lab)


def test_the_bridges_dump_flows_in_the_very_bytes_that_the_controller_expects(lab):
    """A flow that comes back in other bytes has to be parsed, which makes a restart slow."""
    assert_in_line(lab)
    script = (
        "from cellring.lab.inside import management, namespaces;"
        "dump = management.read(next(namespaces.RUN.glob('*/s0.mgmt')));"
        "print(*(record.hex() for record in dump.flow_records))"
    )
    dumped = set(lab.run("controller", sys.executable, "-c", script).stdout.split())
    compiler, status = Compiler(lab.fabric), lab.status()
    cut = Network.without(lab.fabric, status["faults"]).cut
    flows = loadable(compiler, cut, status["version"])[0].flows
    assert dumped == {as_dumped(*flow).hex() for flow in flows.items()}


def test_a_check_leaves_no_cached_flows_to_slow_the_next_repair(lab):
    def cached():
        return lab.run("s0", "ovs-appctl", "dpctl/dump-flows").stdout

    lab.run("h0", "ping", "-c1", lab.ip("h5"))
    assert cached()
    assert lab.check()["ok"]
    assert "eth_type(0x0800)" not in cached()
