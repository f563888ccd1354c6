"""Intents, comparisons and traces, on cellring's own rules with a few lines added."""

import random
import re

import pytest

from cellring import InputError, compare, fabric, trace, verify, write_rules
from tests.helpers import cellring, cellring_json

SQUARE = "hypercube,2"  # h0 reaches h3 by h2, or by h1 when it must
SSH = {"from": "h0", "to": "h3", "match": "tcp,tp_dst=22"}


def block(port, priority=900):
    return f"priority={priority},tcp,nw_src=10.0.0.1,nw_dst=10.0.3.1,tp_dst={port},actions=drop"


@pytest.fixture
def rules(tmp_path):
    def with_lines(name="rules", spec=SQUARE, **lines_by_bridge):
        write_rules(spec, tmp_path / name)
        for bridge, lines in lines_by_bridge.items():
            with (tmp_path / name / f"{bridge}.flows").open("a") as flows:
                flows.write("\n".join(lines))
        return tmp_path / name

    return with_lines


def kinds(result):
    return {(each["kind"], len(each["failures"])) for each in result["violations"]}


def test_a_block_is_a_blackhole_unless_it_is_meant(rules):
    folder = rules(s0=[block(22)])
    assert kinds(verify(SQUARE, folder)) == {("blackhole", 0)}
    result = verify(SQUARE, folder, intent=[{"deny": SSH}], failures=1, of="any")
    assert (result["violations"], result["warnings"]) == ([], [])


def test_a_leak_names_its_entry_and_its_packets():
    (leak,) = verify(SQUARE, intent=[{"ignore": {"match": "udp"}}, {"deny": SSH}])["violations"]
    assert (leak["kind"], leak["intent"], leak["trace"][-1]["bridge"]) == (
        "leak",
        "intent[1]",
        "s3",
    )
    assert leak["affected"] == [
        {"from": "h0", "to": ["h3"], "packets": ["tcp,tp_dst=22"], "failures": []}
    ]


def test_a_detour_that_skips_a_firewall_is_found(rules):
    folder = rules(s2=[block(22)])
    assert verify(SQUARE, folder, intent=[{"deny": SSH}])["ok"]
    (leak,) = verify(SQUARE, folder, intent=[{"deny": SSH}], failures=1, of="any")["violations"]
    assert (leak["kind"], leak["failures"]) == ("leak", ["h2"])


@pytest.mark.parametrize(
    ("target", "limit", "kind", "faults"),
    [
        ("h3", {"via": "h1"}, "bypass", 0),
        ("h1", {"avoid": "1*"}, "bypass", 1),
        ("h3", {"avoid": "h2"}, "bypass", 0),
        ("h3", {"avoid": ["h1"]}, "bypass", 1),
        ("h3", {"max_hops": 1}, "too long", 0),
        ("h1", {"max_hops": 2}, "too long", 1),
    ],
)
@pytest.mark.parametrize("of", ["cables", "any"])
def test_limits_on_the_path(target, limit, kind, faults, of):
    intent = [{"allow": {"from": "h0", "to": target, **limit}}]
    assert kinds(verify(SQUARE, intent=intent, failures=1, of=of)) == {(kind, faults)}
    assert verify(SQUARE, intent=intent)["ok"] == bool(faults)


def test_a_packet_whose_firewall_is_dead_may_be_dropped():
    only_this = [{"allow": {"from": "h0", "to": "h3", "via": "h2"}}, {"ignore": {}}]
    options = {"failures": 1, "of": "servers", "protection": False, "only": "unicast"}
    assert verify(SQUARE, intent=only_this, **options)["ok"]
    del only_this[0]["allow"]["via"]
    assert kinds(verify(SQUARE, intent=only_this, **options)) == {("blackhole", 1)}


def test_a_drop_is_not_excused_while_the_firewall_can_be_reached(rules):
    folder = rules(spec="bcube,2,1", s0=["priority=900,tcp,actions=drop"])
    intent = [{"allow": {"from": "h0", "to": "h1", "via": "h1"}}, {"ignore": {}}]
    assert kinds(verify("bcube,2,1", folder, intent=intent, only="unicast")) == {("blackhole", 0)}


def test_the_first_entry_decides_and_idle_ones_are_reported():
    intent = [
        {"allow": {"match": "tcp"}},
        {"deny": SSH},
        {"deny": {"from": "h1", "to": "h1"}},
        {"deny": {"match": "ipv6"}},
        {"deny": {"to": "h2", "match": "ip,nw_dst=10.0.1.1"}},
        {"ignore": {"match": "arp"}},
    ]
    result = verify(SQUARE, intent=intent)
    assert result["ok"]
    assert [each[:9] for each in result["warnings"]] == [f"intent[{n}]" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("keys", "leaks"),
    [
        ({"to": "h3"}, {"ip"}),
        ({}, {"ip", "ip,nw_dst=255.255.255.255"}),
        ({"to": "h3", "match": "arp"}, {"arp,arp_op=1", "arp,arp_op=2"}),
        (
            {"match": "icmp,icmp_type=8"},
            {"icmp,icmp_type=8", "icmp,icmp_type=8,nw_dst=255.255.255.255"},
        ),
        ({"to": "h3", "match": "tcp,tcp_flags=+syn-ack"}, {"tcp,tcp_flags=0x2/0x12"}),
        (
            {"to": "h3", "match": "ip,nw_frag=later"},
            {"ip,nw_frag=later,tp_src=0,tp_dst=0,tcp_flags=0"},
        ),
    ],
)
def test_what_a_denial_forbids(keys, leaks):
    violations = verify(SQUARE, intent=[{"deny": {"from": "h0", **keys}}])["violations"]
    leaks |= {each.replace("255.255.255.255", "224.0.0.1") for each in leaks}
    assert {p for v in violations for each in v["affected"] for p in each["packets"]} == leaks


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deny: {from: h0}", "must be a list"),
        ("- dney: {from: h0}", ":1: unknown kind of entry 'dney': did you mean deny"),
        ("- deny: {}\n- deny: {form: h0}", ":2: unknown key 'form'"),
        ("- deny: {from: h9}", "nothing called 'h9'"),
        ("- deny: {from: }", "has no value"),
        ("- deny:\n  from: h0", "keys inside it"),
        ("- deny: {match: tcp,tp_dst=22}", 'write `match: "tcp,tp_dst=22"`'),
        ("- deny: {match: tp_dst=22}", "needs its protocol"),
        ("- deny: {match: in_port=1}", "leave out in_port"),
        ("- deny: {via: h1}", "are for `allow`"),
        ("- allow: {avoid: h0-h1}", "is a cable"),
        ("- allow: {max_hops: few}", "whole number"),
    ],
)
def test_a_bad_intent_is_refused_with_its_place(tmp_path, text, cause):
    (tmp_path / "intent.yaml").write_text(text)
    with pytest.raises(InputError, match=f"intent.yaml.*{re.escape(cause)}"):
        verify(SQUARE, intent=tmp_path / "intent.yaml")


def test_every_blocked_port_is_listed(rules):
    old, new = rules("old", s0=[block(22)]), rules("new", s0=[block(22), block(80), block(81)])
    (blackhole,) = verify(SQUARE, new)["violations"]
    assert blackhole["affected"][0]["packets"] == ["tcp,tp_dst=22", "tcp,tp_dst=80-81"]
    result = cellring_json("verify", SQUARE, "--rules", new, "--against", old, status=1)
    assert result["changes"] == [
        {
            "from": "h0",
            "to": "h3",
            "packets": ["tcp,tp_dst=80-81"],
            "failures": [],
            "before": [{"fate": "delivered", "path": ["h0", "h2", "h3"]}],
            "after": [{"fate": "dropped", "path": ["h0"]}],
        }
    ]
    assert "no packet fares" in cellring("verify", SQUARE, "--rules", old, "--against", old).stdout


def test_a_change_that_only_a_fault_shows(rules):
    old, new = rules("old"), rules("new", s1=[block(22)])
    assert compare(SQUARE, new, against=old)["ok"]
    (change,) = compare(SQUARE, new, against=old, failures=2)["changes"]
    assert (change["packets"], len(change["failures"])) == (["tcp,tp_dst=22"], 1)


def test_only_packets_that_reach_an_unmodelled_flow_are_undecided(rules):
    lines = [
        "priority=900,ipv6,actions=ct(commit)",
        "priority=900,udp,tp_dst=53,actions=ct(table=1)",
    ]
    assert verify(SQUARE, rules("unreached", s0=lines[:1]))["ok"]
    folder = rules(s0=lines, s3=[block(22)])
    result = verify(SQUARE, folder, only="unicast")
    assert kinds(result) == {("undecided", 0), ("blackhole", 0)}
    undecided = next(each for each in result["violations"] if each["kind"] == "undecided")
    assert {tuple(each["packets"]) for each in undecided["affected"]} == {("udp,tp_dst=53",)}
    assert verify(SQUARE, folder, intent=[{"ignore": {"match": "udp"}}, {"deny": SSH}])["ok"]
    same = compare(SQUARE, folder, against=folder)
    assert (same["ok"], same["changes"], bool(same["undecided"])) == (False, [], True)


def test_a_packet_for_the_controller_fails_only_if_it_is_denied(rules):
    folder = rules(s0=[block(22).replace("drop", "controller")])
    result = verify(SQUARE, folder)
    assert (result["ok"], [each["to"] for each in result["to_controller"]]) == (True, ["h3"])
    assert kinds(verify(SQUARE, folder, intent=[{"deny": SSH}])) == {("undecided", 0)}


def access_list(spec, count):
    """Lines that drop or pass, and the entries that say the same. Addresses and ports overlap."""
    subject, chance = fabric(spec), random.Random(1)
    lines, intent = [], []
    for priority in range(count + 1_000, 1_000, -1):
        source, target = chance.sample(range(subject.servers), 2)
        match = f"{chance.choice(['tcp', 'udp'])},nw_dst={subject.ip(target)}"
        if chance.random() < 0.7:
            match += f",nw_src={subject.ip(source)}"
        match += f",{chance.choice(['tp_src', 'tp_dst'])}={chance.randrange(1, 65_536)}"
        lines.append(f"priority={priority},{match},actions=drop")
        intent.append({"deny": {"match": match}})
    return lines, intent


def test_an_access_list_of_a_thousand_lines(rules):
    lines, intent = access_list("dcell,4,1", 1_000)
    folder = rules(spec="dcell,4,1", s0=lines)
    for number in range(1, 20):
        with (folder / f"s{number}.flows").open("a") as flows:
            flows.write("\n".join(lines))
    forgotten = intent.pop(500)["deny"]["match"]
    (blackhole,) = verify("dcell,4,1", folder, intent=intent)["violations"]
    protocol, *_, port = forgotten.split(",")
    assert all(packets.startswith(protocol) for packets in blackhole["affected"][0]["packets"])
    assert all(port in packets for packets in blackhole["affected"][0]["packets"])


def test_a_trace_needs_no_lab(rules):
    folder = rules(s2=[block(22)])
    command = (
        "trace",
        "h0",
        "h3",
        "--spec",
        SQUARE,
        "--rules",
        folder,
        "--packet",
        "tcp,tp_dst=22",
    )
    assert cellring_json(*command, status=1)["path"] == ["h0", "h2"]
    assert set(cellring_json(*command, "--fail", "h2")["path"]) == {"h0", "h1", "h3"}
    steps = trace(SQUARE, "h2", "h1", folder)["steps"]
    assert ("tag" in steps[0], steps[1]["tag"]["origin"]) == (False, 2)
    with pytest.raises(InputError, match="leave ip_dst out"):
        trace(SQUARE, "h0", "h1", packet="ip,nw_dst=8.8.8.8")


def test_a_broadcast_can_be_traced(rules):
    assert trace(SQUARE, "h0", "broadcast")["copies"] == {"h1": 1, "h2": 1, "h3": 1}
    folder = rules(s3=["priority=900,ip,actions=drop"])
    done = cellring("trace", "h0", "broadcast", "--spec", SQUARE, "--rules", folder, status=1)
    assert re.search("it does not reach .*h3", done.stdout)
