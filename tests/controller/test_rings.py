import random
from itertools import combinations, pairwise

import networkx as nx
import pytest
from hypothesis import given

from cellring.controller.planning.rings import decide, rings
from cellring.topologies import Network, parse_spec
from tests.helpers import assert_hamiltonian_path, assert_visits_all, damaged_networks, hop_graph


@given(damaged_networks(most=14))
def test_every_part_gets_a_ring(network):
    graph = hop_graph(network)
    parts = {frozenset(part) for part in nx.connected_components(graph) if len(part) > 1}
    found = rings(network)
    assert {frozenset(ring.order) for ring in found} == parts
    for ring in found:
        assert_visits_all(ring, graph, set(ring.order))
    assert found == rings(Network(parse_spec(network.fabric.spec), network.cut))


@pytest.mark.parametrize(
    ("spec", "failed", "kind", "hops"),
    [
        ("dcell,4,1", "h0-h4", "cycle", 20),
        ("dcell,4,1", "h3", "cycle", 19),
        ("dcell,4,1", "h0-w0", "path", 19),
        ("dcell,3,1", "w0", "walk", 15),
        ("dcell,4,1", "w0", "walk", 24),
        ("dcell,5,1", "w0", "walk", 35),
        ("dcell,4,2", "w0 w7", "cycle", 420),
        ("hypercube,4", "h5", "path", 14),
    ],
)
def test_repairs_reach_the_known_optimum(spec, failed, kind, hops):
    (ring,) = rings(Network.without(parse_spec(spec), failed.split()))
    assert (ring.kind, ring.hops) == (kind, hops)


@pytest.mark.parametrize("spec", ["dcell,4,2", "hypercube,8"])
def test_a_repair_is_local(spec):
    fabric, chance = parse_spec(spec), random.Random(1)
    before = {frozenset(step) for step in fabric.ring().steps()}
    new_hops = lost_hops = 0
    for _ in range(50):
        hops = chance.sample(fabric.ring().steps(), 3)
        cut = frozenset(Network(fabric).cables_along([hop])[0] for hop in hops)
        (ring,) = rings(network := Network(fabric, cut))
        lost_hops += sum(b not in network.adjacency[a] for a, b in before)
        new_hops += len({frozenset(step) for step in ring.steps()} - before)
    assert new_hops / lost_hops <= 5


def test_a_path_with_given_ends_avoids_the_faults():
    network = Network.without(parse_spec("dcell,3,2"), ["h0-h3", "h20-w6"])
    assert_hamiltonian_path(decide(network, (5, 77)).order, hop_graph(network), 5, 77)


@pytest.mark.parametrize(
    ("spec", "failed", "reason"),
    [
        ("dcell,4,1", "h0-w0", "degree"),
        ("hypercube,4", "h5", "parity"),
        ("dcell,2,2,rule=beta", "h0", "parity"),
        ("dcell,4,2,blocks=2", "", "cut vertex"),
        ("octagon,2", "", "forced edges"),
        ("octagon,3", "6.3-7.4", "forced edges"),
    ],
)
def test_no_cycle_comes_with_its_reason(spec, failed, reason):
    order, impossible = decide(Network.without(parse_spec(spec), failed.split()))
    assert order is None
    assert impossible.startswith(reason)


@pytest.mark.parametrize(
    ("spec", "without_path"),
    [("ficonn,4,1", 24), ("ficonn,6,1", 0), ("dcell,2,2,rule=beta", 420), ("dcell,2,1", 9)],
)
def test_which_pairs_have_no_hamiltonian_path(spec, without_path):
    network = Network(parse_spec(spec))
    answers = [decide(network, ends) for ends in combinations(range(network.fabric.servers), 2)]
    assert sum(answer.impossible is not None for answer in answers) == without_path
    assert all(answer.order or answer.impossible for answer in answers)


@pytest.mark.parametrize("spec", ["hypercube,6", "dcell,6,2"])
def test_a_second_ring_shares_few_hops_with_the_first(spec):
    network = Network(parse_spec(spec))
    (first,), (second,) = rings(network, 0, 2), rings(network, 1, 2)
    assert_visits_all(second, hop_graph(network), range(network.fabric.servers))
    shared = {*map(frozenset, first.steps())} & {*map(frozenset, second.steps())}
    assert len(shared) <= first.hops / 10


def rings_of(network, count):
    found = [rings(network, number, count)[0] for number in range(count)]
    for ring in found:
        assert ring.kind == "cycle"
        assert_visits_all(ring, hop_graph(network), range(network.fabric.servers))
    return found


@pytest.mark.parametrize("n", range(2, 12))
def test_a_hypercube_has_a_ring_for_every_two_dimensions_with_no_cable_shared(n):
    cycles = parse_spec(f"hypercube,{n}").disjoint_cycles()
    cables = {frozenset(hop) for cycle in cycles for hop in pairwise([*cycle, cycle[0]])}
    assert [sorted(cycle) for cycle in cycles] == [list(range(2**n))] * (n // 2)
    assert len(cables) == n // 2 * 2**n
    assert all((a ^ b).bit_count() == 1 for a, b in cables)


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ("hypercube,3", 2),
        ("hypercube,4", 4),
        ("hypercube,8", 8),
        ("dcell,4,1", 2),
        ("dcell,3,2", 2),
        ("dcell,4,2", 2),
        ("bcube,2,1", 2),
        ("bcube,4,1", 2),
        ("bcube,6,2", 2),
        ("bcube,2,4", 2),
    ],
)
def test_rings_that_can_be_kept_apart_share_no_link(spec, count):
    network = Network(parse_spec(spec))
    hops = [hop for ring in rings_of(network, count) for hop in ring.steps()]
    links = [link for hop in hops for link in pairwise(network.links(*hop))]
    assert len(set(links)) == len(links)
