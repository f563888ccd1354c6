"""Unicast routes: shortest paths, spread over equal-cost hops by destination.

Of its equally good next hops, a server takes the one that draws lowest for that destination.
A hop's draw depends on nothing else, so a fault moves only the routes that it must.
"""

from typing import TYPE_CHECKING, TypeVar

from topologies import Network
from topologies.traversal import corridor

if TYPE_CHECKING:
    from topologies.distances import Matrix

NO_ROUTE = -1
DRAW_BITS = 15

Numbers = TypeVar("Numbers", int, "Matrix")


def route(network: Network, source: int, target: int) -> list[int] | None:
    """The servers that a packet passes, ends included, or None if the two are cut apart."""
    fabric = network.fabric
    by_formula = not network.cut and fabric.distance(source, target) is not None
    searched = {} if by_formula else corridor(source, target, network.neighbours)

    def hops_left(server: int) -> int | None:
        return fabric.distance(server, target) if by_formula else searched.get(server)

    length = hops_left(source)
    if length is None:
        return None
    path = [source]
    for left in reversed(range(length)):
        closer = [other for other in network.neighbours(path[-1]) if hops_left(other) == left]
        path.append(min(closer, key=lambda other: _draw(path[-1], other, target)))
    return path


def next_hops(network: Network) -> "Matrix":
    """`route` for all pairs: the next server from each server (row) to each target (column).

    The diagonal, and pairs that are cut apart, hold NO_ROUTE.
    """
    import numpy as np  # a single route should not wait for this to load

    from topologies.distances import distance_matrix, neighbour_columns

    servers = np.arange(network.fabric.servers, dtype=np.int32)
    columns = neighbour_columns(network.adjacency)
    distance = distance_matrix(columns, range(len(servers))) << DRAW_BITS
    best = distance.copy()  # only a closer neighbour can beat this
    table = np.full_like(distance, NO_ROUTE)
    for column in columns:
        neighbour = column[:, None]
        cost = distance[column] | _draw(servers[:, None], neighbour, servers)
        np.copyto(table, neighbour, where=cost < best)
        np.minimum(best, cost, out=best)
    return table


def _draw(server: Numbers, neighbour: Numbers, target: Numbers) -> Numbers:
    hop = _scrambled(_scrambled(server) + neighbour)
    return (hop | 1) * (_scrambled(target) | 1) & (1 << DRAW_BITS) - 1


def _scrambled(number: Numbers) -> Numbers:
    # Products stay below 2^31, so Python's integers and NumPy's agree.
    mask = (1 << DRAW_BITS) - 1
    for multiplier in (25_173, 19_661):
        number = ((number & mask) * multiplier + 13_849) & mask
        number = number ^ number >> 7
    return number
