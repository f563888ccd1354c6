"""The UNICAST table: deliver a frame, or choose its next hop, mostly by destination prefix."""

from collections import Counter
from itertools import pairwise

import numpy as np

from cellring.controller.pipeline.hops import Hops
from cellring.controller.pipeline.lanes import Stop, lanes_of, send
from cellring.controller.pipeline.layout import DESTINATION, Table, Tag, match
from cellring.controller.pipeline.prefixes import Prefixes
from cellring.controller.planning.all_routes import Routes
from cellring.controller.planning.next_hops import NO_ROUTE
from cellring.controller.planning.single_route import Route
from cellring.rules.values import DROP, Actions, Flows, Goto, Match, Spread, Term
from cellring.topologies.algorithms.distances import Matrix
from cellring.topologies.model.fabric import MAC_BASE

_NO_ENTRY = NO_ROUTE - 1  # the enclosing block's serves


class UnicastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self.blocks = prefixes.matches(Table.UNICAST, DESTINATION, MAC_BASE)
        self._exact: list[Term] = [
            DESTINATION.equal(MAC_BASE | each) for each in prefixes.addresses
        ]
        self._own = [match(Table.UNICAST, prefixes.above + 1, term) for term in self._exact]
        servers = len(self._own)
        self._tables: list[Flows] = [{own: self._deliver} for own in self._own]
        self._entries: Matrix = np.full((servers, servers), _NO_ENTRY, dtype=np.int32)
        self._sends: list[dict[int, Actions]] = [{}] * servers

    def compile(self, routes: Routes, hops: Hops) -> list[Flows]:
        self._bring_up_to_date(routes.next_hops, hops)
        tables = [flows.copy() for flows in self._tables]
        for paths in routes.by_pair.values():
            self._pin(tables, paths, hops)
        return tables

    def _bring_up_to_date(self, next_hops: Matrix, hops: Hops) -> None:
        """A fault moves few routes, so the last plan's tables are rewritten where they differ."""
        entries = np.where(self._prefixes.needed(next_hops), next_hops, _NO_ENTRY)
        stale = entries != self._entries
        for server, (before, sends) in enumerate(zip(self._sends, hops.sends, strict=True)):
            flows, row = self._tables[server], entries[server]
            if before != sends:
                stale[server] |= row != _NO_ENTRY
            actions, targets = {NO_ROUTE: DROP, **sends}, stale[server].nonzero()[0]
            for target, neighbour in zip(targets.tolist(), row[targets].tolist(), strict=True):
                if neighbour == _NO_ENTRY:
                    del flows[self.blocks[target]]
                else:
                    flows[self.blocks[target]] = actions[neighbour]
        self._entries, self._sends = entries, hops.sends

    def _pin(self, tables: list[Flows], paths: list[Route], hops: Hops) -> None:
        source, target = paths[0][0], paths[0][-1]
        pair = self._tag.origin.equal(self._prefixes.addresses[source]), self._exact[target]

        def at(stop: Stop) -> Match:
            return match(
                Table.UNICAST, self._prefixes.above, self._tag.lane.equal(stop.lane), *pair
            )

        visits: Counter[int] = Counter()
        if len(paths) > 1:
            fork = match(Table.FROM_HOST, 2, self._exact[target])
            tables[source][fork] = Spread(len(paths), self._tag.lane), Goto(Table.UNICAST)
        for path in paths:
            stops = lanes_of(path[:-1], visits, self._tag)
            for stop, onward in pairwise([*stops, Stop(target, stops[-1].lane)]):
                tables[stop.server][at(stop)] = send(stop, onward, self._tag, hops)
