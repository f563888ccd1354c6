"""Unicast routes, one pair at a time. `next_hops` finds the same for all pairs at once.

Of its equally short next hops, a server takes the one that draws lowest for that destination.
That spreads the load, and since a draw depends on nothing else, a fault moves only the routes
that it must. Under native routing a server follows the family's own route if that is intact from
there on, and otherwise takes one shortest hop and asks again.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from cellring.topologies import Network
from cellring.topologies.algorithms.disjoint import server_disjoint
from cellring.topologies.algorithms.traversal import corridor

if TYPE_CHECKING:
    from cellring.topologies.algorithms.distances import Matrix

DRAW_BITS = 15

Route = list[int]
Numbers = TypeVar("Numbers", int, "Matrix")


def route(network: Network, source: int, target: int, routing: str = "shortest") -> Route | None:
    """The servers that a packet passes, ends included, or None if the two are cut apart."""
    if source == target:
        return [source]
    if routing == "multipath":
        return next(iter(disjoint_routes(network, source, target)), None)
    native = routing == "native"
    if native and (
        whole := native_detour(network, source, target) or _native(network, source, target)
    ):
        return whole

    hops_left = _hops_to(network, source, target)
    length = hops_left(source)
    if length is None:
        return None
    path = [source]
    for left in reversed(range(length)):
        closer = [other for other in network.neighbours(path[-1]) if hops_left(other) == left]
        path.append(min(closer, key=lambda other: draw(path[-1], other, target)))
        if native and (rest := _native(network, path[-1], target)):
            return path + rest[1:]
    return path


def disjoint_routes(network: Network, source: int, target: int) -> list[Route]:
    """As many routes as there are that share no cable and no relay, shortest first."""
    fabric = network.fabric
    own = fabric.disjoint_routes(source, target)
    if own and all(is_intact(network, path) for path in own):
        return own
    return server_disjoint(network.attached, fabric.servers, source, target)


def native_detour(network: Network, source: int, target: int) -> Route | None:
    """The family's own way round, where it has one and exactly one thing has failed."""
    match network.failed:
        case [fault]:
            path = network.fabric.native_detour(source, target, fault)
            return path if path and is_intact(network, path) else None
    return None


def is_intact(network: Network, path: Route) -> bool:
    return not network.cut or all(b in network.neighbours(a) for a, b in pairwise(path))


def _native(network: Network, source: int, target: int) -> Route | None:
    path = [source]
    while path[-1] != target:
        if (onward := network.fabric.native_hop(path[-1], target)) is None:
            return None
        path.append(onward)
    return path if is_intact(network, path) else None


def _hops_to(network: Network, source: int, target: int) -> Callable[[int], int | None]:
    fabric = network.fabric
    if not network.cut and fabric.distance(source, target) is not None:
        return lambda server: fabric.distance(server, target)
    return corridor(source, target, network.neighbours).get


def draw(server: Numbers, neighbour: Numbers, target: Numbers) -> Numbers:
    hop = _scrambled(_scrambled(server) + neighbour)
    return (hop | 1) * (_scrambled(target) | 1) & (1 << DRAW_BITS) - 1


def _scrambled(number: Numbers) -> Numbers:
    # Products stay below 2^31, so Python's integers and NumPy's agree.
    mask = (1 << DRAW_BITS) - 1
    for multiplier in (25_173, 19_661):
        number = ((number & mask) * multiplier + 13_849) & mask
        number = number ^ number >> 7
    return number
