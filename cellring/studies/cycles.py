"""Whether some Hamiltonian cycle passes through every surviving server."""

from cellring.controller.planning.rings import rings
from cellring.studies.sampling import Measure, Measurements, Trial
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.hamilton.solve import solve

SEARCH_EFFORT = 30


def prepare(fabric: Fabric) -> Measure:
    (ring,) = rings(Network(fabric))
    first_visits = list(dict.fromkeys(ring.order))

    def measure(trial: Trial) -> Measurements:
        switches = set(fabric.nodes[fabric.servers : fabric.routers])
        survivors = set(trial.survivors) | switches.difference(trial.network.dead)
        tour = [server for server in first_visits if server in survivors]
        answer = solve(tour, trial.network.adjacency.__getitem__, effort=SEARCH_EFFORT)
        return {
            ("share of trials", "found"): answer.order is not None,
            ("share of trials", "proved impossible"): answer.impossible is not None,
            ("share of trials", "undecided"): not answer.is_decided,
        }

    return measure
