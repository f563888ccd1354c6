"""Every pair's route and every broadcast's tree, under a policy."""

from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cellring.controller.own_routing.function import OwnRouting
from cellring.controller.planning.by_destination import by_destination
from cellring.controller.planning.hop_sets import HopSets, equal_cost_hops
from cellring.controller.planning.next_hops import (
    NO_ROUTE,
    ShortestHops,
    family_hops,
    on_servers_routes,
    where_intact,
)
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.single_route import (
    PairRoutes,
    is_intact,
    multipath_routes,
    native_detour,
    own_routes,
)
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.distances import Matrix


class Routes(NamedTuple):
    next_hops: Matrix
    by_pair: PairRoutes
    hears_from: Matrix | None
    """If broadcasts follow trees: the parent of each server (row) for each origin (column)."""
    hop_sets: HopSets | None = None
    """If routers share flows over several next hops, this takes the place of `next_hops`."""


class Router:
    def __init__(self, fabric: Fabric, policy: Policy) -> None:
        policy.require_fit(fabric)
        self._fabric, self._policy = fabric, policy

    def routes(self, network: Network) -> Routes:
        shortest = self._undamaged.after(network)
        next_hops, by_pair, tree = shortest, {}, None
        hop_sets = None
        if self._policy.routing == "native":
            next_hops = where_intact(network, self._native, shortest)
            by_pair = self._detours(network)
        elif self._policy.routing == "multipath":
            by_pair = self._multipath(network)
        elif self._policy.routing == "ecmp":
            hop_sets = equal_cost_hops(network)
        elif isinstance(self._policy.routing, OwnRouting):
            routes = own_routes(network, self._policy.routing)
            hop_sets, by_pair = by_destination(routes, shortest, self._fabric.servers)

        if self._policy.broadcast == "hierarchical":
            tree = where_intact(network, self._hierarchy, shortest)
        elif self._policy.broadcast == "tree":
            tree = shortest
            if self._fabric.native_is_shortest and not network.cut:
                tree = where_intact(network, self._native, shortest)
        if tree is not None and self._fabric.routing_switches:
            tree = on_servers_routes(tree, self._fabric.servers)
        return Routes(next_hops, by_pair, tree, hop_sets)

    @cached_property
    def _undamaged(self) -> ShortestHops:
        return ShortestHops(Network(self._fabric))

    @cached_property
    def _native(self) -> Matrix:
        return family_hops(self._fabric, self._fabric.native_hop)

    @cached_property
    def _hierarchy(self) -> Matrix:
        return family_hops(self._fabric, self._fabric.hears_from)

    def _detours(self, network: Network) -> PairRoutes:
        if len(network.failed) != 1 or not self._fabric.has_native_detours:
            return {}
        detours: PairRoutes = {}
        for source, target in np.argwhere(self._native != NO_ROUTE).tolist():
            detour = native_detour(network, source, target)
            if detour:
                detours[source, target] = [detour]
        return detours

    @cached_property
    def _undamaged_routes(self) -> PairRoutes:
        network = Network(self._fabric)
        pairs = combinations(range(self._fabric.servers), 2)
        return {pair: multipath_routes(network, *pair) for pair in pairs}

    def _multipath(self, network: Network) -> PairRoutes:
        by_pair: PairRoutes = {}
        for (source, target), paths in self._undamaged_routes.items():
            if not all(is_intact(network, path) for path in paths):
                paths = multipath_routes(network, source, target)
            if paths:
                by_pair[source, target] = paths
                by_pair[target, source] = [path[::-1] for path in paths]
        return by_pair
