"""Cables keep to their settings, and grey faults do what they say, by real packets."""

import statistics
from itertools import pairwise

import pytest

from cellring import InputError, Lab, LabError, drill
from cellring.lab import needs
from tests.helpers import cellring, cellring_json
from tests.lab.cable_gauge import (
    FULL_FRAME,
    flow,
    is_within_sampling_error,
    share_lost,
    transit_time,
)
from tests.lab.support import assert_delivers, network_failures

AT_ONE_MEGABIT = FULL_FRAME * 8 / 1e6  # seconds for a frame


@pytest.fixture(scope="module")
def shared_pair():
    with Lab("hypercube,1") as lab:
        yield lab


@pytest.fixture
def pair(shared_pair):
    yield shared_pair
    shared_pair.restore("all")


def crosses(lab, source, target):
    with flow(lab, source, target) as stream:
        stream.send(3)
        return bool(stream.arrivals(1, silence=1))


def test_a_short_transfer_takes_its_serialisation_time(pair):
    pair.degrade("h0-h1", bandwidth="1Mbit")
    assert transit_time(pair, frames=10) >= 8 * AT_ONE_MEGABIT
    with flow(pair) as stream:
        stream.send(45)
        gaps = [later - earlier for earlier, later in pairwise(stream.arrivals(45, silence=10))]
    assert statistics.median(gaps) == pytest.approx(AT_ONE_MEGABIT, rel=0.05)


def test_loss_is_as_set_and_restore_ends_it(pair):
    cellring("degrade", "h0-h1", "--loss", "20%", "--bandwidth", "1Gbit", "--lab", pair.name)
    assert "h0-h1: bandwidth 1000Mbit, loss 20%" in cellring("status", "--lab", pair.name).stdout
    assert is_within_sampling_error(share_lost(pair, 2_000), 0.2, 2_000)
    cellring("restore", "h0-h1", "--lab", pair.name)
    assert pair.status()["degraded"] == {}
    assert share_lost(pair, 200) == 0


def test_one_way_failure_leaves_the_other_way_working(pair):
    cellring("fail", "h1>h0", "--lab", pair.name)
    status = cellring_json("status", "--lab", pair.name)
    assert (status["one_way"], status["faults"] != []) == (["h1>h0"], True)
    assert (crosses(pair, "h0", "h1"), crosses(pair, "h1", "h0")) == (True, False)
    pair.restore("h0-h1")
    assert crosses(pair, "h1", "h0")


def test_faults_on_one_cable_are_undone_separately(pair):
    pair.degrade("h0>h1", loss=100)
    pair.degrade("h0-h1", bandwidth=1)
    pair.fail("h1", silent=True)
    pair.restore("h1")
    assert (crosses(pair, "h0", "h1"), crosses(pair, "h1", "h0")) == (False, True)
    pair.restore("h0>h1")
    assert transit_time(pair, frames=5) >= 3 * AT_ONE_MEGABIT


def test_a_bad_request_degrades_nothing(pair, monkeypatch):
    for names, settings in [
        (["h0-h1"], {}),
        (["h0-h1"], {"loss": "5"}),
        (["h0-h1", "h0>h7"], {"loss": 5}),
        (["h0-h1", "controller"], {"loss": 5}),
    ]:
        with pytest.raises(InputError):
            pair.degrade(*names, **settings)
    monkeypatch.setattr(needs, "netem", lambda: "delay needs netem")
    with pytest.raises(LabError, match="netem"):
        pair.degrade("h0-h1", loss=5, delay="1ms")
    assert pair.status()["degraded"] == {}


def test_a_queue_holds_its_packets_and_a_long_one_spares_other_cables():
    cables = [{"cables": "h0-h1", "queue": 5}, {"cables": "h0-h2", "queue": 300, "bandwidth": 0.1}]
    with Lab("hypercube,2", cables=cables) as lab:
        lab.degrade("h0-h1", bandwidth=0.1)
        with flow(lab, "h0", "h2") as stream:
            for _ in range(10):  # more in all than the daemon's socket could hold
                stream.send(20)
                stream.arrivals(1, silence=10)
        queues = lab.run("s0", "tc", "-s", "qdisc", "show", "dev", lab.fabric.interface(0, 2))
        assert int(queues.stdout.split("backlog")[1].split()[1].removesuffix("p")) > 100
        with flow(lab) as stream:
            stream.send(30)
            assert 6 <= len(stream.arrivals(silence=1)) <= 9  # the queue, and what left meanwhile


def test_check_does_not_overfill_a_short_queue():
    with Lab("hypercube,2", bandwidth=5, queue=4) as lab:
        assert_delivers(lab)


def test_an_update_loses_nothing_that_is_queued_on_a_degraded_cable():
    with Lab("hypercube,3") as lab, flow(lab) as stream:
        lab.fail("h6-h7")
        lab.wait_converged()
        lab.degrade("h0-h1", bandwidth="300kbit")
        stream.send(45)
        lab.restore("h6-h7")
        assert len(stream.arrivals(45, silence=5)) == 45


def test_bfd_has_the_controller_route_round_a_one_way_failure():
    with Lab("hypercube,2", bfd="300ms") as lab:
        lab.fail("h0>h1")
        lab.wait_converged()
        assert_delivers(lab, ["h0-h1"])


def test_a_drill_degrades_and_leaves_a_lab_as_it_found_it(tmp_path):
    file = tmp_path / "grey.yaml"
    file.write_text("""
        duration: 3s
        traffic: {kind: udp, from: h0, to: h1, rate: 200}
        events:
          - {at: 0.5s, degrade: h0-h1, loss: 50%}
          - {at: 1.5s, restore: [h0-h1, h2-h3]}
          - {at: 2s, fail: h1>h3}
          - {at: 2s, degrade: h2, bandwidth: 10Mbit}
    """)
    with Lab("hypercube,2") as lab:
        lab.degrade("h0-h1", bandwidth="20Mbit")
        lab.fail("h2>h3")
        found = lab.faults()
        result = drill(file, tmp_path / "results", lab=lab)
        assert lab.faults() == found
    assert network_failures(result) == []
    assert result["events"][0]["name"] == "degrade h0-h1 (loss 50%)"
    assert result["traffic"][0]["lost"] > 30
