"""Turns a user's paths into next hops by destination wherever it can, and pair routes elsewhere."""

from collections import defaultdict
from itertools import pairwise
from math import prod

from cellring.controller.planning.hop_sets import Hops, HopSets
from cellring.controller.planning.next_hops import NO_ROUTE
from cellring.controller.planning.single_route import PairRoutes, Route
from cellring.topologies.algorithms.distances import Matrix


def by_destination(
    routes: PairRoutes, shortest: Matrix, servers: int
) -> tuple[HopSets, PairRoutes]:
    """Next hops that give most pairs just their routes, and the routes of the other pairs.

    The hops that are taken from the routes always lead all the way. A router that is left with
    none takes a shortest hop, which gets nearer. So the mixture has no loops.
    """
    tables: dict[int, dict[int, Hops]] = defaultdict(dict)
    others: PairRoutes = {}
    # Short routes go first, since they bind the fewest routers.
    for pair in sorted(routes, key=lambda each: len(routes[each][0])):
        hops, table = _hops_of(routes[pair]), tables[pair[1]]
        agrees = all(table.get(router, onward) == onward for router, onward in hops.items())
        if agrees and _give_just(hops, routes[pair]):
            table |= hops
        else:
            others[pair] = routes[pair]

    hop_sets = HopSets(len(shortest), servers)
    for target in range(servers):
        for router, hop in enumerate(shortest[:, target].tolist()):
            if hop != NO_ROUTE:
                hop_sets.table[router, target] = hop_sets.number(tables[target].get(router, (hop,)))
    return hop_sets, others


def _hops_of(routes: list[Route]) -> dict[int, Hops]:
    hops: dict[int, set[int]] = defaultdict(set)
    for route in routes:
        for router, onward in pairwise(route):
            hops[router].add(onward)
    return {router: tuple(sorted(onward)) for router, onward in hops.items()}


def _give_just(hops: dict[int, Hops], routes: list[Route]) -> bool:
    """Whether an even choice at each router gives each route an equal share of the flows.

    Those shares then add up to all the flows, so the hops allow no other route, and no loop.
    """
    if len(set(map(tuple, routes))) < len(routes):
        return False
    return all(prod(len(hops[router]) for router in each[:-1]) == len(routes) for each in routes)
