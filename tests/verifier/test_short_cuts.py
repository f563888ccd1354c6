"""The verifier's short cuts must never change what it says."""

import random
from dataclasses import replace

import networkx as nx
import pytest

import cellring
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl.parse import Listing
from cellring.rules.values import Bits, Load, Match, Move, Output
from cellring.topologies import Network, parse_spec
from cellring.verifier import fixpoint, proof, schedule
from cellring.verifier.model import Model
from cellring.verifier.verdict import verify
from tests.verifier.exhaustive import wrong_packets


def without_a_flow(flows, where, chance):
    del flows[where]


def with_other_actions(flows, where, chance):
    flows[where] = chance.choice([flows[each] for each in flows if each.table == where.table])


def with_an_extra_copy(flows, where, chance):
    flows[where] = (Output(chance.randint(1, 3)), *flows[where])


def with_a_bit_written(flows, where, chance):
    load = Load(any_bit(chance), chance.randrange(2))
    flows[where] = (load, *flows[where])


def with_a_bit_moved(flows, where, chance):
    flows[where] = (Move(any_bit(chance), any_bit(chance)), *flows[where])


def with_an_exception(flows, where, chance):
    """It drops some packets by a bit that a short cut might have taken not to matter."""
    bit = chance.choice([any_bit(chance), any_bit(chance), Bits("eth_type", 1, 1)])
    if not any(term.field == bit.field and term.mask & bit.mask for term in where.terms):
        terms = (*where.terms, bit.equal(chance.randrange(2)))
        flows[Match.of(where.table, 9_000, *terms)] = ()


def any_bit(chance):
    """One of an address, of the tag, or of the state of a diverted frame."""
    of_source = Bits("eth_src", chance.choice([0, 1, *range(16, 30)]), 1)
    return chance.choice([of_source, Bits("eth_dst", chance.choice([0, 1, 16, 28, 39]), 1)])


DAMAGES = [
    without_a_flow,
    with_other_actions,
    with_an_extra_copy,
    with_a_bit_written,
    with_a_bit_moved,
    with_an_exception,
]
FABRICS = [
    ("hypercube,2", Policy(), 2),
    ("hypercube,2", Policy(routing="ecmp"), 1),
    ("dcell,2,1", Policy(), 1),
    ("bcube,2,1", Policy(broadcast="tree"), 1),
]


def damaged(spec, policy, damage, chance):
    fabric = parse_spec(spec)
    rules = loadable(Compiler(fabric, policy), frozenset())
    node = chance.randrange(fabric.servers)
    flows = dict(rules[node].flows)
    table = chance.choice(sorted({each.table for each in flows}))
    damage(flows, chance.choice([each for each in flows if each.table == table]), chance)
    rules[node] = replace(rules[node], flows=flows)
    return Model(Network(fabric), [*map(Listing, rules)].__getitem__)


def affected_without_faults(fabric, violations):
    return {
        (violation["kind"], fabric.node(each["from"]), fabric.node(target))
        for violation in violations
        for each in violation["affected"]
        for target in each["to"]
        if not each["failures"]
    }


def assert_exact(model, failures, of, monkeypatch):
    """Returns whether the rules are right."""
    verdict, wrong = verify(model, failures, of=of), set(wrong_packets(model, failures, of))
    violations = [each for each in verdict["violations"] if each["kind"] != "overlap"]
    assert bool(violations) == bool(wrong)
    assert {each["kind"] for each in violations} <= {kind for _, kind, _, _ in wrong}
    if wrong:
        assert min(len(each["failures"]) for each in violations) == min(wrong)[0]
    expected = {(kind, source, target) for faults, kind, source, target in wrong if not faults}
    assert affected_without_faults(model.fabric, violations) == expected
    with monkeypatch.context() as patch:
        patch.setattr(schedule, "_cleared", lambda *_: {})
        assert verify(model, failures, of=of) == verdict
    return not wrong


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(schedule, "on_all_cores", lambda work, jobs: [*map(work, jobs)])


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_rules_get_the_verdict_of_exhaustive_simulation(
    damage, monkeypatch, in_this_process
):
    chance = random.Random(damage.__name__)
    verdicts = []
    for spec, policy, failures in FABRICS:
        for of in ("cables", "any"):
            model = damaged(spec, policy, damage, chance)
            verdicts.append(assert_exact(model, failures, of, monkeypatch))
    assert not all(verdicts)


@pytest.mark.parametrize("spec", ["dcell,3,1", "hypercube,3", "octagon,1", "bcube,3,1"])
def test_our_own_rules_need_no_search_pair_by_pair(spec, monkeypatch, in_this_process):
    monkeypatch.delattr(schedule, "search")
    assert cellring.verify(spec, failures=1, of="any")["ok"]


def test_routes_longer_than_the_shortest_are_counted_alike(monkeypatch, in_this_process):
    at_once = cellring.verify("dcell,2,2", routing="native", only="unicast")["stretch"]
    monkeypatch.setattr(schedule, "_cleared", lambda *_: {})
    assert cellring.verify("dcell,2,2", routing="native", only="unicast")["stretch"] == at_once
    assert at_once["max"] > 1


def test_each_length_of_route_counts_though_the_routes_meet():
    """Six servers in a circle. The two ways round take 1 and 5 hops, 2 and 4, or 3 and 3."""
    stretch = cellring.verify("dcell,2,1", routing="multipath")["stretch"]
    assert stretch == {"mean": pytest.approx((2 * (1 + 5) + 2 * (1 + 2) + 1) / 9), "max": 5}


def test_the_work_on_a_long_line_grows_with_its_length(monkeypatch, in_this_process):
    updates = []

    def counting(values, update, ways):
        fixpoint.solve(values, lambda each: updates.append(each) or update(each), ways)

    monkeypatch.setattr(proof, "solve", counting)
    assert cellring.verify(nx.path_graph(200), only="unicast", protection=False)["ok"]
    assert len(updates) < 100 * 200


def test_a_hub_with_hundreds_of_neighbours_is_verified():
    assert cellring.verify(nx.star_graph(499))["ok"]


@pytest.mark.parametrize("graph", [nx.complete_graph(150), nx.star_graph(2_000)])
def test_a_fabric_that_is_too_dense_is_refused(graph):
    with pytest.raises(cellring.InputError, match=r"too densely joined.*h0 has"):
        cellring.verify(graph)
