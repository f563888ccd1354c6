"""Each step of an update leaves every frame with one whole plan to follow."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import Release, Versioning
from cellring.rules.ofctl.parse import Listing
from cellring.topologies import parse_spec
from tests.controller.support import overlap, violations

SETTINGS = [
    ("dcell,3,1", Policy()),
    ("dcell,3,1", Policy("native", "hierarchical")),
    ("hypercube,3", Policy("shortest", "rings=2")),
    ("dcell,2,1", Policy("multipath", "ring")),
    ("octagon,1", Policy("native", "ring")),
    ("bcube,3,1", Policy("shortest", "tree")),
    ("ficonn,4,1", Policy(protection=False)),
]


def assert_each_step_delivers(compiler, old_cut, new_cut):
    """Frames follow the old plan until the switch, and the new one from then on."""
    versioning, nodes = Versioning(compiler), compiler.fabric.nodes
    old, new = compiler.compile(old_cut), compiler.compile(new_cut)
    old_release, new_release = Release(0, old.fingerprint), Release(1, new.fingerprint)
    before = [versioning.settled(node, old.rules[node], old_release) for node in nodes]
    staged = [versioning.staged(n, before[n], new.rules[n], new_release) for n in nodes]
    switched = [versioning.switched(node, staged[node], new_release) for node in nodes]
    settled = [versioning.settled(node, new.rules[node], new_release) for node in nodes]
    half_settled = [settled[node] if node % 2 else switched[node] for node in nodes]

    for plan, step in ((old, staged), (new, switched), (new, half_settled)):
        listings = [Listing(versioning.written(node, step[node])) for node in nodes]
        assert violations(plan.network, listings, ["unicast", "broadcast"]) == []


@pytest.mark.parametrize(("spec", "policy"), [("dcell,4,1", Policy()), *SETTINGS])
def test_a_restored_server_can_broadcast_as_soon_as_the_update_switches(spec, policy):
    fabric = parse_spec(spec)
    assert_each_step_delivers(Compiler(fabric, policy), fabric.cut_by([5]), frozenset())


@st.composite
def updates(draw):
    spec, policy = draw(st.sampled_from(SETTINGS))
    fabric = parse_spec(spec)
    faults = st.lists(st.sampled_from([*fabric.nodes, *fabric.cables]), max_size=3)
    return Compiler(fabric, policy), fabric.cut_by(draw(faults)), fabric.cut_by(draw(faults))


@settings(max_examples=20)
@given(updates())
def test_every_step_between_any_two_plans_delivers(update):
    assert_each_step_delivers(*update)


def covers(broad, narrow):
    masks = {term.field: term.mask for term in narrow.terms}
    return all(term.mask & ~masks.get(term.field, 0) == 0 for term in broad.terms)


@settings(max_examples=40)
@given(updates())
def test_one_stand_in_can_always_imitate_a_deleted_flow(update):
    """Whatever lies beneath a flow that comes and goes must take all its frames, or none."""
    compiler, old_cut, new_cut = update
    plans = compiler.compile(old_cut), compiler.compile(new_cut)
    for old, new in zip(plans[0].rules, plans[1].rules, strict=True):
        changing = old.flows.keys() ^ new.flows.keys()
        for low, high in combinations(sorted({*old.flows, *new.flows}), 2):
            if high in changing and low.table == high.table and overlap(low, high):
                assert low.priority < high.priority
                assert covers(low, high)
