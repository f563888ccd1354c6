"""Refuses a fabric whose tunnels would need too many rules, judging by a sample of them.

The number of servers says little here. A dense graph has very many hops, and in a long one each
way round a fault passes very many bridges.
"""

import random
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from math import comb

from cellring.controller.pipeline.layout import require_few_enough_routers
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.controller.planning.skips import legs_from
from cellring.controller.planning.tunnels import PathFinder, Tunnel
from cellring.errors import InputError
from cellring.topologies import Fabric, Network, Ring
from cellring.topologies.algorithms.disjoint import shortest_path
from cellring.topologies.algorithms.failover import Paths, separates

MAX_TUNNEL_RULES = 4_000_000
SURELY_SMALL = 100  # nodes: joined in any way, they stay far below that
SAMPLED_HOPS = 64
SAMPLED_SERVERS = 16
SAMPLED_CUT_NODES = 16
LONG_LEG = 100  # hops
RULES_AT_THE_ENDS = 6  # of a tunnel: to enter it, to leave it and to give up, each way


def require_few_enough_rules(fabric: Fabric, policy: Policy) -> None:
    """Raise `InputError` if the fabric's tunnels would need more than `MAX_TUNNEL_RULES`."""
    require_few_enough_routers(fabric)
    if len(fabric.nodes) <= SURELY_SMALL:
        return
    cause = _cause_of_too_many(fabric, policy)
    if cause is None:
        return
    remedy = "choose a smaller size"
    if policy.protection and not _cause_of_too_many(fabric, Policy(protection=False)):
        remedy += ", or do without detours (--no-protection)"
    raise InputError(
        f"{fabric.spec} needs more than the limit of {MAX_TUNNEL_RULES:,} rules for its "
        f"tunnels, because {cause}: {remedy}"
    )


def _cause_of_too_many(fabric: Fabric, policy: Policy) -> str | None:
    total = 0.0
    for rules, cause in _estimates(fabric, policy):
        total += rules
        if total > MAX_TUNNEL_RULES:
            return cause
    return None


def _estimates(fabric: Fabric, policy: Policy) -> Iterator[tuple[float, str]]:
    """Shares of the rules, each with its cause. The quickest to find come first."""
    # Merely listing the hops across a very wide switch takes seconds.
    ports = max(map(len, fabric.cabling[fabric.routers :]), default=0)
    if comb(ports, 2) * RULES_AT_THE_ENDS > MAX_TUNNEL_RULES:
        cause = f"every pair on its mini-switch of {ports:,} ports is a hop"
        yield comb(ports, 2) * RULES_AT_THE_ENDS, cause

    network = Network(fabric)
    finder = PathFinder(network, policy.paths_per_tunnel, {})
    yield from _for_hops(finder)
    if policy.planned_rings:
        for rules, cause in _for_legs(rings(network)[0], finder):
            yield rules * policy.planned_rings, cause


def _for_hops(finder: PathFinder) -> Iterator[tuple[float, str]]:
    adjacency = finder.network.adjacency
    starts = [0, *accumulate(map(len, adjacency))]
    hops = starts[-1] // 2
    sample = _sample(2 * hops, SAMPLED_HOPS)
    most_paths = longest = 0
    for number in sample:
        server = bisect_right(starts, number) - 1
        paths = finder.paths(Tunnel.between(server, adjacency[server][number - starts[server]]))
        most_paths, longest = max(most_paths, len(paths)), max(longest, *map(len, paths))
        cause = f"it has {hops:,} hops"
        if most_paths > 1:
            cause += f", with up to {most_paths} paths each, of up to {longest - 1:,} cables"
        yield _rules_for(paths, finder.network.fabric) * hops / len(sample), cause


def _for_legs(ring: Ring, finder: PathFinder) -> Iterator[tuple[float, str]]:
    """A few long legs can outweigh all the rest, so each of those is looked at."""
    first_visits: dict[int, int] = {}
    for step, server in enumerate(ring.order):
        first_visits.setdefault(server, step)
    order = list(first_visits)
    usual = []
    for position, (server, successor) in enumerate(pairwise(order + order[:1])):
        steps = first_visits[successor] - first_visits[server]
        if 0 < steps < LONG_LEG:
            usual.append(position)
        else:
            yield _for_long_leg(server, successor, finder)

    sample = _sample(len(usual), SAMPLED_SERVERS)
    for number in sample:
        legs = legs_from(order, usual[number], finder)
        tunnels = [leg.tunnel for leg in legs if not finder.is_hop(leg.tunnel)]
        rules = sum(_rules_for(finder.paths(tunnel), finder.network.fabric) for tunnel in tunnels)
        cause = f"each of its {len(order):,} routers needs ways past dead ones on the ring"
        yield rules * len(usual) / len(sample), cause


def _for_long_leg(server: int, successor: int, finder: PathFinder) -> tuple[float, str]:
    """Each cut node on the way needs a further leg, of half the length on average."""
    attached = finder.network.cabling.__getitem__
    path = shortest_path(attached, server, successor) or []
    inner = path[1:-1] if finder.most_faults else []
    sample = [inner[number] for number in _sample(len(inner), SAMPLED_CUT_NODES)]
    found = sum(separates(attached, node, server, successor) for node in sample)
    cut_nodes = found * len(inner) // max(1, len(sample))
    cause = (
        f"its ring goes back over {len(path) - 1:,} cables, and must get past the death of any "
        f"of about {cut_nodes:,} nodes on the way"
    )
    return _rules_for([path], finder.network.fabric) * (1 + cut_nodes / 2), cause


def _rules_for(paths: Paths, fabric: Fabric) -> int:
    """In each direction, a path has a rule at every router but its last."""
    along = sum(fabric.holds_routes(node) for path in paths for node in path[:-1])
    return RULES_AT_THE_ENDS + 2 * along


def _sample(population: int, size: int) -> list[int]:
    return random.Random(0).sample(range(population), min(size, population))
