"""The cost of each broadcast mode after a repair, and its reach before one, for sampled origins."""

from collections import Counter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import NO_ROUTE, route_lengths
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.controller.planning.skips import legs_along
from cellring.controller.planning.tunnels import PathFinder
from cellring.studies.sampling import Measure, Measurements, Trial
from cellring.studies.unaided import Unaided
from cellring.topologies import Fabric, Network, Ring
from cellring.topologies.algorithms.traversal import distances_from

ORIGINS = 16  # sampled in each trial
UNAIDED = "share reached with no controller"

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
    ring_modes = ["ring", "rings=2"] if has_cycle else ["ring"]
    unaided = {mode: Unaided(fabric, Policy(broadcast=mode)) for mode in ring_modes + tree_modes}

    def measure(trial: Trial) -> Measurements:
        network = trial.network
        part = sorted(network.parts[0])
        if len(part) < 2:
            return {}
        origins = trial.rng.sample(part, min(ORIGINS, len(part)))
        first_ring = _ring_steps(network, rings(network)[0])
        sent = {"ring": [_along_ring(first_ring, origin) for origin in origins]}
        if has_cycle:
            both = [_ring_steps(network, rings(network, each, count=2)[0]) for each in (0, 1)]
            sent["rings=2"] = [_along_ring(both[origin % 2], origin) for origin in origins]
        for mode, router in routers.items():
            sent[mode] = _down_trees(network, router, origins)
        sent["flooding"] = [_flood(network, origin) for origin in origins]
        results, wanted = _summary(network, sent), len(origins) * (len(part) - 1)
        for mode, bridges in unaided.items():
            results[UNAIDED, mode] = bridges.receivers(network, origins) / wanted
        return results

    return measure


def _ring_steps(network: Network, ring: Ring) -> dict[int, list[Step]]:
    """For each server in turn, the hops that take a frame on to its successor."""
    finder, steps = PathFinder(network, limit=1, known={}), {}
    for server, (leg,) in legs_along(ring, finder).items():
        (path,) = finder.paths(leg.tunnel)
        onward = path if path[0] == server else path[::-1]
        steps[server] = list(pairwise(filter(network.fabric.holds_routes, onward)))
    return steps


def _along_ring(steps: dict[int, list[Step]], origin: int) -> _Broadcast:
    order = list(steps)
    at = order.index(origin)
    *senders, _last = order[at:] + order[:at]
    hops = [hop for server in senders for hop in steps[server]]
    return _Broadcast(hops, len(hops))


def _down_trees(network: Network, router: Router, origins: list[int]) -> list[_Broadcast]:
    parents = router.routes(network).hears_from
    assert parents is not None
    depths = route_lengths(parents)[: network.fabric.servers].max(axis=0)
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
    return _Broadcast(hops, max(depth[node] for node in filter(network.fabric.is_server, depth)))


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
