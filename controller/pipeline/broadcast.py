"""The BROADCAST table: deliver a copy, and pass the frame on along a ring or down a tree."""

from functools import cache, lru_cache, partial
from itertools import chain, compress, pairwise

import numpy as np

from cellring.controller.pipeline.baseline import LastMade
from cellring.controller.pipeline.layout import (
    MULTICAST,
    FromHostBand,
    MulticastBand,
    RingBand,
    Table,
    Tag,
    UnreachableBand,
    match,
)
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.controller.pipeline.tunnels import Tunnels
from cellring.controller.planning.skips import Leg, Legs
from cellring.rules.values import DROP, Actions, Flows, Load, Match
from cellring.topologies import Network
from cellring.topologies.algorithms.distances import Matrix, neighbour_columns

_FROM_HOST = match(Table.FROM_HOST, FromHostBand.ANY_MULTICAST, MULTICAST.equal(1))
_CACHED = 1 << 16  # matches; every plan needs much the same ones


class BroadcastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self._from_server = [tag.origin.equal(address) for address in prefixes.addresses]
        self._blocks = prefixes.matches(Table.BROADCAST, tag.origin.equal)
        self._in_lane = cache(self._match_in_lane)
        self._last_stop = cache(self._match_last_stop)
        self._unreachable = lru_cache(_CACHED)(self._match_unreachable)
        self._ring_flows = LastMade()
        self.covering_matches = [self._in_lane(0), self._unreachable(0, 0), *self._blocks]

    def along_rings(self, lane: int, ring_sets: list[Legs], tunnels: Tunnels) -> list[Flows]:
        """One lane's flows. Each set has a ring for every part of the network."""
        tables: list[Flows] = [{}] * len(tunnels.flows)
        for server, legs in ring_sets[lane].items():
            # Senders are dealt out to the lanes.
            sends_here = self._has_host(server) and server % len(ring_sets) == lane
            make = partial(self._on_ring, lane, legs, sends_here, tunnels)
            tables[server] = self._ring_flows.get((lane, server), legs, make)
        return tables

    def down_trees(self, network: Network, parents: Matrix, tunnels: Tunnels) -> list[Flows]:
        """A server sends to its children, and who those are depends on the origin's prefix.

        `parents` has a row for each server and a column for each origin.
        """
        flows: list[Flows] = [{} for _ in range(network.fabric.routers)]
        servers = np.arange(len(flows))[:, None]
        needs_flow = np.zeros((len(flows), network.fabric.servers), dtype=bool)
        needs_flow[:, 0] = True  # every router has the outermost block, even with no neighbours
        for rows, column in neighbour_columns(network.adjacency):
            needs_flow[rows] |= self._prefixes.needed(parents[column] == servers[rows])

        for server, neighbours in enumerate(network.adjacency):
            origins = [server, *np.flatnonzero(needs_flow[server]).tolist()]
            # A row for each of those origins, which says of each neighbour whether it is a child.
            is_child = (parents[list(neighbours)][:, origins] == server).T.tolist()
            sends = [tunnels.hop(server, neighbour) for neighbour in neighbours]
            to_children = [tuple(chain.from_iterable(compress(sends, row))) for row in is_child]
            if self._has_host(server):
                flows[server][_FROM_HOST] = to_children[0]
            # Equal actions are made one object, by which the verifier takes their flows together.
            shared: dict[tuple[bool, ...], Actions] = {}
            for origin, row, relay in zip(origins[1:], is_child[1:], to_children[1:], strict=True):
                actions = shared.setdefault(tuple(row), relay + self._delivery_at(server))
                flows[server][self._blocks[origin]] = actions
        return flows

    def drop_from_isolated(self, network: Network) -> list[Flows]:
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
        return [drops] * network.fabric.routers

    def _has_host(self, router: int) -> bool:
        return router < len(self._from_server)

    def _delivery_at(self, router: int) -> Actions:
        return self._deliver if self._has_host(router) else ()

    def _on_ring(self, lane: int, legs: list[Leg], sends_here: bool, tunnels: Tunnels) -> Flows:
        server, successor = legs[0].server, legs[0].target
        pass_on = tunnels.starts[server][legs[0].tunnel]
        flows = {self._in_lane(lane): pass_on + self._delivery_at(server)}
        if sends_here:
            flows[_FROM_HOST] = (Load(self._tag.lane, lane), *pass_on) if lane else pass_on
        if self._has_host(successor):
            flows[self._last_stop(lane, successor)] = self._delivery_at(server)
        for failed, leg in pairwise(legs):
            flows |= self._skip(lane, failed, leg, tunnels)
        return flows

    def _skip(self, lane: int, failed: Leg, leg: Leg, tunnels: Tunnels) -> Flows:
        """Take the next leg when one has failed, unless that would reach or pass the origin.

        The origin may have died since it sent the frame, so it cannot be relied on to stop it.
        The flows list the origins that stop, or those that go on, whichever are fewer.
        """
        start = tunnels.starts[leg.server][leg.tunnel]
        passed = range(failed.places + 1, leg.places + 1)
        still_ahead = range(leg.places + 1, len(leg.order) + 1)
        if len(passed) <= len(still_ahead):
            usually, exceptions, exceptionally = start, passed, DROP
        else:
            usually, exceptions, exceptionally = DROP, still_ahead, start
        number = tunnels.numbers[failed.tunnel]
        flows = {self._unreachable(lane, number): usually}
        for origin in filter(self._has_host, map(leg.ahead, exceptions)):
            flows[self._unreachable(lane, number, origin)] = exceptionally
        return flows

    def _match_unreachable(self, lane: int, tunnel: int, origin: int | None = None) -> Match:
        terms = MULTICAST.equal(1), self._tag.lane.equal(lane), self._tag.tunnel.equal(tunnel)
        if origin is None:
            return match(Table.UNREACHABLE, UnreachableBand.AFTER_TUNNEL, *terms)
        band = UnreachableBand.AFTER_TUNNEL_BY_ORIGIN
        return match(Table.UNREACHABLE, band, *terms, self._from_server[origin])

    def _match_in_lane(self, lane: int) -> Match:
        return match(Table.BROADCAST, RingBand.PASS_ON, self._tag.lane.equal(lane))

    def _match_last_stop(self, lane: int, origin: int) -> Match:
        in_lane = self._tag.lane.equal(lane)
        return match(Table.BROADCAST, RingBand.LAST_STOP, in_lane, self._from_server[origin])
