"""Delivery and route length for sampled pairs of survivors, with and without the controller."""

from functools import cache
from itertools import pairwise
from statistics import fmean

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import route_lengths, shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.protection import Protection
from cellring.controller.planning.single_route import Route, is_intact
from cellring.studies.sampling import Measure, Measurements, Trial
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.distances import Matrix
from cellring.topologies.model.fabric import cable_between

PAIRS = 200  # sampled in each trial
UNDELIVERED = -1  # in place of a length, as in `route_lengths`

Pair = tuple[int, int]


def prepare(fabric: Fabric) -> Measure:
    undamaged_shortest = shortest_hops(Network(fabric))
    protection = Protection(fabric)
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
        lengths["protection alone"] = _lengths_by_failover(network, protection, old_routes)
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


def _lengths_by_failover(
    network: Network, protection: Protection, routes: list[Route]
) -> list[int]:
    """Each hop of the old route tries its paths in turn, as the bridges do by themselves."""

    @cache
    def hop_length(server: int, neighbour: int) -> int:
        travelled = 0
        for upward_path in protection.undamaged[cable_between(server, neighbour)]:
            path = upward_path if server < neighbour else upward_path[::-1]
            hops, arrived = _hops_until_cut(network, path)
            if arrived:
                return travelled + hops
            travelled += 2 * hops  # there and back
        return UNDELIVERED

    lengths = []
    for route in routes:
        parts = [hop_length(*hop) for hop in pairwise(route)]
        lengths.append(UNDELIVERED if UNDELIVERED in parts else sum(parts))
    return lengths


def _hops_until_cut(network: Network, path: list[int]) -> tuple[int, bool]:
    """How many servers a frame reaches along a path of nodes, and whether it gets to the end."""
    hops = 0
    for node, onward in pairwise(path):
        if cable_between(node, onward) in network.cut:
            return hops, False
        if network.fabric.is_server(onward):
            hops += 1
    return hops, True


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
