"""Lanes tell a server which of its visits, on a route or ring, a frame is making."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cellring.controller.pipeline.hops import Hops
from cellring.controller.pipeline.layout import Tag
from cellring.rules.values import Actions, Load


class Stop(NamedTuple):
    """One step: a server, and the lane by which that step is known there."""

    server: int
    lane: int


def lanes_of(servers: Iterable[int], visits: Counter[int]) -> list[Stop]:
    """Give each step its server's next unused lane, counting in `visits`."""
    stops = []
    for server in servers:
        stops.append(Stop(server, visits[server]))
        visits[server] += 1
    return stops


def send(stop: Stop, onward: Stop, tag: Tag, hops: Hops) -> Actions:
    hop = hops.sends[stop.server][onward.server]
    return hop if stop.lane == onward.lane else (Load(tag.lane, onward.lane), *hop)
