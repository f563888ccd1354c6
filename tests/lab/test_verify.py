"""The verifier against live bridges, and against Open vSwitch's own account of its rules."""

import random
import socket
from collections import Counter
from contextlib import ExitStack

import pytest

from cellring import Lab, verify, write_rules
from cellring.rules.ofctl.parse import parse_files
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.wire import NO_FLOOD, NO_FORWARD, NO_RECEIVE
from cellring.topologies import Network, parse_spec
from cellring.verifier.model import Model
from tests.helpers import ROOT, cellring, cellring_json, wait_until
from tests.lab import random_rules
from tests.lab.dummy_bridge import PORTS, dummy_bridge
from tests.lab.support import assert_delivers, await_failover, ofctl, on_every_daemon
from tests.mutations import MUTATIONS, mutated

EVERY_PROTOCOL = 3  # ETH_P_ALL
CUBE = parse_spec("hypercube,3")
PORT_SETTINGS = {"no-flood": NO_FLOOD, "no-forward": NO_FORWARD, "no-receive": NO_RECEIVE}


def test_written_rules_load_and_forward_and_dumps_of_them_verify(tmp_path):
    write_rules("dcell,2,1", tmp_path)
    with Lab("dcell,2,1", rules=str(tmp_path)) as lab:
        assert lab.status()["controller"] == "none"
        lab.fail("h0-w0")
        await_failover(lab, ["h0-w0"])
        assert_delivers(lab, ["h0-w0"])
        for style in (
            "-O OpenFlow13 --names",
            "-O OpenFlow10 --no-names",
            "-O OpenFlow15 --no-stats",
        ):
            groups = "ovs-ofctl -O OpenFlow13 --names dump-groups $b >$b.groups"
            dump = f"ovs-ofctl {style} dump-flows $b >$b.flows; {groups}"
            on_every_daemon(lab, f"(cd {tmp_path}; for b in $(ovs-vsctl list-br); do {dump}; done)")
            assert verify("dcell,2,1", tmp_path, failures=1)["ok"]
    with Lab("dcell,2,1", rules=str(tmp_path)) as lab:  # dumps load too
        assert_delivers(lab, origins=[0])


def test_a_rule_that_open_vswitch_refuses_is_reported_with_its_line(tmp_path):
    (tmp_path / "s1.flows").write_text("# mine\nin_port=1,actions=2\nin_port=2,actions=outptu:1\n")
    assert "s1.flows:3" in cellring("up", "hypercube,1", "--rules", tmp_path, status=2).stderr


def test_mutations_made_by_hand_on_a_live_bridge_are_caught(tmp_path):
    write_rules("dcell,3,1", tmp_path)
    good = [(tmp_path / f"s4.{kind}").read_text() for kind in ("flows", "groups")]
    with Lab("dcell,3,1") as lab:
        result = cellring_json("verify", "--lab", lab.name, "--failures", "1")
        assert (result["ok"], result["differences"]) == (True, [])
        for mutation in MUTATIONS:
            flows, groups = mutated(mutation, *good, random.Random(1))
            ofctl(lab, "mod-group", "s4", "-", input=groups)
            ofctl(lab, "replace-flows", "s4", "-", input=flows)
            result = lab.verify(failures=1)
            assert result["violations"], mutation
            assert {difference[:3] for difference in result["differences"]} == {"s4:"}


def test_a_lab_with_an_app_of_your_own():
    with Lab("hypercube,1", app=str(ROOT / "examples/two_way_app.py")) as lab:
        wait_until(lambda: lab.verify()["ok"])
        assert_delivers(lab)
    assert "absent_app" in cellring("up", "hypercube,1", "--app", "absent_app", status=2).stderr


def predicted_cases(chance, count, flows, groups, cut=frozenset(), port_config=None):
    """Random packets, each as its header and what the verifier allows s0 to do with it."""
    listing = parse_files("s0", PORTS, flows, groups)
    model = Model(Network(CUBE, cut), lambda _: listing, port_config={0: port_config or {}})
    for packet in dict.fromkeys(random_rules.packet(chance) for _ in range(count)):
        try:
            yield random_rules.predictions(model, *packet)
        except NotModelledError:
            continue


def set_ports(bridge, down_ports):
    for port in PORTS:
        state = "down" if port in down_ports else "up"
        bridge.appctl("netdev-dummy/set-admin-state", f"s0-eth{port}", state)
    wait_until(lambda: bridge.ofctl("dump-ports-desc").stdout.count("LIVE") == 5 - len(down_ports))


def traced_frames(bridge, header, down_ports):
    """What Open vSwitch says that it sends, or None if its trace stops short."""
    trace = bridge.appctl("ofproto/trace", "s0", "in_port=2", random_rules.frame(header).hex())
    frames = random_rules.frames_in_trace(trace, header, bridge.by_datapath_port)
    if frames is None:
        return None, trace
    return Counter({key: n for key, n in frames.items() if key[0] not in down_ports}), trace


@pytest.mark.parametrize(
    ("down_ports", "settings"),
    [
        ([], {}),
        ([3], {}),
        ([4], {1: "no-flood"}),
        ([3, 4], {}),
        ([], {1: "no-receive", 3: "no-forward", 4: "no-flood"}),
    ],
)
def test_the_verifier_agrees_with_open_vswitch_on_random_rules(down_ports, settings):
    chance, compared, forwarded = random.Random(f"{down_ports}{settings}"), 0, 0
    cut = frozenset((0, CUBE.ports(0)[port]) for port in down_ports)
    config = {port: PORT_SETTINGS[setting] for port, setting in settings.items()}
    with dummy_bridge() as bridge:
        set_ports(bridge, down_ports)
        for port, setting in settings.items():
            bridge.ofctl("mod-port", str(port), setting, version="OpenFlow10")
        for _ in range(12):
            texts = random_rules.rules(chance)
            assert bridge.load(*texts) is None
            for header, allowed in predicted_cases(chance, 100, *texts, cut, config):
                real, trace = traced_frames(bridge, header, down_ports)
                if real is not None:
                    assert real in allowed, trace
                    compared += 1
                    forwarded += bool(real)
    assert compared > 100
    assert forwarded > 50


def test_the_verifier_agrees_with_real_packets_on_random_rules(tmp_path):
    chance, forwarded = random.Random(2), 0
    with Lab("hypercube,3", controller=False) as lab, ExitStack() as sockets:
        assert lab.trace("h0", "h1")["ending"] == "no flow matches in table 0"

        def raw_socket(bridge, port, protocol):
            opened = sockets.enter_context(lab.socket(bridge, socket.AF_PACKET, socket.SOCK_RAW))
            opened.bind((f"{bridge}-eth{port}", protocol))
            opened.settimeout(30)
            return opened

        taps = {port: raw_socket("s0", port, EVERY_PROTOCOL) for port in PORTS}
        sender = raw_socket("s1", 2, 0)
        for _ in range(15):
            flows, groups = random_rules.rules(chance)
            replace_rules(lab, tmp_path, flows, groups)
            for header, allowed in predicted_cases(chance, 10, flows, groups):
                sender.send(random_rules.frame(header))
                sender.send(random_rules.END_MARK)
                real = Counter(
                    (port, frame)
                    for port, tap in taps.items()
                    for frame in random_rules.frames_until_mark(tap)
                )
                assert real in map(as_frames, allowed)
                forwarded += bool(real)
    assert forwarded > 50


def replace_rules(lab, folder, flows, groups):
    (folder / "flows").write_text(flows)
    (folder / "groups").write_text(groups)
    # Flows go first: Open vSwitch 3.1 aborts if a flow loses two groups.
    script = f"""
        ovs-ofctl -O OpenFlow13 del-flows s0
        ovs-ofctl -O OpenFlow13 del-groups s0
        ovs-ofctl -O OpenFlow13 add-groups s0 {folder}/groups
        ovs-ofctl -O OpenFlow13 add-flows s0 {folder}/flows
        ovs-appctl revalidator/purge
    """
    lab.run("s0", "sh", "-ec", script)


def as_frames(headers):
    return Counter({(port, random_rules.frame(each)): n for (port, each), n in headers.items()})
