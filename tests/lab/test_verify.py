"""The verifier against live bridges, and against Open vSwitch's own account of its rules."""

import random
import re
import socket
from collections import Counter

import pytest

from cellring import Lab, verify
from cellring.rules.ofctl.words import NotModelledError
from cellring.topologies import Network
from cellring.verifier.journey import Arrival, Simulator
from cellring.verifier.model import Model, Pick
from cellring.verifier.packets import Universe
from tests.helpers import ROOT, cellring, cellring_json, wait_until
from tests.lab import random_rules
from tests.lab.support import assert_delivers, await_failover, ofctl, on_every_daemon
from tests.mutations import MUTATIONS, mutated


def test_written_rules_load_and_forward_and_dumps_of_them_verify(tmp_path):
    cellring("rules", "dcell,3,1", "-o", tmp_path)
    with Lab("dcell,3,1", rules=str(tmp_path)) as lab:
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
            assert verify("dcell,3,1", tmp_path, failures=1)["ok"]
    with Lab("dcell,3,1", rules=str(tmp_path)) as lab:  # dumps load too
        assert_delivers(lab, origins=[0])


def test_a_rule_that_open_vswitch_refuses_is_reported_with_its_line(tmp_path):
    (tmp_path / "s1.flows").write_text("# mine\nin_port=1,actions=2\nin_port=2,actions=outptu:1\n")
    assert "s1.flows:3" in cellring("up", "hypercube,1", "--rules", tmp_path, status=2).stderr


def test_mutations_made_by_hand_on_a_live_bridge_are_caught(tmp_path):
    cellring("rules", "dcell,3,1", "-o", tmp_path)
    good = [(tmp_path / f"s4.{kind}").read_text() for kind in ("flows", "groups")]
    with Lab("dcell,3,1") as lab:
        result = cellring_json("verify", "--lab", lab.name, "--failures", "1")
        assert (result["ok"], result["differences"]) == (True, [])
        for mutation in MUTATIONS:
            flows, groups = mutated(mutation, *good, random.Random(1))
            for group in groups.splitlines():
                ofctl(lab, "mod-group", "s4", group)
            ofctl(lab, "replace-flows", "s4", "-", input=flows)
            result = lab.verify(failures=1)
            assert result["violations"], mutation
            assert {difference[:3] for difference in result["differences"]} == {"s4:"}


def test_a_lab_with_no_rules_or_with_an_app_of_your_own(tmp_path):
    with Lab("hypercube,1", controller=False) as lab:
        assert lab.trace("h0", "h1")["ending"] == "no flow matches in table 0"
    with Lab("hypercube,1", app=str(ROOT / "examples/two_way_app.py")) as lab:
        wait_until(lambda: lab.verify()["ok"])
        assert_delivers(lab)
    assert "absent_app" in cellring("up", "hypercube,1", "--app", "absent_app", status=2).stderr


@pytest.fixture(scope="module")
def cube():
    with Lab("hypercube,3", controller=False) as lab:
        yield lab


def predictions(lab, listing, dead, traffic, target):
    """The frames that the verifier sends from s0, for each choice that the select group has."""
    model = Model(Network(lab.fabric, dead), lambda _: listing)
    universe = Universe(lab.fabric, traffic, [1], [target])
    arrival, simulator = Arrival.by(0, 2, universe.as_sent), Simulator(model, universe)
    picks = [frozenset(), *(frozenset([Pick(0, random_rules.SELECT, n)]) for n in (1, 2))]
    outcomes = (simulator.outcome(arrival, frozenset(), each).sent for each in picks)
    return universe.as_sent.bits, [
        Counter((s.port, s.header.bits) for s, _ in sent) for sent in outcomes
    ]


def test_the_verifier_agrees_with_open_vswitch_on_random_rules(cube):
    chance, compared, forwarded = random.Random(1), 0, 0
    numbers = dict(
        re.findall(r"port (\d+): s0-eth(\d+)", cube.run("s0", "ovs-appctl", "dpctl/show").stdout)
    )
    for _ in range(30):
        dead = frozenset(chance.sample(cube.fabric.cables_of(0)[1:], chance.randrange(3)))
        listing = random_rules.install(cube, chance, dead)
        cases = [random_rules.packet(chance) for _ in range(100)]
        frames = [
            random_rules.frame(Universe(cube.fabric, t, [1], [n]).as_sent.bits) for t, n in cases
        ]
        script = "".join(
            f"ovs-appctl ofproto/trace s0 in_port=2 {frame.hex()}; echo @@\n" for frame in frames
        )
        traces = cube.run("s0", "sh", "-c", script).stdout.split("@@")
        for case, trace in zip(cases, traces, strict=False):
            try:
                sent, allowed = predictions(cube, listing, dead, *case)
            except NotModelledError:
                continue
            if (real := random_rules.frames_in_trace(trace, sent, numbers)) is None:
                continue
            dead_ports = {cube.fabric.port(0, far) for _, far in dead}
            real = Counter({key: count for key, count in real.items() if key[0] not in dead_ports})
            assert real in allowed, trace
            compared, forwarded = compared + 1, forwarded + bool(real)
    assert compared > 2_000
    assert forwarded > 1_000


def test_the_verifier_agrees_with_real_packets_on_random_rules(cube):
    chance, compared = random.Random(2), 0
    cube.restore("h0-h2", "h0-h4")
    taps = {port: cube.socket("s0", socket.AF_PACKET, socket.SOCK_RAW) for port in (1, 2, 3, 4)}
    for port, tap in taps.items():
        tap.bind((f"s0-eth{port}", 3))
        tap.settimeout(30)
    with cube.socket("s1", socket.AF_PACKET, socket.SOCK_RAW) as sender:
        sender.bind(("s1-eth2", 0))
        for _ in range(15):
            listing = random_rules.install(cube, chance, frozenset())
            for case in (random_rules.packet(chance) for _ in range(10)):
                try:
                    sent, allowed = predictions(cube, listing, frozenset(), *case)
                except NotModelledError:
                    continue
                sender.send(random_rules.frame(sent))
                sender.send(random_rules.END_MARK)
                real = Counter(
                    (port, each)
                    for port, tap in taps.items()
                    for each in random_rules.frames_until_mark(tap)
                )
                expected = [
                    Counter({(p, random_rules.frame(h)): n for (p, h), n in each.items()})
                    for each in allowed
                ]
                assert real in expected
                compared += bool(real)
    assert compared > 50
    for tap in taps.values():
        tap.close()
