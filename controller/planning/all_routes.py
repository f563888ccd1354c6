"""Every pair's route and every broadcast's tree, under a policy."""

from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cellring.controller.planning.next_hops import family_hops, shortest_hops, where_intact
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.single_route import (
    Route,
    disjoint_routes,
    is_intact,
    native_detour,
)
from cellring.topologies import Fabric, Network
from cellring.topologies.algorithms.distances import Matrix

Pinned = dict[tuple[int, int], list[Route]]
"""Routes that depend on the source too, by (source, target). Flows are spread over several."""


class Routes(NamedTuple):
    next_hops: Matrix
    pinned: Pinned
    hears_from: Matrix | None
    """If broadcasts follow trees: who passes each server (row) each origin's (column)."""


class Router:
    def __init__(self, fabric: Fabric, policy: Policy) -> None:
        policy.require_fit(fabric)
        self._fabric, self._policy = fabric, policy

    def routes(self, network: Network) -> Routes:
        shortest = shortest_hops(network)
        next_hops, pinned, tree = shortest, {}, None
        if self._policy.routing == "native":
            next_hops = where_intact(network, self._native, shortest)
            pinned = self._detours(network)
        elif self._policy.routing == "multipath":
            pinned = self._multipath(network)

        if self._policy.broadcast == "hierarchical":
            tree = where_intact(network, self._hierarchy, shortest)
        elif self._policy.broadcast == "tree":
            by_native = self._fabric.native_is_shortest and not network.cut
            tree = where_intact(network, self._native, shortest) if by_native else shortest
        return Routes(next_hops, pinned, tree)

    @cached_property
    def _native(self) -> Matrix:
        return family_hops(self._fabric, self._fabric.native_hop)

    @cached_property
    def _hierarchy(self) -> Matrix:
        return family_hops(self._fabric, self._fabric.hears_from)

    def _detours(self, network: Network) -> Pinned:
        if len(network.failed) != 1 or not self._fabric.has_native_detours:
            return {}
        pairs = np.argwhere(self._native >= 0).tolist()
        found = (
            (source, target, native_detour(network, source, target)) for source, target in pairs
        )
        return {(source, target): [path] for source, target, path in found if path}

    @cached_property
    def _undamaged_paths(self) -> Pinned:
        network = Network(self._fabric)
        pairs = combinations(range(self._fabric.servers), 2)
        return {pair: disjoint_routes(network, *pair) for pair in pairs}

    def _multipath(self, network: Network) -> Pinned:
        pinned: Pinned = {}
        for (source, target), paths in self._undamaged_paths.items():
            if not all(is_intact(network, path) for path in paths):
                paths = disjoint_routes(network, source, target)
            if paths:
                pinned[source, target] = paths
                pinned[target, source] = [path[::-1] for path in paths]
        return pinned
