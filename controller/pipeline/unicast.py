"""The UNICAST table: deliver a frame, or choose its next hop, mostly by destination prefix."""

from collections import Counter
from itertools import pairwise

from controller.next_hops import NO_ROUTE
from controller.pipeline.hops import Hops
from controller.pipeline.lanes import Stop, lanes_of, send
from controller.pipeline.layout import DESTINATION, Table, Tag, match
from controller.pipeline.prefixes import Prefixes
from controller.router import Routes
from controller.routing import Path
from controller.rules import DROP, Flows, Goto, Match, Spread, Term
from topologies.fabric import MAC_BASE


class UnicastCompiler:
    def __init__(self, prefixes: Prefixes, tag: Tag) -> None:
        self._prefixes, self._tag = prefixes, tag
        self._deliver = tag.deliver
        self.blocks = prefixes.matches(Table.UNICAST, DESTINATION, MAC_BASE)
        self._exact: list[Term] = [
            DESTINATION.equal(MAC_BASE | each) for each in prefixes.addresses
        ]
        self._own = [match(Table.UNICAST, prefixes.above + 1, term) for term in self._exact]

    def compile(self, routes: Routes, hops: Hops) -> list[Flows]:
        tables = []
        for server, row in enumerate(self._prefixes.entries(routes.next_hops)):
            actions = {NO_ROUTE: DROP, **hops.sends[server]}
            flows = {self.blocks[target]: actions[neighbour] for target, neighbour in row}
            flows[self._own[server]] = self._deliver
            tables.append(flows)
        for paths in routes.pinned.values():
            self._pin(tables, paths, hops)
        return tables

    def _pin(self, tables: list[Flows], paths: list[Path], hops: Hops) -> None:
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
            stops = lanes_of(path[:-1], visits)
            for stop, onward in pairwise([*stops, Stop(target, stops[-1].lane)]):
                tables[stop.server][at(stop)] = send(stop, onward, self._tag, hops)
