import pytest

from tests.helpers import assert_visits_all, hop_graph
from topologies import Network, parse_spec


@pytest.mark.parametrize("depth", range(2, 13))
def test_the_walk_is_the_optimum_of_two_extra_hops(depth):
    fabric = parse_spec(f"octagon,{depth}")
    ring = fabric.ring()
    assert (ring.kind, ring.hops) == ("walk", fabric.servers + 2)
    assert_visits_all(ring, hop_graph(Network(fabric)), range(fabric.servers))
