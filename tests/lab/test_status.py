"""The status is true when it is asked, and `restore all` puts right what it finds."""

import socket
import sys

import pytest

from cellring import Lab, LabError
from tests.helpers import cellring, wait_until
from tests.lab.support import (
    assert_delivers,
    ofctl,
    rules_of,
    signal_controller,
    signal_program,
)

OLD_PROTOCOL = "protocols=OpenFlow10"
HAND_CHANGES = {
    "s0: rules changed by hand": lambda lab: ofctl(lab, "del-flows", "s0"),
    "s1: rules changed by hand": lambda lab: ofctl(lab, "add-group", "s1", "group_id=77,type=all"),
    "s2: port 2 is set to no-forward": lambda lab: ofctl(lab, "mod-port", "s2", "2", "no-forward"),
}
BREAKAGES = {
    "s1: the link to its host": lambda lab: lab.run("h1", "ip", "link", "set", "h1-eth0", "down"),
    "s6: no answer": lambda lab: lab.run("s6", "ovs-vsctl", "set", "Bridge", "s6", OLD_PROTOCOL),
    "s3: ports added or removed": lambda lab: lab.run("s3", "ovs-vsctl", "del-port", "s3-eth2"),
    "s4: the bridge has been stopped": lambda lab: lab.run("s4", "ovs-vsctl", "del-br", "s4"),
    "s4, s5: ovsdb-server is dead": lambda lab: signal_program(lab, "s5", "ovsdb-server", "KILL"),
    "s6, s7: ovs-vswitchd is dead": lambda lab: signal_program(lab, "s7", "ovs-vswitchd", "KILL"),
}
CONTROLLER_FATES = {
    "the controller has crashed": lambda lab: signal_controller(lab, "KILL"),
    "the controller is suspended": lambda lab: signal_controller(lab, "STOP"),
}


@pytest.fixture(scope="module")
def lab():
    with Lab("hypercube,3") as lab:
        yield lab


def assert_named(lab, problem):
    wait_until(lambda: any(each.startswith(problem) for each in lab.status()["problems"]), 20)
    assert not lab.status()["converged"]


def assert_mended(lab):
    lab.restore("all")
    assert lab.wait_converged()["faults"] == []
    assert_delivers(lab, origins=[0])


@pytest.mark.parametrize("problem", [*HAND_CHANGES, *BREAKAGES, *CONTROLLER_FATES])
def test_each_problem_is_named_and_restore_all_mends_it(lab, problem):
    (HAND_CHANGES | BREAKAGES | CONTROLLER_FATES)[problem](lab)
    assert_named(lab, problem)
    assert_mended(lab)


def test_changes_by_hand_stay_until_the_next_repair(lab):
    for change in HAND_CHANGES.values():
        change(lab)
    shown = cellring("status", "--lab", lab.name).stdout
    assert "s0, s1: rules changed by hand" in shown
    assert "s2: port 2 is set to no-forward" in shown
    with pytest.raises(LabError, match=r"will not converge.*s0, s1: rules changed.*restore all"):
        lab.wait_converged()
    assert "cookie" not in ofctl(lab, "dump-flows", "s0")

    lab.fail("h6-h7")
    lab.wait_converged()
    assert lab.verify()["differences"] == []
    assert_delivers(lab, ["h6-h7"], origins=[0])
    assert_mended(lab)


def test_bridges_whose_daemon_has_died_are_routed_round(lab):
    signal_program(lab, "s2", "ovs-vswitchd", "KILL")
    wait_until(lambda: lab.status()["unreachable"] == ["s2", "s3"])
    assert sorted(lab.wait_settled()["ring"]["order"]) == ["h0", "h1", "h4", "h5", "h6", "h7"]
    assert_delivers(lab, ["h2", "h3"], origins=[0])
    assert_mended(lab)


def test_a_bridge_that_has_only_lost_its_controller_is_not_cut_off(lab):
    before = rules_of(lab, lab.fabric.nodes)
    lab.run("s5", "ovs-vsctl", "set-controller", "s5", "unix:nowhere.sock")
    assert_named(lab, "s5: no connection to the controller")
    with pytest.raises(LabError, match="did not converge in 5 s: s5: no connection"):
        lab.wait_converged(5)  # well past the time at which a dead bridge is given up
    assert rules_of(lab, lab.fabric.nodes) == before
    assert_delivers(lab, origins=[0, 5])
    assert_mended(lab)


def test_the_verifier_sees_ports_that_are_blocked(lab):
    ofctl(lab, "mod-port", "s0", "2", "no-forward")
    assert not lab.trace("h0", "h1")["delivered"]
    assert not lab.verify()["ok"]
    assert_mended(lab)


def test_own_rules_are_watched_and_reloaded(tmp_path):
    (tmp_path / "s0.flows").write_text("actions=flood\nhard_timeout=1,tcp,actions=drop")
    (tmp_path / "s1.flows").write_text("actions=flood")
    with Lab("hypercube,1", rules=tmp_path) as lab:
        wait_until(lambda: "tcp" not in ofctl(lab, "dump-flows", "s0"))
        assert lab.status()["converged"]
        assert lab.verify()["ok"]
        lab.run("s1", "ovs-ofctl", "-O", "OpenFlow10", "mod-port", "s1", "2", "no-flood")
        assert not lab.verify()["ok"]
        ofctl(lab, "del-flows", "s1")
        assert lab.status()["problems"] == ["s1: rules changed by hand"]
        assert_mended(lab)


def test_empty_bridges_have_not_converged():
    with Lab("hypercube,1", controller=False) as lab:
        assert lab.status()["problems"] == ["s0, s1: no rules"]
        for bridge in ("s0", "s1"):
            ofctl(lab, "add-flow", bridge, "actions=flood")
        assert lab.status()["converged"]


def test_an_app_that_raises_has_not_converged(tmp_path):
    (tmp_path / "controller.py").write_text(
        "from os_ken.base.app_manager import OSKenApp\n"
        "from os_ken.controller import handler, ofp_event\n"
        "class Broken(OSKenApp):\n"
        "    OFP_VERSIONS = [4]\n"
        "    @handler.set_ev_cls(ofp_event.EventOFPPortStatus, handler.MAIN_DISPATCHER)\n"
        "    def changed(self, event): raise KeyError('no such port')\n"
    )
    with Lab("hypercube,1", app=tmp_path / "controller.py") as lab:
        lab.fail("h0-h1")
        assert_named(lab, "the app raised KeyError: 'no such port'")


def test_an_update_loses_nothing_that_is_queued_on_slow_cables():
    with Lab("hypercube,3", bandwidth="300kbit") as lab, lab.socket("h0") as sender:
        lab.fail("h6-h7")
        lab.wait_converged()
        with lab.socket("h1") as receiver:
            receiver.bind(("", 9))
            receiver.settimeout(20)
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 200_000)
            lab.run("h0", "ping", "-c1", lab.ip("h1"))
            for number in range(50):
                sender.sendto(bytes([number]) * 1_400, (lab.ip("h1"), 9))
            lab.restore("h6-h7")
            assert sorted(receiver.recv(1)[0] for _ in range(50)) == list(range(50))
        lab.wait_converged()


def test_a_bridge_that_hangs_up_on_a_late_greeting_is_asked_again(lab):
    script = """
import select, socket
from cellring.lab.inside import management, namespaces

def connect_and_stall(connection, address):
    del socket.socket.connect  # only the first time
    connection.connect(address)
    hang_up = select.poll()
    hang_up.register(connection, select.POLLRDHUP)
    assert hang_up.poll()

socket.socket.connect = connect_and_stall
print(len(management.read(next(namespaces.RUN.glob("*/s0.mgmt"))).ports()))
"""
    ports = lab.run("controller", sys.executable, "-c", script).stdout
    assert int(ports) == len(lab.fabric.ports(0)) + 1  # the host's too
