"""Random faults under traffic. For the long version: python -m tests.lab.soak 500"""

import math
import random
import re
import sys
import time
from dataclasses import dataclass, field

from cellring import Lab
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl.parse import parse_listing
from cellring.topologies import Network
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.streams import Stream, Streams
from tests.lab.support import assert_delivers, await_failover, frames_on_cables, rules_of

BURST = 5  # events between quiet periods


@dataclass
class Outcome:
    quiet_periods: int = 0
    unaided_periods: int = 0
    """With the controller and a server both dead."""
    packets: int = 0
    controller_megabytes: list[list[int]] = field(default_factory=lambda: [[]])
    """For each controller process in turn, its size at each quiet period."""


def soak(spec, events, seed):
    chance, outcome = random.Random(seed), Outcome()
    with Lab(spec) as lab:
        fabric, failed = lab.fabric, set()
        compiler, switches = Compiler(fabric), fabric.nodes[fabric.servers :]
        switch_rules = rules_of(lab, switches)
        for done in range(0, events, BURST):
            ends = chance.sample(range(fabric.servers), 4)
            streams = [Stream(*ends[:2], 200), Stream(ends[2], None, 5), Stream(ends[3], None, 5)]
            with Streams(lab, streams) as running:
                for _ in range(BURST):
                    # The second half leaves one controller alone, to show whether it grows.
                    _do_something(lab, failed, chance, outcome, may_kill=done < events / 2)
                    time.sleep(chance.choice([0, 0.01, 0.05, 0.3]))  # to land in mid-update
                lab.restore("controller")
                status = lab.wait_converged()
            for recording in running.recordings:
                tally = Analysis(recording, [Period(-math.inf, [range(fabric.servers)])]).tally()
                assert tally.duplicates == 0
                outcome.packets += tally.sent

            assert status["errors"] == []
            assert frames_on_cables(lab) == frames_on_cables(lab), "something is still circulating"
            intended = loadable(compiler, Network.without(fabric, failed).cut, status["version"])
            for node, dump in enumerate(lab.dumps(fabric.nodes)):
                assert parse_listing(fabric.bridge(node), *dump).rules == intended[node]
            assert_delivers(lab, failed, origins=ends[2:], most_pairs=300)
            memory = lab.run("s0", "cat", f"/proc/{status['controller_pid']}/status").stdout
            outcome.controller_megabytes[-1].append(
                int(re.findall(r"VmRSS:\s*(\d+)", memory)[0]) >> 10
            )
            outcome.quiet_periods += 1
            if done < events / 2:
                _lose_the_controller_and_a_server(lab, failed, chance, outcome)
        assert rules_of(lab, switches) == switch_rules
    return outcome


def _lose_the_controller_and_a_server(lab, failed, chance, outcome):
    """Whatever has failed already, one more death may cost only what it cuts off."""
    fabric = lab.fabric
    victim, *origins = chance.sample(sorted(Network.without(fabric, failed).parts[0]), 3)
    all_failed = [*failed, fabric.name(victim)]
    lab.fail("controller")
    lab.fail(fabric.name(victim))
    await_failover(lab, all_failed)
    assert_delivers(lab, all_failed, origins, most_pairs=300)
    lab.restore(fabric.name(victim))
    lab.restore("controller")
    lab.wait_converged()
    outcome.controller_megabytes.append([])
    outcome.unaided_periods += 1


def _do_something(lab, failed, chance, outcome, may_kill):
    fabric = lab.fabric
    cable = fabric.cable_name(chance.choice(fabric.cables))
    kinds = ["cable", "node", "flap", "partition", *["restore"] * min(len(failed), 6)]
    match chance.choice(kinds + ["controller"] * may_kill):
        case "cable":
            names = [cable]
        case "node":
            names = [fabric.name(chance.choice(fabric.nodes))]
        case "partition":
            switch = chance.choice(fabric.nodes[fabric.servers :])
            names = [
                fabric.cable_name(c)
                for c in fabric.cut_by(fabric.cabling[switch])
                if switch not in c
            ]
        case "flap":
            for change in [lab.fail, lab.restore] * chance.randint(2, 12):
                change(cable)
                time.sleep(chance.choice([0, 0.005, 0.05]))
            return failed.discard(cable)
        case "restore":
            names = chance.sample(sorted(failed), -(-len(failed) // 2))
            lab.restore(*names)
            return failed.difference_update(names)
        case _:
            lab.fail("controller")
            outcome.controller_megabytes.append([])
            return chance.random() < 0.5 and lab.restore("controller")
    lab.fail(*names)
    return failed.update(names)


if __name__ == "__main__":
    print(soak("dcell,3,2", int(sys.argv[1]), seed=2))
