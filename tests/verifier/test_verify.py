import random
import re

import networkx as nx
import pytest

from cellring import InputError, verify, write_rules
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import Listing, parse_listing
from cellring.rules.values import Rules
from cellring.topologies import Network, parse_spec
from cellring.verifier.model import Model
from cellring.verifier.verdict import verify as verify_model
from tests.mutations import MUTATIONS, mutated
from tests.verifier.exhaustive import brute_force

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


@pytest.mark.parametrize(
    ("spec", "policy"),
    [
        ("dcell,3,1", {"routing": "native", "broadcast": "rings=2"}),
        ("hypercube,3", {}),
        ("bcube,3,1", {"routing": "multipath"}),
        ("octagon,1", {"routing": "native"}),
    ],
)
def test_faults_of_any_kind_are_survived(spec, policy):
    result = verify(spec, failures=parse_spec(spec).connectivity - 1, of="any", **policy)
    assert (result["violations"], result["partitions"], result["of"]) == ([], [], "any")


def test_only_the_chosen_kind_fails():
    def example(of):
        result = verify("dcell,3,1", failures=1, of=of, only="unicast", protection=False)
        return result["violations"][0]["failures"][0]

    assert re.fullmatch(r"h\d+", example("servers"))
    assert re.fullmatch(r"w\d+", example("switches"))
    assert re.fullmatch(r"h\d+-[hw]\d+", example("cables"))
    with pytest.raises(InputError, match="kind of fault"):
        example("racks")


def test_trees_survive_dead_switches_but_lose_the_branch_below_a_dead_server():
    assert verify("dcell,3,1", failures=1, of="switches", broadcast="tree")["ok"]
    result = verify("dcell,3,1", failures=1, of="servers", broadcast="tree")
    found = {(each["kind"], each["packet"].startswith("IPv4 to")) for each in result["violations"]}
    assert found == {("blackhole", True)}


def test_a_dead_server_is_a_partition_only_if_it_separates_others():
    result = verify(nx.path_graph(3), failures=1, of="servers")
    assert (result["ok"], result["partitions"]) == (True, [["h1"]])


def test_a_mistake_that_only_a_dead_server_shows_is_caught_exactly():
    fabric = parse_spec("hypercube,2")
    good, verdicts = loadable(Compiler(fabric), frozenset()), set()
    for where in [each for each in good[0].flows if each.table == 7]:
        flows = {other: actions for other, actions in good[0].flows.items() if other != where}
        listings = [Listing(Rules(flows, good[0].groups)), *map(Listing, good[1:])]
        model = Model(Network(fabric), listings.__getitem__)
        ok = verify_model(model, failures=1, of="any")["ok"]
        assert ok == brute_force(model, 1, "any"), where
        verdicts.add(ok)
    assert verdicts == {True, False}


def test_native_rules_are_few():
    rules = loadable(Compiler(parse_spec("dcell,4,2"), Policy("native")), frozenset())
    assert max(map(len, rules)) <= 250


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_mutation_is_caught_exactly_when_it_changes_behaviour(mutation):
    fabric, chance = parse_spec("dcell,2,1"), random.Random(1)
    good = loadable(Compiler(fabric), frozenset())
    caught = 0
    for of in ["cables", "any"] * 3:
        listings, node = [*map(Listing, good)], chance.randrange(fabric.servers)
        texts = mutated(
            mutation, render.flows_file(good[node]), render.groups_file(good[node]), chance
        )
        listings[node] = parse_listing(fabric.bridge(node), *texts)
        model = Model(Network(fabric), listings.__getitem__)
        ok = verify_model(model, failures=1, of=of)["ok"]
        assert ok == brute_force(model, 1, of)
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
        (WIRE + "ip,actions=ct(commit),2", None, "undecided", "s0.flows:3: the action ct"),
        (WIRE + "ip,ct_state=+trk,actions=2", None, "undecided", "the field ct_state"),
        (WIRE + "in_port=1,actions=2,65530", None, "duplicate", "second copy"),
        (WIRE + "in_port=2,in_port=1,actions=drop", None, "blackhole", "sends it nowhere"),
        (WIRE + "tcp,udp,table:255,actions=drop", None, "blackhole", "sends it nowhere"),
    ],
)
def test_each_kind_of_violation(tmp_path, s0, s1, kind, reason):
    violations = with_rules(tmp_path, s0, s1)["violations"]
    assert any(each["kind"] == kind and reason in each["reason"] for each in violations), violations


@pytest.mark.parametrize(
    "flow",
    [
        "ipv6,ipv6_dst=::1,actions=drop",
        "ip,nw_frag=yes,actions=drop",
        "tun_id=5,actions=drop",
        "in_port=1,actions=meter:1,clone(mod_vlan_vid:5,9),2",
        "actions=normal",
    ],
)
def test_ordinary_flows_that_do_no_harm(tmp_path, flow):
    result = with_rules(tmp_path, WIRE + flow)
    assert (result["violations"], result["not_modelled"]) == ([], [])


def test_a_field_that_open_vswitch_ignores_is_ignored_with_a_warning(tmp_path):
    result = with_rules(tmp_path, WIRE + "nw_dst=8.8.8.8,actions=drop")
    assert not result["ok"]
    assert "s0.flows:3: ip_dst needs its protocol" in result["warnings"][0]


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


@pytest.mark.parametrize("rule", ["arp,arp_op=2", "arp,eth_dst=02:00:00:00:00:01"])
def test_a_rule_that_drops_only_arp_replies_is_caught(tmp_path, rule):
    write_rules("hypercube,2", tmp_path)
    with (tmp_path / "s0.flows").open("a") as flows:
        flows.write(f"table=4,priority=99,{rule},actions=drop")
    (violation,) = verify("hypercube,2", tmp_path)["violations"]
    assert violation["packet"].startswith("ARP reply")


def two_hashes(first, between, second):
    """Flows that drop a packet only if its two hashes differ."""
    return (
        WIRE
        + f"""
        in_port=1,actions=multipath({first},reg0[0]),{between}multipath({second},reg1[0]),goto_table:1
        table=1,reg0=0,reg1=0,actions=2
        table=1,reg0=1,reg1=1,actions=2
    """
    )


@pytest.mark.parametrize(
    ("between", "second", "must_agree"),
    [
        ("", "eth_src,0,modulo_n,2,0", True),
        ("", "eth_src,7,modulo_n,2,0", False),
        ("", "nw_dst,0,modulo_n,2,0", False),
        ("", "eth_src,0,hrw,2,0", False),
        ("load:1->reg5[],", "eth_src,0,modulo_n,2,0", True),
    ],
)
def test_two_hashes_agree_only_if_they_are_the_same_function(tmp_path, between, second, must_agree):
    flows = two_hashes("eth_src,0,modulo_n,2,0", between, second)
    assert with_rules(tmp_path, flows)["ok"] == must_agree


def test_the_same_hash_of_a_changed_header_may_differ(tmp_path):
    function = "eth_src,0,modulo_n,2,0"
    flows = two_hashes(function, "load:1->eth_src[46],", function)
    restoring = flows.replace("goto_table", "load:0->eth_src[46],goto_table")
    (violation, *_) = with_rules(tmp_path, restoring)["violations"]
    assert violation["reason"] == "no flow matches in table 1"


def test_a_select_group_may_choose_afresh_for_a_changed_header(tmp_path):
    groups = """
        group_id=1,type=select,bucket=load:0->reg0[],resubmit(,1),bucket=load:1->reg0[],resubmit(,1)
    """
    flows = (
        WIRE
        + """
        in_port=1,actions=group:1,load:1->eth_src[46],load:1->reg1[],group:1
        table=1,reg0=0,reg1=0,actions=2
        table=1,reg0=1,reg1=1,actions=load:0->eth_src[46],2
    """
    )
    kinds = {each["kind"] for each in with_rules(tmp_path, flows, groups=groups)["violations"]}
    assert kinds == {"blackhole", "duplicate"}


@pytest.mark.parametrize(
    ("buckets", "kind", "reason"),
    [
        ("bucket=2,bucket=group:9,bucket=2", "duplicate", "second copy"),
        ("bucket=2,bucket=2,controller(id=1)", "duplicate", "second copy"),
        ("bucket=2,bucket=group:1", "blackhole", "nest too deeply"),
    ],
)
def test_odd_buckets_run_as_in_open_vswitch(tmp_path, buckets, kind, reason):
    flows = WIRE + "in_port=1,actions=group:1"
    violation = with_rules(tmp_path, flows, groups=f"group_id=1,type=all,{buckets}")["violations"][
        0
    ]
    assert violation["kind"] == kind
    assert reason in violation["reason"]


def test_mod_vlan_vid_pushes_a_second_tag_unless_the_match_has_one(tmp_path):
    flows = """
        in_port=1,actions=mod_vlan_vid:5,goto_table:1
        in_port=2,dl_vlan=6,actions=strip_vlan,1
        table=1,{}actions=mod_vlan_vid:6,2
    """
    matched, unmatched = flows.format("dl_vlan=5,"), flows.format("")
    assert with_rules(tmp_path, matched, matched)["ok"]
    (violation, _) = with_rules(tmp_path, unmatched, unmatched)["violations"]
    assert "a second VLAN tag" in violation["reason"]
