"""Which datapath a lab takes, and checks of it that are gentle enough for an emulated machine."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from cellring import Lab, LabOptions, fabric
from cellring.lab import needs
from cellring.lab.datapath import chosen_datapath, with_datapath_chosen
from tests.helpers import cellring, wait_until
from tests.lab.support import assert_delivers, await_failover, signal_program


@pytest.fixture(scope="module")
def lab():
    with Lab("hypercube,3") as lab:
        yield lab


@pytest.mark.parametrize(
    ("asked", "lack", "chosen"),
    [("auto", None, "kernel"), ("auto", "no module", "user"), ("user", None, "user")],
)
def test_auto_takes_the_kernel_only_if_it_is_usable(monkeypatch, asked, lack, chosen):
    monkeypatch.setattr(needs, "kernel_datapath", lambda: lack)
    assert chosen_datapath(asked) == chosen


def test_doctor_and_status_name_the_datapath_that_forwards(lab):
    shown = lab.run("s0", "ovs-appctl", "dpif/show").stdout
    forwarding = {"system": "kernel", "netdev": "user"}[shown.partition("@")[0]]
    assert lab.status()["datapath"] == lab.options.datapath == forwarding
    assert json.loads(cellring("doctor", "--json").stdout)["datapath"] == forwarding


def test_bridges_survive_a_cut_and_a_dead_server_unaided(lab):
    faults = ["h0-h1", "h2"]
    lab.fail("controller", *faults)
    await_failover(lab, faults)
    assert_delivers(lab, faults, origins=[0, 7])
    lab.restore("all")
    lab.wait_converged()


def echo_until(ending, lab):
    """One packet at a time, so that a slow machine loses none."""
    with lab.socket("h0") as sender, lab.socket("h1") as receiver:
        receiver.bind(("", 9))
        receiver.settimeout(20)
        for number in count():
            sender.sendto(str(number).encode(), (lab.ip("h1"), 9))
            assert int(receiver.recv(20)) == number
            if ending.wait(0.005):
                return


def test_an_update_moves_a_flow_without_loss(lab):
    lab.fail("h0-h1")
    lab.wait_converged()
    ending = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        before = lab.cable_load()
        sending = pool.submit(echo_until, ending, lab)
        try:
            wait_until(lambda: lab.cable_load() != before)
            lab.restore("h0-h1")
            lab.wait_converged()
            wait_until(lambda: lab.cable_load()["h0-h1"].frames > before["h0-h1"].frames + 5)
        finally:
            ending.set()
        sending.result()  # raises if one was lost or repeated


def test_a_daemon_that_was_killed_is_brought_back(lab):
    signal_program(lab, "s0", "ovs-vswitchd", "KILL")
    wait_until(lambda: "killed" in " ".join(lab.status(read_bridges=False)["errors"]))
    lab.restore("all")
    lab.wait_converged()
    assert_delivers(lab, origins=[0])


@pytest.mark.parametrize(
    ("spec", "datapath", "offload"),
    [("hypercube,9", "user", True), ("dcell,6,2", "user", False), ("dcell,6,2", "kernel", True)],
)
def test_the_largest_labs_do_without_the_memory_that_offload_takes(spec, datapath, offload):
    assert with_datapath_chosen(LabOptions(datapath=datapath), fabric(spec)).offload is offload
