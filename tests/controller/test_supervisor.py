"""The supervisor against bridges in memory, with the verifier watching every single commit."""

import math
import random
from collections import Counter

import pytest

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.layout import Table
from cellring.controller.planning.policy import Policy
from cellring.controller.report import Phase
from cellring.controller.updates.drain import BUSY_MACHINE
from cellring.controller.updates.patience import PATIENCE
from cellring.controller.updates.supervisor import Supervisor
from cellring.controller.updates.versions import VERSIONS, Versioning, loadable
from cellring.rules.ofctl.parse import Listing
from cellring.rules.values import DROP, Match, Rules, differing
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


class WatchedBench(Bench):
    """Fails as soon as a frame that may still be on its way could meet another plan's rules."""

    def __init__(self, spec, seed=0, hop_time=0):
        self.plans, self.stamped_at, self.away, self.stale_stamps = {}, {}, set(), {}
        self.flows_seen, self.installed, self.verified = {}, {}, {}
        super().__init__(spec, seed=seed, hop_time=hop_time)

    def restart(self):
        self.versioning = Versioning(self.compiler)
        super().restart(without=self.away)

    def leave(self, node):
        self.away.add(node)
        self.pending = [each for each in self.pending if each[0] != node]
        self.supervisor.left(node, self.now)

    def come_back(self, node, empty=False):
        if empty:
            self.bridges[node] = Rules({}, {})
        self.away.remove(node)
        self.connect(node)

    def run_until(self, phase):
        for _ in range(2_000):
            self.step()
            if self.supervisor.phase is phase:
                return
        raise AssertionError(f"never reached {phase}")

    def step(self):
        has_committed = super().step()
        if update := self.supervisor.update:
            self.plans[update.plan.fingerprint] = update.plan
        for node in range(self.fabric.routers):
            self.look_at(node)
        in_flight = {each for each, at in self.stamped_at.items() if self.now < at + BUSY_MACHINE}
        for node, verified in self.verified.items():
            for release in in_flight - verified:
                self.assert_follows(node, release)
            verified.update(in_flight)
        return has_committed

    def look_at(self, node):
        if self.flows_seen.get(node) != self.bridges[node].flows:
            self.flows_seen[node], self.verified[node] = dict(self.bridges[node].flows), set()
            self.installed[node] = self.versioning.read(node, self.bridges[node])
        stamp = self.installed[node].stamp
        # A bridge that updates have gone on without is promised nothing until it is restamped.
        is_cut_off = node in self.away and not self.network.attached(node)
        if is_cut_off or node in self.supervisor.given_up():
            self.stale_stamps[node] = stamp
        if stamp and stamp != self.stale_stamps.get(node):
            self.stamped_at[stamp] = self.now
            self.admitted[stamp.version] += 1

    def assert_follows(self, node, release):
        """If the bridge admits the version, its stand-ins must make up just what the plan needs."""
        plan, held = self.plans[release.fingerprint], self.installed[node]
        if release.version not in held.versions or not plan.network.attached(node):
            return
        in_version = self.compiler.tag.version.equal(release.version)
        needed = {
            Match.of(where.table, where.priority + 1, *where.terms, in_version): actions
            for where, actions in differing(held.base.flows, plan.rules[node].flows).items()
        }
        stand_ins = held.versions[release.version]
        assert {where for where in stand_ins if where.table != Table.ADMIT} == needed.keys()
        assert all(actions in (None, stand_ins[where]) for where, actions in needed.items())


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


def test_a_bridge_that_returns_empty_does_not_admit_the_last_plans_frames_as_its_spare():
    bench = WatchedBench("hypercube,3")
    bench.toggle((0, 1))
    bench.run_until(Phase.DRAINING)
    bench.leave(5)
    bench.run_for(1)  # so the old version drains, but is still admitted
    bench.toggle((6, 7))
    bench.come_back(5, empty=True)
    bench.settle()


def test_a_restart_does_not_mistake_the_last_plans_version_for_the_spare():
    bench = WatchedBench("hypercube,5")
    bench.toggle(bench.fabric.cables[0])
    bench.run_until(Phase.DRAINING)
    bench.now += 0.5  # the next fault comes just as the old version has drained
    bench.toggle(bench.fabric.cables[-1])
    bench.run_until(Phase.DRAINING)
    bench.restart()
    bench.settle()


def test_a_bridge_that_was_away_does_not_bring_back_a_version_that_is_draining():
    bench = WatchedBench("hypercube,3")
    bench.leave(5)
    bench.run_for(2 * PATIENCE)
    for _ in VERSIONS[1:]:  # until the version that it holds stands for another plan
        bench.toggle((0, 1))
        bench.run_until(Phase.IDLE)
    bench.toggle((0, 1))
    bench.run_until(Phase.DRAINING)
    bench.come_back(5)
    bench.settle()


@pytest.mark.parametrize("hop_time", [0, 0.1])
@pytest.mark.parametrize("seed", [2, 5])
@pytest.mark.parametrize("spec", ["hypercube,3", "dcell,2,1", "fattree,2"])
def test_no_frame_meets_two_plans_as_bridges_and_controllers_come_and_go(spec, seed, hop_time):
    bench = WatchedBench(spec, seed, hop_time)
    chance = bench.chance
    for _ in range(40):
        match chance.choice(["cable", "cable", "bridge", "bridge", "controller"]):
            case "cable":
                bench.toggle(chance.choice([*bench.cut, chance.choice(bench.fabric.cables)]))
            case "bridge" if bench.away:
                bench.come_back(min(bench.away), empty=chance.random() < 0.5)
            case "bridge":
                bench.leave(chance.choice(bench.fabric.nodes))
            case "controller":
                bench.restart()
        for _ in range(chance.choice([0, 3, 10, 20, 40, 80])):
            bench.step()
    for node in list(bench.away):
        bench.come_back(node)
    bench.settle()


@pytest.mark.parametrize("spec", ["hypercube,3", "fattree,2"])
def test_flows_changed_by_hand_at_any_step_are_put_right(spec):
    bench = Bench(spec)
    chance = bench.chance
    for _ in range(30):
        bench.toggle(chance.choice([*bench.cut, chance.choice(bench.fabric.cables)]))
        for _ in range(chance.randrange(40)):
            bench.step()
        flows = chance.choice(bench.bridges).flows
        where = chance.choice([where for where in flows if where.table <= Table.PATH])
        if chance.random() < 0.5:
            flows[where] = DROP
        else:
            del flows[where]
        bench.restart()
    bench.settle()
