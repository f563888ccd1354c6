"""Reading rule text and folders of it."""

import random
import re

import pytest

from cellring import InputError, verify, write_rules
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.updates.versions import loadable
from cellring.rules.foreign_actions import PopVlan
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import parse_files, parse_listing
from cellring.rules.values import Output
from cellring.topologies import parse_spec
from tests.rules.examples import GROUP_1, REFUSED_FLOWS, REFUSED_GROUPS, SAME_MEANING


def verify_files(folder, flows, groups=GROUP_1):
    (folder / "s0.flows").write_text(flows)
    (folder / "s0.groups").write_text(groups)
    return verify("hypercube,3", folder)


@pytest.mark.parametrize(("text", "plain"), SAME_MEANING)
def test_text_means_what_it_does_to_open_vswitch(text, plain):
    assert parse_listing("s0", text).rules == parse_listing("s0", plain).rules


@pytest.mark.parametrize(
    "text",
    [
        "NXST_FLOW reply (xid=0x4):\r\n cookie=0x0, duration=1.5s, table=1, n_packets=7, "
        "idle_age=1, priority=5,tcp,in_port=2,nw_dst=10.0.0.0/24,tp_dst=80 actions=output:3\r\n",
        "OFPST_FLOW reply (OF1.3) (xid=0x2):\n cookie=0x1, table=1, send_flow_rem reset_counts "
        'priority=5,tcp,in_port="s0-eth2",nw_dst=10.0.0.0/24,tp_dst=80 actions=output:"s0-eth3"',
        "# mine\n\ntable=1 priority=5 eth_type=0x0800 ip_proto=6 in_port=s0-eth2 "
        "ip_dst=10.0.0.0/255.255.255.0 tcp_dst=0x50 action=3  # web\n",
        "table=1,priority=5,\x1b[36m\x1b[Ktcp\x1b[m\x1b[K,in_port=2,nw_dst=10.0.0.0/24,tp_dst=80 "
        "\x1b[01;31mactions=\x1b[moutput:3",
        "add table=1,\N{NO-BREAK SPACE}priority=5,tcp,in_port=2,nw_dst=10.0.0.0/24,tp_dst=80\t"
        "actions=s0-eth3",
    ],
)
def test_the_same_flow_in_every_spelling(text):
    plain = "table=1,priority=5,in_port=2,tcp,nw_dst=10.0.0.0/24,tp_dst=80,actions=output:3"
    assert parse_files("s0", [1, 2, 3], text).rules == parse_listing("s0", plain).rules


@pytest.mark.parametrize(("text", "cause"), REFUSED_FLOWS)
def test_a_flow_that_open_vswitch_refuses_does_not_verify(tmp_path, text, cause):
    line = len(text.splitlines())
    with pytest.raises(InputError, match=f"s0.flows:{line}: .*{re.escape(cause)}"):
        verify_files(tmp_path, text)


@pytest.mark.parametrize(("text", "cause"), REFUSED_GROUPS)
def test_a_group_that_open_vswitch_refuses_does_not_verify(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"s0.groups:1: .*{re.escape(cause)}"):
        verify_files(tmp_path, "actions=2", text)


def test_a_bridge_may_hold_what_only_openflow_1_0_can_load():
    (actions,) = parse_listing("s0", "actions=pop_vlan,output:2").rules.flows.values()
    assert actions == (PopVlan(), Output(2))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in_port=1", "needs actions="),
        ("inport=1,actions=2", "unknown field"),
        ("ip,nw_dst=10.0.0.999,actions=2", "999"),
        ("actions=output:s1-eth2", "no port"),
        ("priority=70000,actions=drop", "16 bits"),
        ("delete in_port=1", "delete is not supported"),
    ],
)
def test_a_bad_line_is_reported_with_its_place(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"s0.flows:3: .*{re.escape(cause)}"):
        verify_files(tmp_path, f"# mine\n\n{line}")


def test_no_damage_to_a_line_gives_anything_but_a_clear_error():
    rules = loadable(Compiler(parse_spec("dcell,2,1")), frozenset())[0]
    lines = {
        "flows_text": render.flows_file(rules).splitlines(),
        "groups_text": render.groups_file(rules).splitlines(),
    }
    chance, refused = random.Random(1), 0
    for _ in range(1_500):
        kind = chance.choice(list(lines))
        line = chance.choice(lines[kind])
        at = chance.randrange(len(line))
        typo = chance.choice([*"(),=:/[]-> x9", ""])
        texts = {"flows_text": "", kind: line[:at] + typo + line[at + chance.randrange(4) :]}
        try:
            parse_listing("s0", **texts)
        except InputError:
            refused += 1
    assert 500 < refused < 1_500


def test_written_rules_read_back_and_are_never_overwritten_silently(tmp_path):
    write_rules("bcube,2,1", tmp_path, routing="multipath")
    assert verify("bcube,2,1", tmp_path, failures=1)["ok"]
    with pytest.raises(InputError, match="already has rules"):
        write_rules("bcube,2,1", tmp_path)
    with pytest.raises(InputError, match="another topology"):
        verify("hypercube,1", tmp_path)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("s0.flows.txt", "s0.flows"),
        ("s0.FLOWS", "s0.flows"),
        ("S0.flows", "s0.flows"),
        ("s0.flow", "s0.flows"),
        ("s0.flows ", "s0.flows"),
        ("s0.txt", "s0.flows"),
        ("s0", "s0.flows"),
        ("flows_s0.txt", "s0.flows"),
        ("s0.flows.bak", "s0.flows"),
        ("s1.flows.txt", "s1.flows"),
        ("s1.Groups", "s1.groups"),
        ("s9.flows.txt", "<bridge>.flows"),
    ],
)
def test_a_misnamed_file_is_not_skipped(tmp_path, name, meant):
    for each in (name, "s1.flows"):
        (tmp_path / each).write_text("actions=flood")
    with pytest.raises(InputError, match=f"{re.escape(name)} .* name it {meant}"):
        verify("hypercube,1", tmp_path)


def test_other_files_may_lie_beside_the_rules(tmp_path):
    write_rules("hypercube,1", tmp_path)
    for name in (
        "README.md",
        "make_flows.py",
        "s0.pcap",
        "s0.flows~",
        "s0.flows.bak",
        "._s0.flows",
    ):
        (tmp_path / name).write_text("not rules")
    assert verify("hypercube,1", tmp_path)["ok"]
