"""Lanes tell a server which of its visits, on a route or ring, a frame is making."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cellring.controller.pipeline.hops import Hops
from cellring.controller.pipeline.layout import Tag
from cellring.errors import InputError
from cellring.rules.values import Actions, Load


class Stop(NamedTuple):
    """One step: a server, and the lane by which that step is known there."""

    server: int
    lane: int


def lanes_of(servers: Iterable[int], visits: Counter[int], tag: Tag) -> list[Stop]:
    """Give each step its server's next unused lane, counting in `visits`."""
    stops, lanes = [], tag.lanes
    for server in servers:
        if visits[server] == lanes:
            raise InputError(
                f"frames would reach h{server} in more than the {lanes} ways that the tag can "
                "tell apart: use --broadcast tree with shortest routing, or a smaller fabric"
            )
        stops.append(Stop(server, visits[server]))
        visits[server] += 1
    return stops


def send(stop: Stop, onward: Stop, tag: Tag, hops: Hops) -> Actions:
    hop = hops.sends[stop.server][onward.server]
    return hop if stop.lane == onward.lane else (Load(tag.lane, onward.lane), *hop)
