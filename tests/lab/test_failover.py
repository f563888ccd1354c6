"""The bridges on their own, and the controller's changes under traffic."""

import math
import random

import pytest

from cellring import Lab
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.streams import Stream, Streams
from tests.helpers import wait_until
from tests.lab.soak import soak
from tests.lab.support import assert_delivers, await_failover


def assert_survives_unaided(lab, cut_sets, **extent):
    lab.fail("controller")
    for cables in cut_sets:
        names = [lab.fabric.cable_name(cable) for cable in cables]
        lab.fail(*names)
        await_failover(lab, names)
        assert_delivers(lab, names, **extent)
        lab.restore(*names)


@pytest.mark.parametrize(("spec", "origins"), [("dcell,4,1", None), ("octagon,2", [0, 20, 47])])
def test_every_single_cut_with_the_controller_stopped(spec, origins):
    with Lab(spec) as lab:
        assert_survives_unaided(lab, ([cable] for cable in lab.fabric.cables), origins=origins)


@pytest.mark.parametrize(("spec", "samples"), [("hypercube,4", 12), ("dcell,3,2", 1)])
def test_all_the_cuts_that_the_guarantee_allows(spec, samples):
    with Lab(spec) as lab:
        fabric, chance = lab.fabric, random.Random(1)
        count = fabric.connectivity - 1
        all_but_one_of_a_server = fabric.cables_of(5)[:count]
        sampled = [chance.sample(fabric.cables, count) for _ in range(samples)]
        assert_survives_unaided(lab, [all_but_one_of_a_server, *sampled], origins=[0, 5, 11])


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
        assert {(each.lost, each.duplicates) for each in restart} == {(0, 0)}
        assert lab.trace("h3", "h16")["steps"][0]["rules"][-1].endswith("bucket 0")


def test_a_silent_failure_needs_bfd():
    with Lab("dcell,4,1") as lab:
        lab.fail("h3-h16", silent=True)
        assert not lab.trace("h3", "h16")["delivered"]
        assert lab.run("h3", "ping", "-c1", "-W1", lab.ip("h16"), check=False).returncode
        lab.restore("h3-h16")
        assert_delivers(lab, origins=[0])
    with Lab("dcell,4,1", bfd=0.2) as lab:
        lab.fail("h3-h16", "h9", silent=True)
        assert lab.wait_converged()["faults"] == ["h9", "h3-h16"]
        assert_delivers(lab, ["h3-h16", "h9"], origins=[0])


def test_a_short_soak():
    assert soak("dcell,3,2", events=15, seed=1).quiet_periods >= 3
