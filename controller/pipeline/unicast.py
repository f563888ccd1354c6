"""The UNICAST table: deliver a frame, or choose its next hop, mostly by destination prefix."""

from collections import Counter
from itertools import pairwise

import numpy as np

from cellring.controller.pipeline.hops import Hops
from cellring.controller.pipeline.lanes import Visit, assign_lanes, send
from cellring.controller.pipeline.layout import DESTINATION, FromHostBand, Table, Tag, match
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.controller.planning.all_routes import Routes
from cellring.controller.planning.next_hops import NO_ROUTE
from cellring.controller.planning.single_route import Route
from cellring.rules.values import DROP, Actions, Flows, Goto, Spread
from cellring.topologies.algorithms.distances import Matrix
from cellring.topologies.model.fabric import MAC_BASE

_NO_ENTRY = NO_ROUTE - 1  # the entry for the enclosing block applies


class UnicastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self.blocks = prefixes.matches(Table.UNICAST, DESTINATION, MAC_BASE)
        self._to_server = [DESTINATION.equal(MAC_BASE | each) for each in prefixes.addresses]
        servers = len(prefixes.addresses)

        # The last plan's tables, and what they were made from.
        self._tables: list[Flows] = [
            {match(Table.UNICAST, prefixes.delivery_band, own): self._deliver}
            for own in self._to_server
        ]
        self._entries: Matrix = np.full((servers, servers), _NO_ENTRY, dtype=np.int32)
        self._sends: list[dict[int, Actions]] = [{} for _ in range(servers)]

    def compile(self, routes: Routes, hops: Hops) -> list[Flows]:
        self._bring_up_to_date(routes.next_hops, hops)
        tables = [flows.copy() for flows in self._tables]
        for pair_routes in routes.by_pair.values():
            self._add_pair_routes(tables, pair_routes, hops)
        return tables

    def _bring_up_to_date(self, next_hops: Matrix, hops: Hops) -> None:
        """A fault moves few routes, so the last plan's tables are rewritten where they differ."""
        entries = np.where(self._prefixes.needed(next_hops), next_hops, _NO_ENTRY)
        stale = entries != self._entries
        for server, sends in enumerate(hops.sends):
            flows, row = self._tables[server], entries[server]
            if sends != self._sends[server]:
                stale[server] |= row != _NO_ENTRY
            actions = {NO_ROUTE: DROP, **sends}
            targets = stale[server].nonzero()[0]
            for target, neighbour in zip(targets.tolist(), row[targets].tolist(), strict=True):
                if neighbour == _NO_ENTRY:
                    del flows[self.blocks[target]]
                else:
                    flows[self.blocks[target]] = actions[neighbour]
        self._entries, self._sends = entries, hops.sends

    def _add_pair_routes(self, tables: list[Flows], routes: list[Route], hops: Hops) -> None:
        """Add a flow for each step of each route between one source and one target."""
        tag, band = self._tag, self._prefixes.pair_band
        source, target = routes[0][0], routes[0][-1]
        from_source = tag.origin.equal(self._prefixes.addresses[source])
        to_target = self._to_server[target]
        if len(routes) > 1:
            fork = match(Table.FROM_HOST, FromHostBand.MULTIPATH, to_target)
            tables[source][fork] = Spread(len(routes), tag.lane), Goto(Table.UNICAST)

        lanes_used: Counter[int] = Counter()
        for route in routes:
            visits = assign_lanes(route[:-1], lanes_used, tag)
            visits.append(Visit(target, visits[-1].lane))  # the target delivers from any lane
            for visit, onward in pairwise(visits):
                in_lane = tag.lane.equal(visit.lane)
                where = match(Table.UNICAST, band, in_lane, from_source, to_target)
                tables[visit.server][where] = send(visit, onward, tag, hops)
