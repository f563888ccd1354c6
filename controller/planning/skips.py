"""How a frame gets on round a ring when the next servers on it are dead or cut off.

Each server has a list of legs, which it tries in turn: to its successor, and then to servers ever
further on. A later leg is made for one explanation of why the earlier ones failed, and leads to
the first server that could then still be reached. So no server that can be reached is skipped.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cellring.controller.planning.tunnels import PathFinder, Tunnel
from cellring.topologies import Ring
from cellring.topologies.algorithms.failover import on_every_path
from cellring.topologies.algorithms.traversal import reachable


class Leg(NamedTuple):
    """A way from the server at `position` in a ring's `order` to the one so many `places` on."""

    order: list[int]
    position: int
    places: int
    tunnel: Tunnel

    @property
    def server(self) -> int:
        return self.order[self.position]

    @property
    def target(self) -> int:
        return self.ahead(self.places)

    @property
    def completes_a_lap(self) -> bool:
        return self.position + self.places >= len(self.order)

    def ahead(self, places: int) -> int:
        return self.order[(self.position + places) % len(self.order)]


Legs = dict[int, list[Leg]]
"""By server, in the order in which it tries them."""


def legs_along(ring: Ring, finder: PathFinder, known: Legs | None = None) -> Legs:
    """The legs of every server on a ring.

    A frame needs only a cyclic order of the servers, since a tunnel can join any two. So a path is
    closed into a cycle, and a walk's later visits to a server are left out.

    `known` has plain legs from another ring, whose tunnels are intact. A server keeps those if the
    same servers follow it here.
    """
    order = list(dict.fromkeys(ring.order))
    if len(order) < 2:
        return {}
    known, legs_of = known or {}, {}
    for position, server in enumerate(order):
        legs = known.get(server)
        if not (legs and _still_fit(legs, order, position)):
            legs = legs_from(order, position, finder)
        legs_of[server] = legs
    return legs_of


def are_plain(legs: list[Leg], finder: PathFinder) -> bool:
    """Whether they lead to each of the next servers in turn, and depend on nothing further off."""
    places = [leg.places for leg in legs]
    has_cut_nodes = bool(on_every_path(finder.paths(legs[0].tunnel)))
    return places == list(range(1, finder.most_faults + 2)) and not has_cut_nodes


def _still_fit(legs: list[Leg], order: list[int], position: int) -> bool:
    """Those near the end of either ring never do, since they count its laps."""
    old_order, old_position, span = legs[0].order, legs[0].position, len(legs) + 1
    following = order[position : position + span]
    return len(following) == span and following == old_order[old_position : old_position + span]


def legs_from(order: list[int], position: int, finder: PathFinder) -> list[Leg]:
    """The legs of the server at this position in a cyclic order of the servers."""
    successor = order[(position + 1) % len(order)]
    first = Leg(order, position, 1, Tunnel.between(order[position], successor))
    by_places = {1: first}
    for dead in _explanations(first, finder):
        if leg := _leg_without(dead, first, finder):
            by_places.setdefault(leg.places, leg)
    return [by_places[places] for places in sorted(by_places)]


def _explanations(first: Leg, finder: PathFinder) -> Iterator[frozenset[int]]:
    """The sets of dead nodes that would make a server's first leg fail, and perhaps later ones.

    Cut nodes come first, nearest first, since a path that avoids one avoids all beyond it too.
    A cut cable that splits the network looks, from here, like the death of the node at its far end.
    """
    if not finder.most_faults:
        return
    cut_nodes = on_every_path(finder.paths(first.tunnel))
    if first.server == first.tunnel.higher:
        cut_nodes.reverse()
    for node in cut_nodes:
        yield frozenset([node])
    dead: frozenset[int] = frozenset()
    for places in range(1, min(finder.most_faults + 1, len(first.order))):
        dead |= {first.ahead(places)}
        yield dead


def _leg_without(dead: frozenset[int], first: Leg, finder: PathFinder) -> Leg | None:
    """The leg to the first server that is left when these nodes die, if any is."""
    server = first.server
    within_reach: set[int] | None = None  # a search of the whole network, so made only if need be
    for places in range(2, len(first.order)):
        target = first.ahead(places)
        if target in dead or (within_reach is not None and target not in within_reach):
            continue
        tunnel = _tunnel_without(dead, server, target, finder)
        if finder.paths(tunnel):
            return Leg(first.order, first.position, places, tunnel)
        within_reach = reachable(server, finder.cabling_without(dead))
        if len(within_reach) == 1:
            break
    return None


def _tunnel_without(dead: frozenset[int], server: int, target: int, finder: PathFinder) -> Tunnel:
    """A hop is used where there is one, since it costs no more rules."""
    if target in finder.network.adjacency[server]:
        hop = Tunnel.between(server, target)
        if dead.isdisjoint(finder.paths(hop)[0]):
            return hop
    return Tunnel.between(server, target, dead)
