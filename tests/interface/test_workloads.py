import json
from collections import defaultdict, deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellring import InputError, fabric
from cellring.drills.machine_limits import MachineUse, machine_result
from cellring.drills.planning import plan
from cellring.drills.setting import Setting
from cellring.reports.page import page
from cellring.reports.summary import machine_warning, summary_table
from cellring.traffic.collectives import ALGORITHMS, Collective, take_in
from tests.helpers import ROOT


@pytest.fixture
def read(tmp_path):
    def scenario(traffic, rest="", topology="hypercube,3"):
        text = f"topology: {topology}\ntraffic:\n  - {traffic}\n{rest}"
        (tmp_path / "drill.yaml").write_text(text)
        return plan(tmp_path / "drill.yaml", False, Setting(None, {}))

    return scenario


def played(collective):
    """Every member's vector after the steps, over channels that keep their order."""
    vectors, _ = collective.vectors()
    steps = [deque(collective.steps(rank)) for rank in range(len(vectors))]
    channels = defaultdict(deque)
    while any(steps):
        left = sum(map(len, steps))
        for rank, own in enumerate(steps):
            while own and (own[0].action == "send" or channels[own[0].peer, rank]):
                step = own.popleft()
                if step.action == "send":
                    channels[rank, step.peer].append(vectors[rank][step.part].tobytes())
                else:
                    take_in(step, channels[step.peer, rank].popleft(), vectors[rank])
        assert sum(map(len, steps)) < left, "deadlock"
    assert not any(channels.values())
    return vectors


@given(
    st.sampled_from([(name, each) for name in ALGORITHMS for each in ALGORITHMS[name]]),
    st.integers(2, 17),
    st.integers(1, 40) | st.integers(1, 200_000),
)
def test_every_member_of_a_collective_ends_with_the_right_data(kind, count, size):
    if kind[1] == "doubling":
        count = 2 ** (count.bit_length() - 1)
    collective = Collective(*kind, tuple(range(count)), size)
    inputs, outcome = collective.vectors()
    expected = inputs[0] if kind[0] == "broadcast" else np.sum(inputs, axis=0) % 256
    assert all(np.array_equal(vector, expected) for vector in [outcome, *played(collective)])


@pytest.mark.parametrize("spec", ["dcell,4,1", "bcube,4,1", "hypercube,4"])
def test_a_ring_all_reduce_sends_the_least_possible_to_a_neighbour(read, spec):
    task = read("{kind: all-reduce, bytes: 80kB}", topology=spec).rounds[0].workloads[0].task
    subject, sent = fabric(spec), task.bytes_by_pair()
    assert len(sent) == subject.servers
    assert set(sent.values()) == {2 * 80_000 * (subject.servers - 1) // subject.servers}
    assert all(target in subject.adjacency[source] for source, target in sent)


def test_a_tree_from_any_server_of_a_hypercube_uses_only_neighbours(read):
    scenario = read("{kind: broadcast, from: h5, bytes: 1kB, algorithm: tree}")
    pairs = scenario.rounds[0].workloads[0].task.bytes_by_pair()
    assert sorted(target for _, target in pairs) == [0, 1, 2, 3, 4, 6, 7]
    assert all((source ^ target).bit_count() == 1 for source, target in pairs)


@pytest.mark.parametrize(
    ("traffic", "flows"),
    [
        ("{kind: shuffle, bytes: 1kB}", 4_032),
        ("{kind: permutation, bytes: 1kB}", 64),
        ("{kind: incast, to: h0, bytes: 1kB}", 63),
        ("{kind: transfer, from: [h1, h2], to: h0, bytes: 1000}", 2),
    ],
)
def test_finite_work_needs_no_duration(read, traffic, flows):
    (only,) = read(traffic, "events: {at: 9s, fail: h0-h1}", "hypercube,6").rounds
    assert only.ends_with_work and not only.streams
    assert list(only.workloads[0].task.bytes_by_pair().values()) == [1_000] * flows


def test_a_command_keeps_its_words_as_typed(read):
    scenario = read('{kind: run, host: h1, command: [echo, " a b ", "", 010, "${HOME}; *"]}')
    assert scenario.rounds[0].workloads[0].task.words == ("echo", " a b ", "", "010", "${HOME}; *")


@pytest.mark.parametrize(("count", "cut"), [("0%", 0), ("1%", 1), ("5%", 2), ("10 %", 3), (4, 4)])
def test_random_faults_take_a_share(read, count, cut):
    events = f"events: {{at: 0s, fail: {{random: cable, count: {count}}}}}"
    (only,) = read("{kind: shuffle, bytes: 1}", events, "hypercube,4").rounds
    assert len(set(only.events[0].targets)) == cut


def test_an_entry_overrides_the_drills_limits_one_by_one(read):
    traffic = "{kind: shuffle, bytes: 1, expect: {completion: 2s}}"
    scenario = read(traffic, "expect: {completion: 9s, partitions: allowed}")
    own = scenario.expect_of_entry["shuffle"]
    assert (own.completion, own.partitions_allowed, scenario.expect.completion) == (2, True, 9)


@pytest.mark.parametrize(
    ("traffic", "rest", "message"),
    [
        ("{kind: shuffle}", "", ":3: shuffle traffic needs `bytes`"),
        ("{kind: shufle}", "", ":3: .*did you mean shuffle"),
        ("{kind: shuffle, bytes: 1Mb}", "", "may mean bits"),
        ("{kind: shuffle, bytes: 0}", "", "greater than or equal to 1"),
        ("{kind: incast, to: h0, bytes: 1, rate: 5}", "", "with `bytes` takes no `rate`"),
        ("{kind: tcp, from: h0, to: h1, bytes: 1}", "", "takes no `bytes`"),
        ("{kind: broadcast, from: h0, bytes: 1, algorithm: doubling}", "", "choose from ring"),
        ("{kind: broadcast, from: [h0, h1], bytes: 1}", "", "from one server"),
        ("{kind: all-reduce, bytes: 1, among: [h0, h3], algorithm: doubling}", "", "hypercube"),
        ("{kind: all-reduce, bytes: 1GB}", "", "at most .* bytes"),
        ("{kind: run, host: h0, command: ping h1}", "", "give its words"),
        ("{kind: run, host: h0, command: [a], background: true}", "", "needs a `duration`"),
        ("{kind: shuffle, bytes: 1, at: 2s}", "duration: 1s", "when the drill is over"),
        ("{kind: shuffle, bytes: 1}", "expect: {latency: 1ms}", ":4: latency needs a stream"),
        ("{kind: udp, from: h0, to: h1, expect: {completion: 1s}}", "", ":3: completion needs"),
        ("{kind: shuffle, bytes: 1}", "events: {at: 0s, fail: {random: cable, count: 200%}}", "12"),
    ],
)
def test_a_wrong_workload_is_refused_by_line(read, traffic, rest, message):
    with pytest.raises(InputError, match=message):
        read(traffic, rest)


def test_too_many_flows_are_refused_at_once(read):
    with pytest.raises(InputError, match="at most 16,384 finite flows"):
        read("{kind: shuffle, bytes: 1}", topology="hypercube,8")


@pytest.mark.parametrize(
    ("busy", "daemon_seconds", "dropped", "bandwidth", "reason", "safe"),
    [
        (0.5, 0.5, 5, 100, None, None),
        (1.0, 1.8, 0, 100, "saturated for 100% of the time", 10),
        (1.0, 0.1, 0, 100, "mostly by other programs", 50),
        (0.5, 0.95, 0, 100, "saturated its processor", 10),
        (0.5, 0.5, 900, 100, "900 frames were dropped outside", 10),
        (0.5, 0.5, 0, None, "no cable has a `bandwidth`", 10),
    ],
)
def test_the_machine_is_blamed_only_with_cause(
    busy, daemon_seconds, dropped, bandwidth, reason, safe
):
    use = MachineUse(1.0, [busy] * 4, {"ovs0": daemon_seconds}, processors=2, dropped=dropped)
    machine = machine_result(use, [(5_000, 7_500_000)], bandwidth, has_bulk_traffic=True)
    assert (machine["limited"], machine["safe_megabits"]) == (bool(reason), safe)
    warning = machine_warning({"machine": machine})
    assert reason in warning if reason else warning is None


def test_a_result_from_before_workloads_is_not_marked():
    stored = json.loads((ROOT / "tests/interface/format_1/result.json").read_text())
    assert summary_table(stored).rows
    assert "machine-limited" not in page({"old": stored})
