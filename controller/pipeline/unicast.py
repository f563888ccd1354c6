"""The UNICAST table: deliver a frame, or choose its next hop, mostly by destination prefix."""

from collections import Counter
from itertools import pairwise

import numpy as np

from cellring.controller.pipeline.hashing import HashCompiler
from cellring.controller.pipeline.lanes import Visit, assign_lanes, send
from cellring.controller.pipeline.layout import (
    DESTINATION,
    Diversion,
    FromHostBand,
    Table,
    Tag,
    addressed_to,
    match,
)
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.controller.pipeline.tunnels import HopNumbers, Tunnels
from cellring.controller.planning.all_routes import Routes
from cellring.controller.planning.hop_sets import HopSets
from cellring.controller.planning.next_hops import NO_ROUTE
from cellring.controller.planning.single_route import Route
from cellring.rules.values import DROP, Actions, Flows, Goto, Load, Spread
from cellring.topologies.algorithms.distances import Matrix
from cellring.topologies.model.fabric import MAC_BASE

_NO_ENTRY = NO_ROUTE - 1  # the entry for the enclosing block applies


class UnicastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag, hop_numbers: HopNumbers) -> None:
        self._prefixes, self._tag = prefixes, tag
        self.blocks = prefixes.matches(Table.UNICAST, addressed_to)
        self._undiverted_to = [DESTINATION.equal(MAC_BASE | each) for each in prefixes.addresses]
        self._choices = [self._choices_among(numbers) for numbers in hop_numbers]
        self._hashing = HashCompiler(tag, hop_numbers)
        routers, servers = len(hop_numbers), len(prefixes.addresses)
        deliver = (Load(Diversion.ALL, 0), *tag.deliver)
        self._deliveries: list[Flows] = [{} for _ in range(routers)]
        for server, own in enumerate(prefixes.addresses):
            to_us = match(Table.UNICAST, prefixes.delivery_band, addressed_to(own))
            self._deliveries[server][to_us] = deliver

        # The last plan's tables, and what they were made from.
        self._tables = [flows.copy() for flows in self._deliveries]
        self._entries: Matrix = np.full((routers, servers), _NO_ENTRY, dtype=np.int32)

    def compile(self, routes: Routes, tunnels: Tunnels) -> list[Flows]:
        if routes.hop_sets is None:
            self._bring_up_to_date(routes.next_hops[:, : len(self.blocks)])
            tables = self._tables.copy()
        else:
            tables = self._tables_sharing(routes.hop_sets)
        if routes.by_pair:
            tables = [flows.copy() for flows in tables]
        for pair_routes in routes.by_pair.values():
            self._add_pair_routes(tables, pair_routes, tunnels)
        return tables

    def _choices_among(self, hop_numbers: dict[int, int]) -> dict[int, Actions]:
        """A route only names its next hop, since a diverted frame may have to go elsewhere."""
        choices = {NO_ROUTE: DROP}
        for neighbour, number in hop_numbers.items():
            choices[neighbour] = Load(self._tag.tunnel, number), Goto(Table.DIVERT)
        return choices

    def _bring_up_to_date(self, next_hops: Matrix) -> None:
        """A fault moves few routes, so the last plan's tables are rewritten where they differ."""
        entries = np.where(self._prefixes.needed(next_hops), next_hops, _NO_ENTRY)
        stale = entries != self._entries
        for server in stale.any(axis=1).nonzero()[0].tolist():
            self._tables[server] = self._tables[server].copy()  # the last plan keeps its own
        servers, targets = np.divmod(np.flatnonzero(stale), stale.shape[1])
        cells = servers.tolist(), targets.tolist(), entries[servers, targets].tolist()
        for server, target, neighbour in zip(*cells, strict=True):
            if neighbour == _NO_ENTRY:
                del self._tables[server][self.blocks[target]]
            else:
                self._tables[server][self.blocks[target]] = self._choices[server][neighbour]
        self._entries = entries

    def _tables_sharing(self, hop_sets: HopSets) -> list[Flows]:
        tables = [flows.copy() for flows in self._deliveries]
        needed = self._prefixes.needed(hop_sets.table)
        for router, flows in enumerate(tables):
            most_hops = 0
            for target in needed[router].nonzero()[0].tolist():
                hops = hop_sets.towards(router, target)
                if len(hops) > 1:
                    flows[self.blocks[target]] = self._hashing.among(router, hops)
                    most_hops = max(most_hops, len(hops))
                else:
                    flows[self.blocks[target]] = self._choices[router][hops[0]] if hops else DROP
            flows |= self._hashing.choosing_flows(router, most_hops)
        return tables

    def _add_pair_routes(self, tables: list[Flows], routes: list[Route], tunnels: Tunnels) -> None:
        """Add a flow for each step of each route between one source and one target."""
        tag, band = self._tag, self._prefixes.pair_band
        source, target = routes[0][0], routes[0][-1]
        from_source = tag.origin.equal(self._prefixes.addresses[source])
        to_target = self._undiverted_to[target]
        if len(routes) > 1:
            fork = match(Table.FROM_HOST, FromHostBand.MULTIPATH, to_target)
            tables[source][fork] = Spread(len(routes), tag.lane), Goto(Table.UNICAST)

        # The hash gives the first lanes at the source, so a route that returns there comes later.
        lanes_used: Counter[int] = Counter()
        starts = assign_lanes([source] * len(routes), lanes_used, tag)
        for start, route in zip(starts, routes, strict=True):
            visits = [start, *assign_lanes(route[1:-1], lanes_used, tag)]
            visits.append(Visit(target, visits[-1].lane))  # the target delivers from any lane
            for visit, onward in pairwise(visits):
                in_lane = tag.lane.equal(visit.lane)
                where = match(Table.UNICAST, band, in_lane, from_source, to_target)
                tables[visit.server][where] = send(visit, onward, tag, tunnels)
