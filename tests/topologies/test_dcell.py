import random
from itertools import permutations

import pytest

from tests.helpers import assert_hamiltonian_path, hop_graph
from topologies import Network, parse_spec


@pytest.mark.parametrize("spec", ["dcell,5,0", "dcell,3,1", "dcell,4,1", "dcell,5,1", "dcell,2,2"])
def test_dcell_hp_joins_every_pair(spec):
    fabric = parse_spec(spec)
    graph = hop_graph(Network(fabric))
    for ends in permutations(range(fabric.servers), 2):
        assert_hamiltonian_path(fabric.hamiltonian_path(*ends), graph, *ends)


@pytest.mark.parametrize("spec", ["dcell,3,2", "dcell,4,2", "dcell,2,3"])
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
