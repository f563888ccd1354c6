"""The BROADCAST table: deliver a copy, and pass the frame on along a ring or down a tree."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, compress, pairwise

import numpy as np

from cellring.controller.pipeline.hops import Hops, PlacedFlow
from cellring.controller.pipeline.lanes import Visit, assign_lanes, send
from cellring.controller.pipeline.layout import (
    MULTICAST,
    FromHostBand,
    MulticastBand,
    RingBand,
    Table,
    Tag,
    match,
)
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.rules.values import DROP, Actions, Flows, Load, Match
from cellring.topologies import Network, Ring
from cellring.topologies.algorithms.distances import Matrix, neighbour_columns

_FROM_HOST = match(Table.FROM_HOST, FromHostBand.ANY_MULTICAST, MULTICAST.equal(1))


class BroadcastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self._from_server = [tag.origin.equal(address) for address in prefixes.addresses]
        self._blocks = prefixes.matches(Table.BROADCAST, tag.origin)
        # Every plan needs much the same matches.
        self._in_lane = cache(self._match_in_lane)
        self._last_stop = cache(self._match_last_stop)
        self.covering_matches = [self._in_lane(0), *self._blocks]

    def along_rings(self, network: Network, ring_sets: list[list[Ring]], hops: Hops) -> list[Flows]:
        """Each set has a ring for every part of the network. Senders are dealt out to the sets."""
        flows = self._drop_from_isolated(network)
        lanes_used: Counter[int] = Counter()
        for number, rings in enumerate(ring_sets):
            for ring in rings:
                if ring.kind == "path":
                    placed = self._along_path(ring.order, lanes_used, hops)
                else:
                    placed = self._round_ring(ring.order, lanes_used, hops)
                for server, where, actions in placed:
                    if where is _FROM_HOST and server % len(ring_sets) != number:
                        continue  # this server's own broadcasts start on another ring
                    flows[server][where] = actions
        return flows

    def down_trees(self, network: Network, parents: Matrix, hops: Hops) -> list[Flows]:
        """A server sends to its children, and who those are depends on the origin's prefix.

        `parents` has a row for each server and a column for each origin.
        """
        flows = self._drop_from_isolated(network)
        servers = np.arange(len(flows))[:, None]
        needs_flow = np.zeros(parents.shape, dtype=bool)
        for column in neighbour_columns(network.adjacency):
            needs_flow |= self._prefixes.needed(parents[column] == servers)

        for server, neighbours in enumerate(network.adjacency):
            origins = [server, *np.flatnonzero(needs_flow[server]).tolist()]
            # A row for each of those origins, which says of each neighbour whether it is a child.
            is_child = (parents[list(neighbours)][:, origins] == server).T.tolist()
            sends = [hops.sends[server][neighbour] for neighbour in neighbours]
            to_children = [tuple(chain.from_iterable(compress(sends, row))) for row in is_child]
            flows[server][_FROM_HOST] = to_children[0]
            for origin, relay in zip(origins[1:], to_children[1:], strict=True):
                flows[server][self._blocks[origin]] = relay + self._deliver
        return flows

    def _drop_from_isolated(self, network: Network) -> list[Flows]:
        """For each server, flows that drop the broadcasts of servers which the plan leaves out.

        Such a server may still be sending, and its frames would find no last stop on the ring.
        They are dropped a table early, where one flow takes them all over once it is back. In
        the BROADCAST table they would go to one flow for each lane, which an update cannot
        imitate with a single stand-in.
        """
        drops: Flows = {}
        for server in filter(network.fabric.is_server, network.dead):
            terms = MULTICAST.equal(1), self._from_server[server]
            drops[match(Table.UNICAST, MulticastBand.FROM_ISOLATED_SERVER, *terms)] = DROP
        return [drops.copy() for _ in range(network.fabric.servers)]

    def _round_ring(
        self, order: list[int], lanes_used: Counter[int], hops: Hops
    ) -> Iterator[PlacedFlow]:
        """A cycle or walk. A server sends from, and is delivered to on, its first visit only."""
        visits = assign_lanes(order, lanes_used, self._tag)
        first_visits = {visit.server: visit for visit in reversed(visits)}
        steps = list(pairwise(visits + visits[:1]))
        # Going backwards, we always know which server is the next to be delivered to. If that
        # one sent the frame, it has been all the way round.
        next_receiver = order[0]
        for visit, onward in reversed(steps):
            server, lane = visit
            pass_on = send(visit, onward, self._tag, hops)
            if visit is first_visits[server]:
                yield server, _FROM_HOST, send(Visit(server, lane=0), onward, self._tag, hops)
                yield server, self._in_lane(lane), pass_on + self._deliver
                yield server, self._last_stop(lane, next_receiver), self._deliver
                next_receiver = server
            else:
                yield server, self._in_lane(lane), pass_on

    def _along_path(
        self, order: list[int], lanes_used: Counter[int], hops: Hops
    ) -> Iterator[PlacedFlow]:
        """One copy goes to each end."""
        starts: dict[int, Actions] = dict.fromkeys(order, ())
        for direction in (order, order[::-1]):
            visits = assign_lanes(direction, lanes_used, self._tag)
            for visit, onward in pairwise(visits):
                hop = hops.sends[visit.server][onward.server]
                starts[visit.server] += (Load(self._tag.lane, onward.lane), *hop)
                pass_on = send(visit, onward, self._tag, hops)
                yield visit.server, self._in_lane(visit.lane), pass_on + self._deliver
            end = visits[-1]
            yield end.server, self._in_lane(end.lane), self._deliver
        for server, start in starts.items():
            yield server, _FROM_HOST, start

    def _match_in_lane(self, lane: int) -> Match:
        return match(Table.BROADCAST, RingBand.PASS_ON, self._tag.lane.equal(lane))

    def _match_last_stop(self, lane: int, origin: int) -> Match:
        in_lane = self._tag.lane.equal(lane)
        return match(Table.BROADCAST, RingBand.LAST_STOP, in_lane, self._from_server[origin])
