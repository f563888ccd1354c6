"""Whatever is done to a running drill behind its back, it must not pass, and must say why."""

import os
import random
import signal

import pytest

from cellring import Lab, drill
from tests.helpers import children_of
from tests.lab.support import network_failures, ofctl, signal_controller, signal_program

# The stream stays within one daemon, so most of the harm is done where no packet would show it.
DRILL = """
    topology: hypercube,2
    duration: 1s
    traffic: {kind: udp, from: h0, to: h1, rate: 50}
    events: [{at: 0.1s, fail: h2-h3}, {at: 0.4s, restore: all}, {at: 0.7s, fail: h1-h3}]
"""


def suspend_briefly(send):
    send("STOP")
    send("CONT")


def harms(lab, bridge):
    """Each by the words with which the drill must report it."""

    def to_daemon(name):
        signal_program(lab, bridge, "ovs-vswitchd", name)

    return {
        "controller was killed": lambda: signal_controller(lab, "KILL"),
        "controller was suspended": lambda: suspend_briefly(lambda n: signal_controller(lab, n)),
        "ovs-vswitchd was killed": lambda: to_daemon("KILL"),
        "ovs-vswitchd was suspended": lambda: suspend_briefly(to_daemon),
        "ovsdb-server was killed": lambda: signal_program(lab, bridge, "ovsdb-server", "KILL"),
        "changed by hand": lambda: ofctl(lab, "del-flows", bridge, "table=6"),
        "port 2": lambda: ofctl(lab, "mod-port", bridge, "2", "no-forward"),
        "was interrupted": lambda: signal.raise_signal(signal.SIGINT),
        "has ended": lambda: os.kill(children_of(lab.status()["pid"])[0], signal.SIGKILL),
    }


@pytest.mark.parametrize("seed", range(len(harms(None, None))))
def test_a_sabotaged_drill_never_passes(seed, tmp_path):
    chance = random.Random(seed)
    moment = chance.choice(["fail h2-h3", "restore all", "fail h1-h3"])
    (tmp_path / "drill.yaml").write_text(DRILL)
    with Lab("hypercube,2") as lab:
        words, harm = list(harms(lab, chance.choice(["s2", "s3"])).items())[seed]

        def progress(step):
            if step == moment:
                harm()

        result = drill(tmp_path / "drill.yaml", lab=lab, progress=progress)
    assert not result["passed"]
    assert any(words in failure for failure in result["failures"]), result["failures"]


def test_the_same_drill_passes_when_left_alone(tmp_path):
    (tmp_path / "drill.yaml").write_text(DRILL)
    assert network_failures(drill(tmp_path / "drill.yaml")) == []
