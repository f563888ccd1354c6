"""What is kept from plan to plan only saves work: it never changes the answer."""

import random

import numpy as np
import pytest

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.next_hops import ShortestHops, shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.topologies import Network, parse_spec

SPECS = ["dcell,4,1", "dcell,2,2", "octagon,2", "hypercube,4", "fattree,4", "ficonn,4,1"]


def random_cuts(fabric, count):
    chance, components = random.Random(0), [*fabric.nodes, *fabric.cables]
    return [fabric.cut_by(chance.sample(components, chance.randrange(4))) for _ in range(count)]


@pytest.mark.parametrize("spec", SPECS)
def test_routes_that_are_brought_up_to_date_equal_new_ones(spec):
    fabric = parse_spec(spec)
    undamaged = ShortestHops(Network(fabric))
    for cut in random_cuts(fabric, 30):
        network = Network(fabric, cut)
        assert np.array_equal(undamaged.after(network), shortest_hops(network))


@pytest.mark.parametrize("spec", SPECS)
def test_a_plan_is_the_same_whatever_came_before_and_whatever_is_reused(spec, monkeypatch):
    fabric = parse_spec(spec)
    compiler, cuts = Compiler(fabric, Policy()), random_cuts(fabric, 8)
    plans = [compiler.compile(cut) for cut in cuts]  # so a later one must not alter an earlier
    monkeypatch.setattr("cellring.controller.planning.protection.are_plain", lambda *_: False)
    for cut, plan in zip(cuts, plans, strict=True):
        assert plan.rules == Compiler(fabric, Policy()).compile(cut).rules


def test_a_repaired_ring_keeps_most_servers_facing_the_same_way():
    fabric = parse_spec("dcell,3,2")
    (undamaged,) = rings(Network(fabric))
    for cable in fabric.cables[::5]:
        (ring,) = rings(Network(fabric, frozenset([cable])))
        kept = set(ring.steps()) & set(undamaged.steps())
        turned = set(ring.steps()) & {(b, a) for a, b in undamaged.steps()}
        assert len(kept) >= len(turned) - 1
        assert ring.order[0] == undamaged.order[0]
