import random
from itertools import combinations, pairwise, permutations

import networkx as nx
import pytest

from cellring.controller.planning.rings import decide
from cellring.errors import InputError
from cellring.queries import info
from cellring.topologies import Network, Ring, parse_spec
from cellring.topologies.dcell import DCell
from cellring.topologies.dcell.levels import alpha
from cellring.topologies.dcell.partial import deployment_order, is_kc_connected
from tests.helpers import assert_hamiltonian_path, assert_visits_all, hop_graph


@pytest.mark.parametrize("spec", ["dcell,5,0", "dcell,3,1", "dcell,4,1", "dcell,5,1", "dcell,2,2"])
def test_dcell_hp_joins_every_pair(spec):
    fabric = parse_spec(spec)
    graph = hop_graph(Network(fabric))
    for ends in permutations(range(fabric.servers), 2):
        assert_hamiltonian_path(fabric.hamiltonian_path(*ends), graph, *ends)


@pytest.mark.parametrize("spec", ["dcell,3,2", "dcell,4,2", "dcell,2,3", "dcell,3,2,rule=beta"])
def test_dcell_hp_on_larger_sizes(spec):
    fabric, chance = parse_spec(spec), random.Random(1)
    graph = hop_graph(Network(fabric))
    for _ in range(20):
        ends = chance.sample(range(chance.choice([6, fabric.servers])), 2)
        assert_hamiltonian_path(fabric.hamiltonian_path(*ends), graph, *ends)


def test_the_six_cycle_has_paths_only_between_neighbours():
    fabric = parse_spec("dcell,2,1")
    joined = {ends for ends in permutations(range(6), 2) if fabric.hamiltonian_path(*ends)}
    assert joined == {(a, b) for a in range(6) for b in fabric.adjacency[a]}


@pytest.mark.parametrize(
    ("spec", "total"),
    [
        ("dcell,2,2", 6_426),
        ("dcell,3,2,rule=beta", 112_164),
        ("dcell,4,2", 908_460),
        ("dcell,2,3", 26_672_814),
    ],
)
def test_dcell_routing_has_the_published_mean(spec, total):
    found = info(spec, "native")
    assert found["mean_route"] == total / (found["servers"] * (found["servers"] - 1))


def assert_theorem_3(fabric, graph, faults, ends=None):
    dead = {fault for fault in faults if isinstance(fault, int)}
    left = nx.restricted_view(graph, dead, set(faults) - dead)
    order = fabric.guaranteed_order(dead, set(faults) - dead, ends)
    if ends:
        assert_hamiltonian_path(order, left, *ends)
    else:
        assert_visits_all(Ring("cycle", order), left, left)


@pytest.mark.parametrize("spec", ["dcell,5,0", "dcell,3,1", "dcell,4,1", "dcell,2,2"])
def test_theorem_3_gives_a_cycle_under_every_set_of_faults(spec):
    fabric = parse_spec(spec)
    graph = hop_graph(Network(fabric))
    for faults in combinations([*graph, *graph.edges], fabric.n + fabric.k - 3):
        assert_theorem_3(fabric, graph, faults)


def test_theorem_3_gives_every_path_under_every_fault():
    fabric = parse_spec("dcell,4,1")
    graph = hop_graph(Network(fabric))
    for fault in [*graph, *graph.edges]:
        dead, lost_hops = ([fault], []) if isinstance(fault, int) else ([], [fault])
        left = nx.restricted_view(graph, dead, lost_hops).copy()
        for ends in combinations(sorted(left), 2):
            assert_hamiltonian_path(fabric.guaranteed_order(dead, lost_hops, ends), left, *ends)


@pytest.mark.parametrize("spec", ["dcell,6,1", "dcell,3,2", "dcell,4,2", "dcell,5,2", "dcell,2,3"])
def test_theorem_3_with_faults_bunched_and_spread(spec):
    fabric, chance = parse_spec(spec), random.Random(1)
    graph = hop_graph(Network(fabric))
    for span in [2 * fabric.n, fabric.sizes[1], fabric.servers] * 5:
        near = graph.subgraph(range(span))
        faults = chance.sample([*near, *near.edges], fabric.n + fabric.k - 3)
        assert_theorem_3(fabric, graph, faults)
        ends = chance.sample(sorted(set(near) - set(faults)), 2)
        assert_theorem_3(fabric, graph, faults[1:], tuple(ends))


def test_lemma_5_is_false():
    assert decide(Network(parse_spec("dcell,4,0")), (2, 3), lost_hops=[(0, 1)]).impossible


def test_a_rule_of_your_own():
    def mirrored(copy, uid, size):
        far_copy, far_uid = alpha(copy, size - 1 - uid, size)
        return far_copy, size - 1 - far_uid

    fabric = DCell(3, 2, mirrored)
    graph = hop_graph(Network(fabric))
    assert_visits_all(fabric.ring(), graph, graph)
    path = [0]
    while path[-1] != 155:
        path.append(fabric.native_hop(path[-1], 155))
    assert all(graph.has_edge(*hop) for hop in pairwise(path))


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        (lambda copy, uid, size: (copy, uid), "exactly once"),
        (lambda copy, uid, size: ((copy + 1) % (size + 1), uid), "link that back"),
        (lambda copy, uid, size: (copy, size), "does not exist"),
    ],
)
def test_an_invalid_rule_is_refused(rule, problem):
    with pytest.raises(InputError, match=problem):
        DCell(3, 1, rule)


def test_algorithm_2_lists_the_papers_example():
    listing = " ".join("".join(map(str, block)) for block in deployment_order([3, 3, 2]))
    assert listing == "000 100 010 001 011 020 021 110 101 111 120 121 200 210 201 211 220 221"


@pytest.mark.parametrize("c", [2, 3, 4])
def test_corollary_2_kc_connectedness_is_never_far_off(c):
    blocks = list(deployment_order([5, 6, 4]))
    connected = [is_kc_connected(blocks[:count], c) for count in range(1, len(blocks) + 1)]
    assert all(any(connected[at : at + c - 1]) for at in range(len(blocks)))
    assert all(connected) == (c == 2)


@pytest.mark.parametrize(("blocks", "hops"), [(1, 40), (3, 123), (4, 166), (7, 301), (20, 990)])
def test_partial_dcells_have_a_cycle(blocks, hops):
    network = Network(parse_spec(f"dcell,4,2,blocks={blocks}"))
    graph = hop_graph(network)
    assert (len(graph), graph.number_of_edges()) == (20 * blocks, hops)
    assert_visits_all(Ring("cycle", decide(network).order), graph, graph)
