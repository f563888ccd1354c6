"""Hops sent, hops to the last server, and the busiest link's load, for sampled origins."""

from collections import Counter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import NO_ROUTE, route_lengths
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.studies.sampling import Measure, Measurements, Trial
from cellring.topologies import Fabric, Network, Ring
from cellring.topologies.algorithms.traversal import distances_from

ORIGINS = 16  # sampled in each trial

Step = tuple[int, int]
"""From one node to another."""


class _Broadcast(NamedTuple):
    hops: list[Step]
    """One for each copy that is sent."""
    depth: int
    """Hops to the last server."""


def prepare(fabric: Fabric) -> Measure:
    tree_modes = ["hierarchical", "tree"] if fabric.has_hierarchy else ["tree"]
    routers = {mode: Router(fabric, Policy(broadcast=mode)) for mode in tree_modes}
    has_cycle = rings(Network(fabric))[0].kind == "cycle"

    def measure(trial: Trial) -> Measurements:
        network = trial.network
        part = sorted(network.parts[0])
        if len(part) < 2:
            return {}
        origins = trial.rng.sample(part, min(ORIGINS, len(part)))
        first_ring = rings(network)[0]
        sent = {"ring": [_along_ring(first_ring, origin) for origin in origins]}
        if has_cycle:
            both = first_ring, rings(network, 1)[0]
            sent["rings=2"] = [_along_ring(both[origin % 2], origin) for origin in origins]
        for mode, router in routers.items():
            sent[mode] = _down_trees(network, router, origins)
        sent["flooding"] = [_flood(network, origin) for origin in origins]
        return _summary(network, sent)

    return measure


def _along_ring(ring: Ring, origin: int) -> _Broadcast:
    at = ring.order.index(origin)
    if ring.kind == "path":
        forwards = list(pairwise(ring.order[at:]))
        backwards = list(pairwise(reversed(ring.order[: at + 1])))
        return _Broadcast(forwards + backwards, max(len(forwards), len(backwards)))
    # A walk delivers to each server on its first visit, counting from the walk's own start.
    first_visits: dict[int, int] = {}
    for position, server in enumerate(ring.order):
        first_visits.setdefault(server, position)
    depth = max((position - at) % len(ring.order) for position in first_visits.values())
    from_origin = ring.order[at:] + ring.order[:at]
    return _Broadcast(list(pairwise(from_origin[: depth + 1])), depth)


def _down_trees(network: Network, router: Router, origins: list[int]) -> list[_Broadcast]:
    parents = router.routes(network).hears_from
    assert parents is not None
    depths = route_lengths(parents).max(axis=0)
    broadcasts = []
    for origin in origins:
        column = enumerate(parents[:, origin].tolist())
        hops = [(parent, server) for server, parent in column if parent != NO_ROUTE]
        broadcasts.append(_Broadcast(hops, int(depths[origin])))
    return broadcasts


def _flood(network: Network, origin: int) -> _Broadcast:
    """DCellBroadcast: on its first copy, a server sends to every neighbour but the sender."""
    depth = distances_from(origin, network.adjacency)
    hops = []
    for server in depth:
        neighbours = network.adjacency[server]
        sender = None if server == origin else min(neighbours, key=depth.__getitem__)
        hops += [(server, other) for other in neighbours if other != sender]
    return _Broadcast(hops, max(depth.values()))


def _summary(network: Network, sent: dict[str, list[_Broadcast]]) -> Measurements:
    results: Measurements = {}
    for mode, broadcasts in sent.items():
        copies = Counter(hop for each in broadcasts for hop in each.hops)
        results["hops sent", mode] = copies.total() / len(broadcasts)
        results["hops to the last server", mode] = fmean(each.depth for each in broadcasts)
        results["copies on the busiest link", mode] = _busiest(network, copies) / len(broadcasts)
    return results


def _busiest(network: Network, copies_by_hop: Counter[Step]) -> int:
    """The most copies on any link, which is one direction of a cable."""
    copies_by_link: Counter[Step] = Counter()
    for hop, copies in copies_by_hop.items():
        for link in pairwise(network.links(*hop)):
            copies_by_link[link] += copies
    return max(copies_by_link.values())
