"""Lanes tell a server which of its visits, on a route, a frame is making."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cellring.controller.pipeline.layout import Tag
from cellring.controller.pipeline.tunnels import Tunnels
from cellring.errors import InputError
from cellring.rules.values import Actions, Load


class Visit(NamedTuple):
    """One step of a route: a server, and the lane by which that step is known there."""

    server: int
    lane: int


def assign_lanes(servers: Iterable[int], lanes_used: Counter[int], tag: Tag) -> list[Visit]:
    """Give each step its server's next unused lane, counting in `lanes_used`."""
    visits, lanes = [], tag.lanes
    for server in servers:
        if lanes_used[server] == lanes:
            raise InputError(
                f"frames would reach a server in more than the {lanes} ways that the tag can "
                "tell apart: give a pair fewer routes, or use ecmp or a smaller fabric"
            )
        visits.append(Visit(server, lanes_used[server]))
        lanes_used[server] += 1
    return visits


def send(visit: Visit, onward: Visit, tag: Tag, tunnels: Tunnels) -> Actions:
    """The actions that take a frame from one visit to the next."""
    hop = tunnels.hop(visit.server, onward.server)
    if visit.lane == onward.lane:
        return hop
    return (Load(tag.lane, onward.lane), *hop)
