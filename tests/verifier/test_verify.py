import random
import re
from itertools import combinations

import pytest

from cellring import InputError, verify, write_rules
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import Listing, parse_listing
from cellring.topologies import Network, parse_spec
from cellring.verifier.conditions import Conditions
from cellring.verifier.diagnosis import PacketTracer
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import packet_classes
from cellring.verifier.verdict import verify as verify_model
from tests.mutations import MUTATIONS, mutated

FAMILIES = ["dcell,4,1", "hypercube,3", "octagon,2", "buscube,4,3", "bcube,3,1", "ficonn,4,1"]


@pytest.mark.parametrize("spec", [*FAMILIES, "dcell,2,2", "hypercube,4"])
def test_every_family_survives_one_cut_fewer_than_its_connectivity(spec):
    result = verify(spec, failures=parse_spec(spec).connectivity - 1)
    assert (result["violations"], result["partitions"]) == ([], [])
    assert result["stretch"] == {"mean": 1, "max": 1}


@pytest.mark.parametrize("spec", FAMILIES)
def test_one_more_cut_only_drops_frames_or_partitions(spec):
    fabric = parse_spec(spec)
    result = verify(fabric, failures=fabric.connectivity)
    assert len(Network.without(fabric, result["partitions"][0]).parts) > 1
    for violation in result["violations"]:
        parts = Network.without(fabric, violation["failures"]).parts
        ends = {fabric.node(violation["from"]), fabric.node(violation["to"])}
        assert (violation["kind"], len(violation["failures"])) == ("blackhole", fabric.connectivity)
        assert any(ends <= part for part in parts)


@pytest.mark.parametrize("routing", ["shortest", "native", "multipath"])
@pytest.mark.parametrize("broadcast", ["ring", "rings=3", "hierarchical", "tree"])
def test_every_mode_is_protected_before_and_after_a_repair(routing, broadcast):
    policy = {"routing": routing, "broadcast": broadcast}
    assert verify("dcell,3,1", failures=1, **policy)["ok"]
    assert verify("dcell,3,1", fail=["w0", "h5"], **policy)["ok"]


def test_protection_is_restored_after_a_repair():
    assert verify("hypercube,4", fail=["h0-h1"], failures=2)["ok"]


def test_without_protection_one_cut_is_enough():
    violation = verify("dcell,4,1", failures=2, protection=False)["violations"][0]
    assert len(violation["failures"]) == 1


def test_native_rules_are_few():
    rules = loadable(Compiler(parse_spec("dcell,4,2"), Policy("native")), frozenset())
    assert max(map(len, rules)) <= 250


def brute_force(model, failures):
    """Every packet under every set of cuts, one by one, with no proof to lean on."""
    fabric = model.fabric
    cut_sets = [frozenset(c) for n in range(failures + 1) for c in combinations(fabric.cables, n)]
    for traffic in packet_classes(model.bridge(node).listing.rules for node in fabric.nodes):
        for source in range(fabric.servers):
            for target in [source] if traffic.is_broadcast else {*range(fabric.servers)} - {source}:
                tracer = PacketTracer(model, traffic, source, target)
                if any(tracer.examine(Conditions(cuts), 0) for cuts in cut_sets):
                    return False
    return True


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_mutation_is_caught_exactly_when_it_changes_behaviour(mutation):
    fabric, chance = parse_spec("dcell,2,1"), random.Random(1)
    good = loadable(Compiler(fabric), frozenset())
    caught = 0
    for _ in range(6):
        listings, node = [*map(Listing, good)], chance.randrange(fabric.servers)
        texts = mutated(
            mutation, render.flows_file(good[node]), render.groups_file(good[node]), chance
        )
        listings[node] = parse_listing(fabric.bridge(node), *texts)
        model = Model(Network(fabric), listings.__getitem__)
        ok = verify_model(model, failures=1)["ok"]
        assert ok == brute_force(model, 1)
        caught += not ok
    assert caught >= 3


def with_rules(tmp_path, s0, s1=None, groups="", **options):
    """Two servers on one cable: port 1 is the host and port 2 the cable."""
    (tmp_path / "s0.flows").write_text(s0)
    (tmp_path / "s0.groups").write_text(groups)
    (tmp_path / "s1.flows").write_text(s1 or WIRE)
    return verify("hypercube,1", tmp_path, **options)


WIRE = "priority=1,in_port=1,actions=2\npriority=1,in_port=2,actions=1\n"


@pytest.mark.parametrize(
    ("s0", "s1", "kind", "reason"),
    [
        (WIRE + "tcp,tp_dst=22,actions=drop", None, "blackhole", "sends it nowhere"),
        (WIRE + "in_port=2,actions=2", None, "blackhole", "came in by"),
        (WIRE + "in_port=2,actions=in_port", WIRE + "in_port=2,actions=in_port", "loop", "again"),
        (WIRE + "in_port=2,actions=1,1", None, "duplicate", "second copy"),
        (WIRE + "in_port=1,arp,arp_op=2,actions=2,in_port", None, "misdelivery", "another host"),
        (WIRE + "in_port=1,actions=mod_vlan_vid:5,2", None, "altered", "vlan_tci"),
        (WIRE + "in_port=1,ip,actions=mod_nw_tos:0,2", None, "altered", "nw_tos"),
        (WIRE + "priority=1,ip,actions=drop", None, "overlap", "equal priority"),
        (WIRE + "ip,actions=ct(commit),2", None, "not modelled", "s0.flows:3: the action ct"),
        (WIRE + "ipv6,ipv6_dst=::1,actions=2", None, "not modelled", "ipv6_dst"),
        ("actions=normal", None, "not modelled", "normal"),
    ],
)
def test_each_kind_of_violation(tmp_path, s0, s1, kind, reason):
    violations = with_rules(tmp_path, s0, s1)["violations"]
    assert any(each["kind"] == kind and reason in each["reason"] for each in violations), violations


def test_every_bucket_of_a_select_group_must_be_right(tmp_path):
    flows = WIRE + "in_port=1,actions=group:1"
    assert with_rules(tmp_path, flows, groups="group_id=1,type=select,bucket=2,bucket=output:2")[
        "ok"
    ]
    result = with_rules(tmp_path, flows, groups="group_id=1,type=select,bucket=2,bucket=output:9")
    assert "group 1 (select), bucket 1" in result["violations"][0]["trace"][0]["rules"]


def test_tags_that_are_taken_off_again_do_no_harm(tmp_path):
    ends = """
        in_port=1,ip,actions=push_mpls:0x8847,set_field:7->mpls_label,dec_mpls_ttl,output:2
        in_port=1,arp,actions=push_vlan:0x8100,set_field:4101->vlan_vid,output:2
        priority=9,in_port=2,mpls,mpls_label=7,actions=pop_mpls:0x0800,write_actions(1)
        priority=8,in_port=2,dl_vlan=5,actions=pop_vlan,output:1
    """
    assert with_rules(tmp_path, ends, ends)["ok"]


@pytest.mark.parametrize(
    "text",
    [
        "table=1,priority=5,in_port=2,tcp,nw_dst=10.0.0.0/24,tp_dst=80,actions=output:3",
        "NXST_FLOW reply (xid=0x4):\r\n cookie=0x0, duration=1.5s, table=1, n_packets=7, "
        "idle_age=1, priority=5,tcp,in_port=2,nw_dst=10.0.0.0/24,tp_dst=80 actions=output:3\r\n",
        "OFPST_FLOW reply (OF1.3) (xid=0x2):\n cookie=0x1, table=1, send_flow_rem reset_counts "
        'priority=5,tcp,in_port="s0-eth2",nw_dst=10.0.0.0/24,tp_dst=80 actions=output:"s0-eth3"',
        "# mine\n\ntable=1 priority=5 eth_type=0x0800 ip_proto=6 in_port=s0-eth2 "
        "ip_dst=10.0.0.0/255.255.255.0 tcp_dst=0x50 action=3  # web\n",
    ],
)
def test_the_same_flow_in_every_spelling(text):
    plain = "table=1,priority=5,in_port=2,tcp,nw_dst=10.0.0.0/24,tp_dst=80,actions=output:3"
    assert parse_listing("s0", text).rules == parse_listing("s0", plain).rules


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in_port=1", "needs actions="),
        ("inport=1,actions=2", "unknown field"),
        ("nw_dst=10.0.0.1,actions=2", "needs its protocol"),
        ("ip,nw_dst=10.0.0.999,actions=2", "999"),
        ("actions=output:s1-eth2", "no port"),
        ("actions=resubmit(,2", "brackets"),
        ("priority=70000,actions=drop", "16 bits"),
    ],
)
def test_a_bad_line_is_reported_with_its_place(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"s0.flows:3: .*{re.escape(cause)}"):
        with_rules(tmp_path, WIRE + line)


def test_no_damage_to_a_line_gives_anything_but_a_clear_error():
    rules = loadable(Compiler(parse_spec("dcell,2,1")), frozenset())[0]
    chance, refused = random.Random(1), 0
    for _ in range(1_500):
        texts = [render.flows_file(rules), render.groups_file(rules)]
        which = chance.randrange(2)
        line = chance.choice(texts[which].splitlines())
        at = chance.randrange(len(line))
        texts = ["", ""]
        texts[which] = (
            line[:at] + chance.choice([*"(),=:/[]-> x9", ""]) + line[at + chance.randrange(4) :]
        )
        try:
            parse_listing("s0", *texts)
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


@pytest.mark.parametrize("rule", ["arp,arp_op=2", "arp,eth_dst=02:00:00:00:00:01"])
def test_a_rule_that_drops_only_arp_replies_is_caught(tmp_path, rule):
    write_rules("hypercube,2", tmp_path)
    with (tmp_path / "s0.flows").open("a") as flows:
        flows.write(f"table=4,priority=99,{rule},actions=drop")
    (violation,) = verify("hypercube,2", tmp_path)["violations"]
    assert violation["packet"].startswith("ARP reply")
