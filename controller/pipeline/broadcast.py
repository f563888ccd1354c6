"""The BROADCAST table: deliver a copy, and pass the frame on along a ring or down a tree."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from cellring.controller.pipeline.hops import Hops
from cellring.controller.pipeline.lanes import Stop, lanes_of, send
from cellring.controller.pipeline.layout import MULTICAST, Table, Tag, match
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.rules.values import DROP, Actions, Flows, Load, Match
from cellring.topologies import Network, Ring
from cellring.topologies.algorithms.distances import Matrix, neighbour_columns

_FROM_HOST = match(Table.FROM_HOST, 1, MULTICAST.equal(1))

PlacedFlow = tuple[int, Match, Actions]
"""A flow and the server that it belongs on."""


class BroadcastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self._from = [tag.origin.equal(address) for address in prefixes.addresses]
        self._in_lane = cache(lambda lane: match(Table.BROADCAST, 1, tag.lane.equal(lane)))
        self._last_in_lane = cache(
            lambda lane, origin: match(Table.BROADCAST, 2, tag.lane.equal(lane), self._from[origin])
        )
        self._blocks = prefixes.matches(Table.BROADCAST, tag.origin)
        self.broad_flows = [self._in_lane(0), *self._blocks]

    def along_rings(self, network: Network, ring_sets: list[list[Ring]], hops: Hops) -> list[Flows]:
        """Each set has a ring for every part of the network. Senders share the sets out."""
        flows = self._outcasts(network)
        visits: Counter[int] = Counter()
        for number, rings in enumerate(ring_sets):
            for ring in rings:
                write = self._both_ways if ring.kind == "path" else self._round
                for server, where, actions in write(ring.order, visits, hops):
                    if where is not _FROM_HOST or server % len(ring_sets) == number:
                        flows[server][where] = actions
        return flows

    def down_trees(self, network: Network, hears_from: Matrix, hops: Hops) -> list[Flows]:
        """A server sends to those that hear from it, which depends on the origin's prefix."""
        flows = self._outcasts(network)
        servers = np.arange(len(flows))[:, None]
        needed = np.zeros(hears_from.shape, dtype=bool)
        for column in neighbour_columns(network.adjacency):
            needed |= self._prefixes.needed(hears_from[column] == servers)
        for server, near in enumerate(network.adjacency):
            origins = [server, *np.flatnonzero(needed[server]).tolist()]
            listening = (hears_from[list(near)][:, origins] == server).T.tolist()
            sends = [hops.sends[server][neighbour] for neighbour in near]
            start, *relays = (
                tuple(
                    action for each, does in zip(sends, row, strict=True) if does for action in each
                )
                for row in listening
            )
            flows[server][_FROM_HOST] = start
            for origin, relay in zip(origins[1:], relays, strict=True):
                flows[server][self._blocks[origin]] = relay + self._deliver
        return flows

    def _outcasts(self, network: Network) -> list[Flows]:
        """A dead server may be alive but out of the controller's reach, on no ring to stop at."""
        dead = filter(network.fabric.is_server, network.dead)
        drops: Flows = {
            match(Table.BROADCAST, self._prefixes.above, self._from[s]): DROP for s in dead
        }
        return [drops.copy() for _ in self._from]

    def _round(self, order: list[int], visits: Counter[int], hops: Hops) -> Iterator[PlacedFlow]:
        """A cycle or walk. A server sends from, and is delivered to on, its first visit only."""
        stops = lanes_of(order, visits, self._tag)
        firsts = {stop.server: stop for stop in reversed(stops)}
        next_receiver = order[0]
        for stop, onward in reversed(list(pairwise(stops + stops[:1]))):
            pass_on = send(stop, onward, self._tag, hops)
            if stop is not firsts[stop.server]:
                yield stop.server, self._in_lane(stop.lane), pass_on
                continue
            yield stop.server, _FROM_HOST, send(Stop(stop.server, 0), onward, self._tag, hops)
            yield stop.server, self._in_lane(stop.lane), pass_on + self._deliver
            yield stop.server, self._last_in_lane(stop.lane, next_receiver), self._deliver
            next_receiver = stop.server

    def _both_ways(
        self, order: list[int], visits: Counter[int], hops: Hops
    ) -> Iterator[PlacedFlow]:
        """A path: one copy goes to each end."""
        starts: dict[int, Actions] = dict.fromkeys(order, ())
        for direction in (order, order[::-1]):
            stops = lanes_of(direction, visits, self._tag)
            for stop, onward in pairwise(stops):
                hop = hops.sends[stop.server][onward.server]
                starts[stop.server] += (Load(self._tag.lane, onward.lane), *hop)
                pass_on = send(stop, onward, self._tag, hops)
                yield stop.server, self._in_lane(stop.lane), pass_on + self._deliver
            yield stops[-1].server, self._in_lane(stops[-1].lane), self._deliver
        yield from ((server, _FROM_HOST, start) for server, start in starts.items())
