"""The supervisor against bridges in memory, with the verifier watching every single commit."""

import math
import random
from collections import Counter

import pytest

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.report import Phase
from cellring.controller.updates.patience import PATIENCE
from cellring.controller.updates.supervisor import Supervisor
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl.parse import Listing
from cellring.rules.values import DROP, Rules
from cellring.topologies import Network, parse_spec
from cellring.verifier.coverage import Coverage
from cellring.verifier.faults import FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.search import search


class Bench:
    sends_probes = True

    def __init__(self, spec, policy=Policy(), seed=0, hop_time=0):  # noqa: B008
        self.fabric = parse_spec(spec)
        self.compiler = Compiler(self.fabric, policy)
        self.chance = random.Random(seed)
        self.bridges = [Rules({}, {}) for _ in self.fabric.nodes]
        self.cut, self.now, self.sent = set(), 0.0, 0
        self.hop_time, self.admitted = hop_time, Counter()
        self.restart()
        self.settle()
        self.traffic = Coverage(self.fabric, self.bridges, ["unicast", "broadcast"]).classes()

    def restart(self, without=()):
        self.supervisor, self.pending = Supervisor(self.compiler, self.hop_time), []
        for node in set(self.fabric.nodes) - set(without):
            self.connect(node)

    def connect(self, node):
        live = {self.fabric.port(node, far) for far in self.network.attached(node)}
        held = Rules(dict(self.bridges[node].flows), dict(self.bridges[node].groups))
        self.supervisor.joined(node, live, held, self.now)

    @property
    def network(self):
        return Network(self.fabric, frozenset(self.cut))

    def toggle(self, cable):
        self.cut ^= {cable}
        for node, far in (cable, cable[::-1]):
            live = cable not in self.cut
            self.supervisor.port_changed(node, self.fabric.port(node, far), live, self.now)

    def step(self):
        """Let a moment pass, in which one bridge commits. Returns whether one did."""
        self.now += 0.003 if self.pending else 0.05
        self.pending += self.supervisor.advance(self.now).items()
        self.answer_questions()
        if not self.pending:
            return False
        node, change = self.pending.pop(self.chance.randrange(len(self.pending)))
        flows, groups = self.bridges[node].flows, self.bridges[node].groups
        for where, actions in change.flows.items():
            flows.pop(where) if actions is None else flows.update({where: actions})
        for number, (before, after) in change.groups.items():
            assert groups.pop(number, None) == before
            groups.update({number: after} if after else {})
        self.sent += len(change)
        self.supervisor.confirmed(node, self.now)
        return True

    def answer_questions(self):
        for node in self.supervisor.to_probe() if self.sends_probes else ():
            self.supervisor.probed(node)
        for node in list(self.supervisor.to_count()):
            self.supervisor.counted(node, dict(self.admitted), self.now)
        for node in list(self.supervisor.to_check()):
            if not self.supervisor.found_as_expected(node, self.bridges[node]):
                self.connect(node)

    def run_for(self, seconds, meanwhile=lambda: None):
        end = self.now + seconds
        while self.now < end:
            meanwhile()
            self.step()

    def settle(self):
        for _ in range(2_000):
            if self.supervisor.phase is Phase.IDLE:
                return self.assert_holds_the_plan()
            self.step()
        raise AssertionError("never converged")

    def assert_holds_the_plan(self):
        version = self.supervisor.update.release.version
        assert self.bridges == loadable(self.compiler, frozenset(self.cut), version)

    def findings(self):
        model = Model(self.network, lambda node: Listing(self.bridges[node]))
        servers = range(self.fabric.servers)
        searches = (search(model, each, servers, FaultBudget()) for each in self.traffic)
        return [finding for each in searches for finding in each.findings]


@pytest.mark.parametrize(
    ("spec", "policy"),
    [
        ("dcell,3,1", Policy()),
        ("dcell,3,1", Policy("native", "hierarchical")),
        ("hypercube,3", Policy("multipath", "rings=2")),
        ("octagon,1", Policy("native", "tree")),
    ],
)
def test_no_commit_ever_loses_or_repeats_a_packet_even_if_the_controller_dies(spec, policy):
    bench = Bench(spec, policy)
    for _ in range(8):
        bench.toggle(next(iter(bench.cut), None) or bench.chance.choice(bench.fabric.cables))
        # A second cut is survived only once the first has been planned for and undone.
        for _ in range(bench.chance.choice([3, 10, 20, 60])):
            if bench.step():
                assert bench.findings() == []
            if bench.chance.random() < 0.04:
                bench.restart()
        if not bench.cut:
            bench.settle()


@pytest.mark.parametrize("seed", range(3))
def test_chaos_never_loops_or_duplicates_and_always_converges(seed):
    bench = Bench("dcell,3,1", seed=seed)
    for _ in range(40):
        bench.toggle(bench.chance.choice([*bench.cut, *bench.cut, *bench.fabric.cables[::2]]))
        for _ in range(bench.chance.randrange(30)):
            bench.step()
        assert {finding.kind for finding in bench.findings()} <= {"blackhole"}
        if bench.chance.random() < 0.3:
            bench.restart()
    bench.settle()
    assert bench.findings() == []


def test_a_restart_sends_only_what_differs():
    bench = Bench("dcell,4,1")
    bench.toggle(bench.fabric.cables[0])
    bench.settle()
    bench.sent = 0
    bench.restart()
    bench.settle()
    assert bench.sent == 0

    bench.bridges[3].flows[max(bench.bridges[3].flows)] = DROP
    del bench.bridges[20].groups[2]
    bench.restart()
    bench.settle()
    assert bench.sent == 2


def test_staging_leaves_alone_the_bridges_whose_rules_stay_the_same():
    bench = Bench("dcell,2,2")
    for cable in bench.fabric.cables[::9]:  # more than there are versions
        before = bench.supervisor.update.plan.rules
        bench.toggle(cable)
        bench.now += 0.01
        bench.pending += bench.supervisor.advance(bench.now).items()
        after = bench.supervisor.update.plan.rules
        changed = {node for node in bench.fabric.nodes if before[node] != after[node]}
        assert {node for node, _ in bench.pending} == changed
        bench.settle()


def test_a_restart_with_nothing_to_do_waits_for_no_drain():
    bench = Bench("dcell,4,1")
    bench.restart()
    began = bench.now
    bench.settle()
    assert bench.now - began < 0.2


def test_a_repair_puts_right_what_was_changed_by_hand():
    bench = Bench("hypercube,3")
    bench.bridges[6].flows[min(bench.bridges[6].flows)] = DROP
    bench.toggle((0, 1))
    bench.settle()
    assert bench.findings() == []


def test_a_bridge_that_has_died_is_routed_round():
    bench = Bench("hypercube,3")
    bench.supervisor.left(5, bench.now)
    bench.run_for(2 * PATIENCE)
    assert bench.supervisor.given_up() == [5]
    assert all(each.source == 5 or each.targets == [5] for each in bench.findings())
    assert 5 not in bench.supervisor.update.plan.rings[0].order
    bench.connect(5)
    bench.settle()


def test_a_bridge_that_has_only_lost_its_connection_is_not_cut_off():
    bench = Bench("hypercube,3")

    def return_probes():
        for node in bench.supervisor.to_probe():
            bench.supervisor.still_forwards(node, bench.now)

    bench.supervisor.left(5, bench.now)
    bench.sent = 0
    bench.run_for(2 * PATIENCE, return_probes)
    bench.toggle((0, 1))
    bench.run_for(2 * PATIENCE, return_probes)
    assert (bench.sent, bench.supervisor.missing(), bench.findings()) == (0, [5], [])
    bench.connect(5)
    bench.settle()


def test_a_controller_too_busy_to_probe_gives_no_bridge_up():
    bench = Bench("hypercube,3")
    bench.sends_probes = False
    bench.restart(without=[5])
    bench.run_for(5 * PATIENCE)
    assert (bench.supervisor.given_up(), bench.findings()) == ([], [])


def test_on_slow_cables_old_rules_stay_while_frames_still_use_them():
    bench = Bench("hypercube,3", hop_time=0.4)
    old_version = bench.supervisor.update.release.version
    bench.toggle((0, 1))
    bench.run_for(30, lambda: bench.admitted.update([old_version]))
    assert bench.supervisor.phase is Phase.DRAINING
    bench.settle()


def test_a_bridge_that_does_not_confirm_becomes_overdue():
    bench = Bench("hypercube,3")
    bench.toggle((0, 1))
    bench.step()
    silent = {node for node, _ in bench.pending}
    assert bench.supervisor.overdue(bench.now + PATIENCE / 2) == []
    assert set(bench.supervisor.overdue(bench.now + 2 * PATIENCE)) == silent


def test_a_bridge_that_was_away_does_not_bring_back_a_reused_version():
    bench = Bench("dcell,3,1")
    bench.supervisor.left(5, bench.now)
    bench.run_for(2 * PATIENCE)
    while bench.supervisor.update.release.version != 0:  # until it stands for another plan
        bench.toggle(bench.fabric.cables[0])
        bench.run_for(1)
    bench.connect(5)
    while bench.supervisor.phase is not Phase.IDLE:
        bench.step()
        assert all(each.source == 5 or each.targets == [5] for each in bench.findings())
    bench.settle()


def test_a_bridge_that_keeps_dropping_its_change_does_not_block_the_repair():
    bench = Bench("hypercube,3")
    bench.toggle((0, 1))
    began, back_at = bench.now, math.inf
    while not bench.supervisor.repairs:
        assert bench.now < began + 2 * PATIENCE
        bench.pending += bench.supervisor.advance(bench.now).items()
        if 5 in dict(bench.pending):
            bench.pending = [each for each in bench.pending if each[0] != 5]
            bench.supervisor.left(5, bench.now)
            back_at = bench.now + 1
        if bench.now > back_at:
            bench.connect(5)
            back_at = math.inf
        if bench.pending:
            bench.step()
        bench.now += 0.01
