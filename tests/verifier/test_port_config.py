"""Port settings, such as spanning-tree apps make with `mod-port`."""

import pytest

from cellring.rules.ofctl.parse import parse_listing
from cellring.topologies import Network, parse_spec
from cellring.verifier.diagnosis import trace
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ipv4
from cellring.verifier.verdict import verify

# From the OpenFlow 1.0 specification.
DOWN, NO_STP, NO_RECV, NO_RECV_STP, NO_FLOOD, NO_FWD, NO_PACKET_IN = (1 << n for n in range(7))
HOST, CABLE = 1, 2


def model(spec, flows, port_config, groups=""):
    listing = parse_listing("s0", flows, groups)
    return Model(Network(parse_spec(spec)), lambda _: listing, port_config=port_config)


@pytest.mark.parametrize(
    ("node", "port", "bits", "reason"),
    [
        (0, CABLE, NO_FWD, "no-forward"),
        (1, HOST, NO_FWD, "no-forward"),
        (0, HOST, NO_RECV, "no-receive"),
        (1, CABLE, NO_RECV, "no-receive"),
        (0, CABLE, NO_FLOOD, "no-flood"),
        (0, HOST, DOWN, "is down"),
        (1, CABLE, DOWN, "is down"),
    ],
)
def test_a_setting_that_holds_packets_back_is_a_black_hole(node, port, bits, reason):
    pair = model("hypercube,1", "actions=flood", {node: {port: bits}})
    assert {each["kind"] for each in verify(pair)["violations"]} == {"blackhole"}
    assert reason in trace(pair, ipv4(), 0, 1)["ending"]


@pytest.mark.parametrize(
    ("flows", "bits"),
    [
        ("actions=flood", NO_STP | NO_RECV_STP | NO_PACKET_IN),
        ("actions=all", NO_FLOOD),
        ("actions=1,2", NO_FLOOD),
    ],
)
def test_a_setting_that_does_not_apply_does_no_harm(flows, bits):
    assert verify(model("hypercube,1", flows, {0: {HOST: bits, CABLE: bits}}))["ok"]


def test_no_forward_holds_packets_back_in_one_direction_only():
    pair = model("hypercube,1", "actions=flood", {0: {CABLE: NO_FWD}})
    assert trace(pair, ipv4(), 1, 0)["delivered"]


@pytest.mark.parametrize(
    ("port_config", "kinds"),
    [
        ({}, {"loop"}),
        ({0: {CABLE: NO_FLOOD}, 1: {CABLE: NO_FLOOD}}, set()),
        ({0: {CABLE: NO_FWD | NO_RECV}}, set()),
    ],
)
def test_blocking_one_cable_of_a_ring_makes_flooding_safe(port_config, kinds):
    result = verify(model("hypercube,2", "actions=flood", port_config), only=["broadcast"])
    assert {each["kind"] for each in result["violations"]} == kinds


@pytest.mark.parametrize(
    ("port_config", "bucket"),
    [({0: {CABLE: NO_FWD}}, 0), ({0: {CABLE: DOWN}}, 1), ({1: {CABLE: DOWN}}, 1)],
)
def test_failover_avoids_a_port_that_is_down_but_not_one_that_is_blocked(port_config, bucket):
    groups = "group_id=1,type=ff,bucket=watch_port:2,2,bucket=watch_port:3,3"
    ring = model("hypercube,2", "actions=group:1", port_config, groups)
    assert f"group 1 (ff), bucket {bucket}" in trace(ring, ipv4(), 0, 3)["steps"][0]["rules"]
