"""A server's bypass: a closed walk through all its neighbours that avoids the server itself.

A unicast frame that finds the server dead follows the bypass as far as the first neighbour whose
own route leads elsewhere. There is such a neighbour, because the dead server's next hop is one.
So a bypass serves every destination, under any routing.
"""

from cellring.topologies import Network
from cellring.topologies.algorithms.disjoint import shortest_path
from cellring.topologies.algorithms.traversal import without

MAX_BYPASS = 511  # hops; a diverted frame has room to count no more, and the ring is as quick

Bypass = list[list[int]]
"""One closed walk, or where the server's death splits the network, one for each part."""


def bypass_of(network: Network, server: int) -> Bypass:
    """Each walk closes from its last server back to its first.

    >>> from cellring.topologies import parse_spec
    >>> bypass_of(Network(parse_spec("hypercube,2")), 0)
    [[1, 3, 2, 3]]
    """
    if len(network.cabling[server]) < 2:  # it relays nothing
        return []
    neighbours = without(network.adjacency.__getitem__, [server])
    walks: Bypass = []
    can_grow: Bypass = []  # a hub's leaves are left out, or each would be tried against the rest
    passed: set[int] = set()
    for neighbour in network.adjacency[server]:
        if neighbour in passed:
            continue
        for walk in can_grow:
            if onward := shortest_path(neighbours, walk[-1], neighbour):
                walk += onward[1:]
                passed.update(onward)
                break
        else:
            walks.append([neighbour])
            if neighbours(neighbour):
                can_grow.append(walks[-1])
    for walk in walks:
        if len(walk) > 1 and (home := shortest_path(neighbours, walk[-1], walk[0])):
            walk += home[1:-1]
    return [walk for walk in walks if len(walk) <= MAX_BYPASS]
