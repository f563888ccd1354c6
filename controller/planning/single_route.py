"""Unicast routes, one pair at a time. `next_hops` finds the same for all pairs at once.

Of its equally short next hops, a server takes the one whose `tie_break` hash is lowest. That
spreads the load, and since the hash depends only on the hop and the destination, a fault moves
only the routes that it must.

Under native routing a server follows the family's own route if that is intact from there on,
and otherwise takes one shortest hop and asks again.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from cellring.controller.own_routing.function import OwnRouting
from cellring.topologies import Network
from cellring.topologies.algorithms.disjoint import server_disjoint
from cellring.topologies.algorithms.traversal import distances_between
from cellring.topologies.algorithms.weighted import cheapest_steps

if TYPE_CHECKING:
    from cellring.topologies.algorithms.distances import Matrix

TIE_BREAK_BITS = 15
_HASH_MASK = (1 << TIE_BREAK_BITS) - 1

Route = list[int]
PairRoutes = dict[tuple[int, int], list[Route]]
"""Routes that depend on the source too, by (source, target). Several share the load."""
Numbers = TypeVar("Numbers", int, "Matrix")


def route(network: Network, source: int, target: int, routing: str = "shortest") -> Route | None:
    """The routers that a packet passes, ends included, or None if the two are cut apart."""
    if source == target:
        return [source]
    if isinstance(routing, OwnRouting):
        routes = own_routes(network, routing).get((source, target))
        return routes[0] if routes else None
    if routing == "multipath":
        routes = multipath_routes(network, source, target)
        return routes[0] if routes else None
    if routing == "native":
        native = native_detour(network, source, target) or _native_route(network, source, target)
        if native:
            return native

    if network.fabric.is_weighted:
        return _lightest_route(network, source, target)

    hops_left = _hops_to(network, source, target)
    length = hops_left(source)
    if length is None:
        return None
    path = [source]
    for left in reversed(range(length)):
        closer = [other for other in network.neighbours(path[-1]) if hops_left(other) == left]
        path.append(min(closer, key=lambda other: tie_break(path[-1], other, target)))
        if routing == "native":
            rest = _native_route(network, path[-1], target)
            if rest:
                return path + rest[1:]
    return path


def own_routes(network: Network, routing: OwnRouting) -> PairRoutes:
    """The routes of every connected pair. Raises `InputError` if the user's function fails."""
    from cellring.controller.own_routing.asking import ask  # it loads NetworkX

    return ask(routing, network)


def lightest_hops(network: Network, target: int) -> dict[int, int]:
    """Where cables have weights: the next server towards `target`, from each that can reach it."""
    hops = {}
    for server, choices in cheapest_steps(target, network.hop_costs).items():
        hops[server] = choices[0]
        if len(choices) > 1:
            hops[server] = min(choices, key=lambda other: tie_break(server, other, target))
    return hops


def _lightest_route(network: Network, source: int, target: int) -> Route | None:
    hops = lightest_hops(network, target)
    if source not in hops:
        return None
    path = [source]
    while path[-1] != target:
        path.append(hops[path[-1]])
    return path


def disjoint_routes(network: Network, source: int, target: int) -> list[Route]:
    """As many routes as there are that share no cable and no relay, shortest first."""
    fabric = network.fabric
    own = fabric.disjoint_routes(source, target)
    if own and all(is_intact(network, path) for path in own):
        return own
    return server_disjoint(network.attached, fabric.routers, source, target)


def multipath_routes(network: Network, source: int, target: int) -> list[Route]:
    """The routes that share a pair's flows. They have in common only a host's single cable."""
    fabric = network.fabric
    if not fabric.routing_switches:
        return disjoint_routes(network, source, target)

    def way_in(server: int) -> list[int]:
        neighbours = network.neighbours(server)
        if len(neighbours) == 1 and not fabric.is_server(neighbours[0]):
            return [server, neighbours[0]]
        return [server]

    lower, higher = sorted((source, target))
    pair = tie_break(lower, higher, 0)

    @cache
    def shuffled(node: int) -> list[int]:
        """There are more routes than one pair can use, so each pair searches in its own order."""
        return sorted(network.attached(node), key=lambda far: tie_break(node, far, pair))

    head, tail = way_in(lower), way_in(higher)[::-1]
    middles = [[head[-1]]]
    if head[-1] != tail[0]:
        middles = server_disjoint(shuffled, fabric.routers, head[-1], tail[0])
    routes = [head[:-1] + middle + tail[1:] for middle in middles]
    routes.sort(key=lambda each: (len(each), tie_break(each[len(each) // 2], lower, pair)))
    return routes if source == lower else [each[::-1] for each in routes]


def native_detour(network: Network, source: int, target: int) -> Route | None:
    """The family's own way round, where it has one and exactly one thing has failed."""
    match network.failed:
        case [fault]:
            path = network.fabric.native_detour(source, target, fault)
            return path if path and is_intact(network, path) else None
    return None


def is_intact(network: Network, path: Route) -> bool:
    return not network.cut or all(b in network.neighbours(a) for a, b in pairwise(path))


def _native_route(network: Network, source: int, target: int) -> Route | None:
    path = [source]
    while path[-1] != target:
        onward = network.fabric.native_hop(path[-1], target)
        if onward is None:
            return None
        path.append(onward)
    return path if is_intact(network, path) else None


def _hops_to(network: Network, source: int, target: int) -> Callable[[int], int | None]:
    fabric = network.fabric
    if not network.cut and fabric.distance(source, target) is not None:
        return lambda server: fabric.distance(server, target)
    return distances_between(source, target, network.neighbours).get


def tie_break(server: Numbers, neighbour: Numbers, target: Numbers) -> Numbers:
    """A hash of a hop and a destination, for single numbers or whole arrays of them."""
    hop = _scrambled(_scrambled(server) + neighbour)
    # Both factors are made odd, so that neither can clear the other's bits.
    return ((hop | 1) * (_scrambled(target) | 1)) & _HASH_MASK


def _scrambled(number: Numbers) -> Numbers:
    # Products stay below 2^31, so Python's integers and NumPy's agree.
    for multiplier in (25_173, 19_661):
        number = ((number & _HASH_MASK) * multiplier + 13_849) & _HASH_MASK
        number = number ^ (number >> 7)
    return number
