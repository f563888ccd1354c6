"""Searches for a Hamiltonian cycle that leaves each server by another cable than it came in by.

Such a cycle and its reverse never use a cable in the same direction. Only a cable to a switch can
be used twice, so the servers on each switch are paired at random, and hop only to their partner.
"""

import random

from cellring.topologies.algorithms.hamilton.solve import solve
from cellring.topologies.algorithms.traversal import Adjacency

MOST_SERVERS = 1_000  # for which the search is worth its time
SERVERS_TRIED = 10_000  # over all pairings, which bounds the time


def through_cycle(cabling: Adjacency, servers: int) -> list[int] | None:
    """The cycle, or None if none was found. The nodes from `servers` on are switches."""
    rng = random.Random(0)
    for _ in range(SERVERS_TRIED // servers):
        hops = _paired_hops(cabling, servers, rng)
        if any(len(neighbours) < 2 for neighbours in hops):
            continue
        if cycle := solve(list(range(servers)), hops.__getitem__).order:
            return cycle
    return None


def _paired_hops(cabling: Adjacency, servers: int, rng: random.Random) -> list[list[int]]:
    hops = [[far for far in cabling[server] if far < servers] for server in range(servers)]
    for members in cabling[servers:]:
        shuffled = rng.sample(list(members), len(members))
        for one, other in zip(shuffled[::2], shuffled[1::2], strict=False):
            hops[one].append(other)
            hops[other].append(one)
    return hops
