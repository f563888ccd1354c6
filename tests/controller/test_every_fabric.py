"""Our own rules are right for every family, size and option that a spec or policy allows."""

import random
from functools import cache
from ipaddress import IPv4Address, IPv4Network
from itertools import product

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellring import InputError, info, verify
from cellring.controller.pipeline import ports
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.layout import MAX_COMPILED, Table, Tag
from cellring.controller.pipeline.prefixes import exact_cover
from cellring.controller.planning.policy import ROUTINGS, Policy
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl.parse import Listing
from cellring.rules.values import Goto, Load, Move, Rules
from cellring.topologies import Network, parse_spec
from cellring.topologies.custom import CustomFabric
from cellring.topologies.hypercube import Hypercube
from cellring.topologies.spec import FAMILIES
from tests.controller.support import violations

WIDTHS = [*range(2, 19), 31, 32, 33, 63, 64, 65, 255, 256, 257, 1023, 1024]
"""Switch sizes: all the small ones, and each side of where a digit needs another bit."""

CANDIDATES = {
    "dcell": [
        f"{n},{k}{option}"
        for n, k in product(WIDTHS, range(7))
        for option in ("", ",rule=beta", *(f",blocks={b}" for b in (1, 2, 3, 5, 8, 50)))
        if n < 64 or "blocks" not in option
    ],
    "hypercube": [f"{n}" for n in range(1, 63)],
    "octagon": [f"{d}" for d in (*range(1, 18), 1_000, 1_000_000)],
    "buscube": [f"{n},{b}" for n in (*range(1, 14), 24, 62) for b in range(n)],
    "bcube": [f"{n},{k}" for n, k in product(WIDTHS, range(13))],
    "ficonn": [f"{n},{k}" for n, k in product(WIDTHS, range(7))],
    "fattree": [f"{k}" for k in WIDTHS],
    "leafspine": [f"{leaves},{s},{h}" for leaves in WIDTHS for s, h in ((1, 1), (2, 3), (3, 33))],
}
BROADCASTS = ["ring", "rings=2", "rings=8", "hierarchical", "tree"]
POLICIES = [Policy(*choices) for choices in product(ROUTINGS, BROADCASTS, [True, False])]
VERIFIED_IN_FULL = 26  # nodes


@cache
def allowed(family):
    fabrics = []
    for arguments in CANDIDATES[family]:
        try:
            fabrics.append(parse_spec(f"{family},{arguments}"))
        except InputError:
            continue
    return fabrics


def fits(policy, fabric):
    try:
        policy.require_fit(fabric)
    except InputError:
        return False
    return True


def assert_verifies(fabric, policy, cut=frozenset()):
    listings = [Listing(rules) for rules in loadable(Compiler(fabric, policy), cut)]
    assert violations(Network(fabric, cut), listings) == [], (fabric.spec, policy, cut)


def assert_all_verify(fabrics):
    """Each fabric, undamaged, under some policy. Each mode, with faults, on a small fabric."""
    rng = random.Random(1)
    for fabric in fabrics:
        shuffled = rng.sample(POLICIES, len(POLICIES))
        assert_verifies(fabric, next(policy for policy in shuffled if fits(policy, fabric)))
    smallest = sorted((f for f in fabrics if f.servers > 5), key=lambda f: f.servers)[:3]
    for routing, broadcast in product(ROUTINGS, BROADCASTS):
        policy = Policy(routing, broadcast, protection=rng.random() < 0.7)
        suitable = [fabric for fabric in smallest if fits(policy, fabric)]
        if suitable:
            fabric = rng.choice(suitable[:2])
            faults = rng.sample([*fabric.nodes, *fabric.cables], rng.randrange(3))
            assert_verifies(fabric, policy, fabric.cut_by(faults))


def test_the_partial_dcell_whose_addresses_spilled_verifies():
    assert verify("dcell,4,4,blocks=2")["violations"] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_small_fabrics_verify(family):
    distinct = {}
    for fabric in allowed(family):
        # A lone switch of each width adds little after the first few, and costs the square of it.
        is_wide_star = fabric.switches == 1 and fabric.servers > 5
        if len(fabric.nodes) <= VERIFIED_IN_FULL and not is_wide_star:
            distinct.setdefault((*fabric.cables, fabric.address(fabric.servers - 1)), fabric)
    assert_all_verify(list(distinct.values()))


def test_small_graphs_verify():
    shapes = [nx.path_graph(2), nx.star_graph(9), nx.barbell_graph(4, 2), nx.petersen_graph()]
    with_switches = nx.star_graph(4)
    with_switches.add_edge(1, "stub")
    nx.set_node_attributes(with_switches, {0: "switch", "stub": "switch"}, "kind")
    assert_all_verify([CustomFabric(each) for each in (*shapes, with_switches)])


def destination_of_arp_request(rules, ip):
    """The MAC address that a bridge sends its host's request to, or None if it drops it."""
    frame = {"eth_type": 0x0806, "eth_dst": 2**48 - 1, "arp_tpa": int(IPv4Address(ip))}
    matching = [
        where
        for where in rules.flows
        if where.table == Table.FROM_HOST
        and all(frame[term.field] & term.mask == term.value for term in where.terms)
    ]
    for action in rules.flows[max(matching)]:
        if isinstance(action, Goto):
            return frame["eth_dst"].to_bytes(6, "big").hex(":")
        if isinstance(action, Move):
            action = Load(action.target, action.source.read(frame[action.source.field]))
        bits = action.bits
        frame[bits.field] = frame[bits.field] & ~bits.mask | action.value << bits.offset
    return None


def sampled_servers(fabric, rng):
    return {0, fabric.servers - 1, *(rng.randrange(fabric.servers) for _ in range(6))}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_size_that_can_have_rules_has_addresses_that_arp_can_reach(family):
    rng = random.Random(1)
    for fabric in allowed(family):
        if fabric.servers <= MAX_COMPILED:
            addresses = [fabric.address(server) for server in range(fabric.servers)]
            assert addresses == sorted(set(addresses)), fabric.spec
            assert {address & (address - 1) for address in addresses} <= set(addresses), fabric.spec
            rules = Rules(ports._from_host(fabric), {})  # every bridge has the same flows for ARP
            for server in sampled_servers(fabric, rng):
                found = destination_of_arp_request(rules, fabric.ip(server))
                assert found == fabric.mac(server), fabric.spec


@pytest.mark.parametrize("family", FAMILIES)
def test_sampled_bridges_of_large_fabrics_have_room_in_the_tag_and_resolve_arp(family):
    rng = random.Random(1)
    large = [f for f in allowed(family) if 256 < f.servers <= MAX_COMPILED]
    sparse = [f for f in large if all(len(f.attached(far)) < 10 for far in f.attached(0))]
    for fabric in rng.sample(sparse, min(4, len(sparse))) or [min(large, key=lambda f: f.servers)]:
        tag = Tag.of(fabric)
        assert tag.tunnel.offset + tag.tunnel.width <= 48
        for bridge, server in product(sampled_servers(fabric, rng), repeat=2):
            assert tag.origin.read(fabric.address(server)) == fabric.address(server)
            rules = ports.router_rules(fabric, tag, bridge)
            assert destination_of_arp_request(rules, fabric.ip(server)) == fabric.mac(server)


@pytest.mark.parametrize("family", FAMILIES)
def test_at_any_size_a_server_has_a_host_address_or_none(family):
    rng, subnet = random.Random(1), IPv4Network("10.0.0.0/8")
    for fabric in allowed(family):
        for server in sampled_servers(fabric, rng):
            try:
                ip = IPv4Address(fabric.ip(server))
            except InputError:
                assert fabric.servers > 250_000, fabric.spec  # too large even to export
            else:
                assert subnet.network_address < ip < subnet.broadcast_address


def test_info_shows_no_ip_for_a_server_beyond_the_subnet():
    assert info("hypercube,30", server="1" * 30)["server"]["ip"] is None


def test_a_family_whose_addresses_are_too_wide_gets_no_rules():
    class Sparse(Hypercube):
        def address(self, server):
            return server << 16

    with pytest.raises(InputError, match=r"do not fit 10\.x\.y\.1"):
        Compiler(Sparse(2))


@given(st.sets(st.integers(0, 63), min_size=1))
def test_an_exact_cover_matches_its_numbers_once_and_no_others(numbers):
    patterns = exact_cover(numbers)
    matched = [n for n in range(64) for value, wildcards in patterns if n & ~wildcards == value]
    assert matched == sorted(numbers)
