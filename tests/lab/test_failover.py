"""The bridges on their own, and the controller's changes under traffic."""

import math
import random
import select
import time
from collections import defaultdict
from itertools import pairwise, permutations

import pytest

from cellring import Lab
from cellring.controller.planning.single_route import route
from cellring.topologies import Network
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.checks import check_broadcasts, check_pairs
from cellring.traffic.streams import Stream, Streams
from tests.helpers import wait_until
from tests.lab.soak import soak
from tests.lab.support import assert_delivers, await_failover, signal_controller


def pairs_by_cable(fabric):
    """For each cable, the pairs whose route crosses it. A cut does not touch the others."""
    network, pairs = Network(fabric), defaultdict(set)
    for pair in permutations(range(fabric.servers), 2):
        for cable in network.cables_along(pairwise(route(network, *pair))):
            pairs[cable].add(pair)
    return pairs


def assert_survives_unaided(lab, cut_sets, origins):
    fabric, crossing = lab.fabric, pairs_by_cable(lab.fabric)
    lab.fail("controller")
    for cables in cut_sets:
        names = [fabric.cable_name(cable) for cable in cables]
        lab.fail(*names)
        await_failover(lab, names)
        pairs = check_pairs(lab, sorted(set().union(*(crossing[cable] for cable in cables))))
        broadcasts = check_broadcasts(lab, origins, [range(fabric.servers)])
        assert (pairs.ok, broadcasts.ok) == (True, True), (names, pairs, broadcasts)
        lab.restore(*names)


@pytest.mark.parametrize(("spec", "origins"), [("dcell,4,1", range(20)), ("octagon,2", [0, 20])])
def test_every_single_cut_with_the_controller_stopped(spec, origins):
    with Lab(spec) as lab:
        assert_survives_unaided(lab, ([cable] for cable in lab.fabric.cables), origins)


@pytest.mark.parametrize(("spec", "samples"), [("hypercube,4", 12), ("dcell,3,2", 1)])
def test_all_the_cuts_that_the_guarantee_allows(spec, samples):
    with Lab(spec) as lab:
        fabric, chance = lab.fabric, random.Random(1)
        count = fabric.connectivity - 1
        all_but_one_of_a_server = fabric.cables_of(5)[:count]
        sampled = [chance.sample(fabric.cables, count) for _ in range(samples)]
        assert_survives_unaided(lab, [all_but_one_of_a_server, *sampled], origins=[0, 5, 11])


def lost_across_a_cut(lab, before_the_cut, after_it):
    """Send numbered packets from h0 to h19, and cut their route while the controller is slow."""
    with lab.socket("h0") as sender, lab.socket("h19") as receiver:
        receiver.bind(("", 9))
        receiver.settimeout(30)
        lab.run("h0", "ping", "-c1", lab.ip("h19"))
        arrived = []

        def send(numbers):
            for number in numbers:
                sender.sendto(number.to_bytes(2, "big"), (lab.ip("h19"), 9))
                # Pacing by the daemons' own progress keeps a busy machine from adding losses.
                time.sleep(0.002)
                if number % 10 == 0:
                    lab.dumps([3, 16])
                while select.select([receiver], [], [], 0)[0]:
                    arrived.append(int.from_bytes(receiver.recv(2), "big"))

        last = before_the_cut + after_it
        send(range(before_the_cut))
        signal_controller(lab, "STOP")
        lab.fail("h3-h16")
        send(range(before_the_cut, last))
        lab.restore("controller")
        lab.wait_converged()
        send([last])
        while last not in arrived:
            arrived.append(int.from_bytes(receiver.recv(2), "big"))
    assert len(arrived) == len(set(arrived))
    return set(range(last)) - set(arrived)


def test_protection_bounds_the_loss_across_a_live_cut():
    losses = {}
    for protection in (True, False):
        with Lab("dcell,4,1", protection=protection) as lab:
            losses[protection] = lost_across_a_cut(lab, before_the_cut=40, after_it=400)
    assert len(losses[False]) >= 360, "without detours, all is lost until the controller acts"
    assert len(losses[True]) <= 40
    assert max(losses[True], default=0) < 100, "with them, the loss ends just after the cut"


def tallies(lab, action):
    """Run an action under unicast and broadcast streams that are flowing before and after it."""
    last = lab.fabric.servers - 1
    with Streams(
        lab, [Stream(0, last, 500), Stream(last, 0, 500), Stream(3, None, 100)]
    ) as streams:

        def keep_flowing():
            arrived = [len(each.sequences) for each in streams.recordings]
            wait_until(
                lambda: all(
                    len(r.sequences) > n + 40
                    for r, n in zip(streams.recordings, arrived, strict=True)
                )
            )

        keep_flowing()
        action()
        keep_flowing()
    whole = [Period(-math.inf, [range(last + 1)])]
    return [Analysis(each, whole).tally() for each in streams.recordings]


@pytest.mark.parametrize("framework", ["os-ken", "ryu"])
def test_restores_repairs_and_restarts_lose_and_repeat_nothing(framework):
    with Lab("dcell,4,1", framework=framework) as lab:

        def then_converge(*steps):
            for change, name in steps:
                change(name)
            lab.wait_converged()

        for cable in ("h3-h16", "h0-w0"):
            then_converge((lab.fail, cable))
            restore = tallies(lab, lambda cable=cable: then_converge((lab.restore, cable)))
            assert {(each.lost, each.duplicates) for each in restore} == {(0, 0)}

        # The new controller finds a fault that it missed, and moves traffic off the detours.
        lab.fail("controller", "h3-h16")
        await_failover(lab, ["h3-h16"])
        restarts = [
            (lab.restore, "controller"),
            (lab.fail, "controller"),
            (lab.restore, "controller"),
        ]
        restart = tallies(lab, lambda: then_converge(*restarts))
        assert lab.status()["errors"] == []
        assert {(each.lost, each.duplicates) for each in restart} == {(0, 0)}
        assert lab.trace("h3", "h16")["steps"][0]["rules"][-1].endswith("bucket 0")


def test_a_silent_failure_needs_bfd():
    with Lab("dcell,4,1") as lab:
        lab.fail("h3-h16", silent=True)
        assert not lab.trace("h3", "h16")["delivered"]
        assert lab.run("h3", "ping", "-c1", "-W1", lab.ip("h16"), check=False).returncode
        lab.restore("h3-h16")
        assert_delivers(lab, origins=[0])
    with Lab("dcell,4,1", bfd=0.3) as lab:
        lab.fail("h3-h16", "h9", silent=True)
        assert lab.wait_converged()["faults"] == ["h9", "h3-h16"]
        assert_delivers(lab, ["h3-h16", "h9"], origins=[0])


def test_a_short_soak():
    outcome = soak("dcell,2,2", events=15, seed=1)
    assert (outcome.quiet_periods, outcome.unaided_periods) == (3, 2)
