"""Delivery and route length for sampled pairs of survivors, with and without the controller."""

from itertools import pairwise
from statistics import fmean

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import route_lengths, shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.single_route import Route, is_intact
from cellring.studies.sampling import Measure, Measurements, Trial
from cellring.studies.unaided import Pair, Unaided
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.distances import Matrix

PAIRS = 200  # sampled in each trial
UNDELIVERED = -1  # in place of a length, as in `route_lengths`


def prepare(fabric: Fabric) -> Measure:
    undamaged_shortest = shortest_hops(Network(fabric))
    unaided = Unaided(fabric)
    native = _NativeRouting(fabric) if fabric.native_routing else None

    def measure(trial: Trial) -> Measurements:
        if len(trial.survivors) < 2:
            return {}
        network = trial.network
        pairs = [_random_pair(trial) for _ in range(PAIRS)]
        lengths = {"shortest": _lengths_by(shortest_hops(network), pairs)}
        if native:
            lengths["native"] = native.repaired(network, pairs)
            lengths["native, unrepaired"] = native.unrepaired(network, pairs)
        old_routes = [_follow(undamaged_shortest, *pair) for pair in pairs]
        lengths["protection alone"] = _lengths_by_failover(network, unaided, old_routes)
        return _summary(lengths)

    return measure


class _NativeRouting:
    def __init__(self, fabric: Fabric) -> None:
        self._router = Router(fabric, Policy("native"))
        self._undamaged = self._router.routes(Network(fabric)).next_hops

    def repaired(self, network: Network, pairs: list[Pair]) -> list[int]:
        return _lengths_by(self._router.routes(network).next_hops, pairs)

    def unrepaired(self, network: Network, pairs: list[Pair]) -> list[int]:
        routes = (_follow(self._undamaged, *pair) for pair in pairs)
        return [len(route) - 1 if is_intact(network, route) else UNDELIVERED for route in routes]


def _random_pair(trial: Trial) -> Pair:
    source, target = trial.rng.sample(trial.survivors, 2)
    return source, target


def _lengths_by(next_hops: Matrix, pairs: list[Pair]) -> list[int]:
    lengths = route_lengths(next_hops)
    return [int(lengths[pair]) for pair in pairs]


def _follow(next_hops: Matrix, source: int, target: int) -> Route:
    route = [source]
    while route[-1] != target:
        route.append(int(next_hops[route[-1], target]))
    return route


def _lengths_by_failover(network: Network, unaided: Unaided, routes: list[Route]) -> list[int]:
    """Following a packet through the rules is slow, so that is left for the routes that broke."""
    undamaged, lengths, broken = Network(network.fabric), {}, set()
    for route in routes:
        lengths[route[0], route[-1]] = len(route) - 1
        if not network.cut.isdisjoint(undamaged.cables_along(pairwise(route))):
            broken.add((route[0], route[-1]))
    lengths |= dict.fromkeys(broken, UNDELIVERED) | unaided.hops_taken(network, broken)
    return [lengths[route[0], route[-1]] for route in routes]


def _summary(lengths: dict[str, list[int]]) -> Measurements:
    results: Measurements = {}
    for scheme, by_pair in lengths.items():
        with_shortest = zip(by_pair, lengths["shortest"], strict=True)
        delivered = [(hops, fewest) for hops, fewest in with_shortest if hops != UNDELIVERED]
        results["share of pairs delivered", scheme] = len(delivered) / len(by_pair)
        if delivered:
            results["hops", scheme] = fmean(hops for hops, _ in delivered)
            results["stretch", scheme] = fmean(hops / fewest for hops, fewest in delivered)
    return results
