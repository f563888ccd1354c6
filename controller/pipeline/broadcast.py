"""The BROADCAST table: deliver a copy, pass the frame along the ring, stop before its origin."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from controller.pipeline.hops import Hops
from controller.pipeline.layout import MULTICAST, Table, Tag, match
from controller.rules import DROP, Actions, Flows, Load, Match
from topologies import Fabric, Network, Ring

_FROM_HOST = match(Table.FROM_HOST, 1, MULTICAST.equal(1))

Rule = tuple[int, Match, Actions]
"""A flow and the server that it belongs on."""


class Stop(NamedTuple):
    """One step of a ring: a server, and the lane by which that step is known there."""

    server: int
    lane: int


class BroadcastCompiler:
    def __init__(self, fabric: Fabric, tag: Tag) -> None:
        self._fabric, self._tag = fabric, tag
        self._deliver = tag.deliver

    def compile(self, network: Network, rings: list[Ring], hops: Hops) -> list[Flows]:
        # A dead server may be alive but out of the controller's reach, and no ring would ever
        # stop its frames.
        outcasts: Flows = {
            match(Table.BROADCAST, 64, self._tag.origin.equal(self._fabric.address(server))): DROP
            for server in network.dead
            if self._fabric.is_server(server)
        }
        flows = [outcasts.copy() for _ in range(self._fabric.servers)]
        for ring in rings:
            rules = self._both_ways(ring, hops) if ring.kind == "path" else self._round(ring, hops)
            for server, where, actions in rules:
                flows[server][where] = actions
        return flows

    def _round(self, ring: Ring, hops: Hops) -> Iterator[Rule]:
        """A cycle or walk. A server sends from, and is delivered to on, its first visit only."""
        visits: Counter[int] = Counter()
        stops = []
        for server in ring.order:
            stops.append(Stop(server, visits[server]))
            visits[server] += 1
        next_receiver = stops[0].server
        for stop, onward in reversed(list(zip(stops, stops[1:] + stops[:1], strict=True))):
            send = self._send(stop, onward, hops)
            if stop.lane > 0:
                yield stop.server, self._in_lane(stop.lane), send
                continue
            came_full_circle = self._tag.origin.equal(self._fabric.address(next_receiver))
            last = match(Table.BROADCAST, 2, self._tag.lane.equal(0), came_full_circle)
            yield stop.server, _FROM_HOST, send
            yield stop.server, self._in_lane(0), send + self._deliver
            yield stop.server, last, self._deliver
            next_receiver = stop.server

    def _both_ways(self, ring: Ring, hops: Hops) -> Iterator[Rule]:
        """A path: one copy goes to each end, lane 0 along the order and lane 1 against it."""
        for at, server in enumerate(ring.order):
            start: Actions = ()
            for lane, beside in enumerate((ring.order[at + 1 : at + 2], ring.order[at - 1 : at])):
                send = hops.sends[server][beside[0]] if beside else DROP
                start += (Load(self._tag.lane, lane), *send) if beside else ()
                yield server, self._in_lane(lane), send + self._deliver
            yield server, _FROM_HOST, start

    def _send(self, stop: Stop, onward: Stop, hops: Hops) -> Actions:
        send = hops.sends[stop.server][onward.server]
        return send if stop.lane == onward.lane else (Load(self._tag.lane, onward.lane), *send)

    def _in_lane(self, lane: int) -> Match:
        return match(Table.BROADCAST, 1, self._tag.lane.equal(lane))
