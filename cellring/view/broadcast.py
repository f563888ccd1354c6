"""Sends one real broadcast, and follows it by listening on every cable. It reads no rules."""

import random
import select
import socket
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from cellring.errors import LabError
from cellring.lab.api import Lab
from cellring.listing import some_of
from cellring.topologies import Cable, Network
from cellring.traffic import sockets
from cellring.traffic.checks import QUIET, QUIET_UNDER_AN_APP, SILENCE
from cellring.traffic.endpoints import MIN_SIZE, Endpoints, probe_label
from cellring.traffic.paths import HEADER_BYTES
from cellring.traffic.timing import CableTiming

MAX_CROSSINGS_PER_CABLE = 50  # on average: beyond that it is a storm, and would never end
LONGEST_WAIT = 60.0  # seconds

_STREAM = 0xCE11_0011  # in place of a stream's number
_LOOK_EVERY = 0.02  # seconds
_MOST_AT_ONCE = 1_024  # from one cable


class Broadcast(TypedDict):
    ok: bool
    summary: str
    crossings: list[list[str]]
    """Each cable that a copy crossed, as the nodes that it went from and to, earliest first."""
    reached: list[str]


class _Crossing(NamedTuple):
    at: int
    source: int
    target: int


@dataclass
class _Journey:
    crossings: list[_Crossing] = field(default_factory=list)
    copies: Counter[int] = field(default_factory=Counter)
    """By the server that received them."""
    slowest: float = 0.0
    has_ended: bool = False


def follow_broadcast(lab: Lab, origin: int) -> Broadcast:
    """Raises `LabError` if the faults leave `origin` with nobody to send to."""
    fabric = lab.fabric
    network = Network.without(fabric, lab.status(read_bridges=False)["faults"])
    expected = next(part for part in network.parts if origin in part) - {origin}
    if not expected:
        raise LabError(f"{fabric.name(origin)} is cut off from every other server: choose another")
    journey = _send_and_listen(lab, origin, expected)

    copies = journey.copies
    wrongs = {
        "it missed": sorted(expected - copies.keys()),
        "extra copies reached": sorted(at for at in copies if copies[at] > 1 or at == origin),
    }
    problems = [f"{what} {some_of(fabric.names(at))}" for what, at in wrongs.items() if at]
    if not journey.has_ended:
        problems.append("copies are still going round")
    outcome = (
        f"broadcast from {fabric.name(origin)} reached {len(expected & copies.keys()):,} of "
        f"{len(expected):,} connected servers"
    )
    if copies:
        outcome += f" in {1000 * journey.slowest:,.1f} ms"
    return Broadcast(
        ok=not problems,
        summary="; ".join([outcome, *problems]) if problems else f"{outcome}, each once",
        crossings=[fabric.names([each.source, each.target]) for each in sorted(journey.crossings)],
        reached=fabric.names(sorted(copies)),
    )


def _send_and_listen(lab: Lab, origin: int, expected: set[int]) -> _Journey:
    one_cable = CableTiming.of(lab).one_cable
    quiet = QUIET_UNDER_AN_APP if lab.options.has_other_controller else QUIET
    most_crossings = MAX_CROSSINGS_PER_CABLE * len(lab.fabric.cables)
    sequence = random.getrandbits(32)
    journey = _Journey()
    with (
        Endpoints(lab, [origin], range(lab.fabric.servers)) as endpoints,
        closing(_Taps(lab, probe_label(_STREAM, sequence))) as taps,
    ):
        endpoints.send(origin, None, _STREAM, sequence, MIN_SIZE)
        sent_at = heard_at = time.monotonic()
        while not journey.has_ended:
            looked_at = time.monotonic()
            if len(journey.crossings) > most_crossings or looked_at > sent_at + LONGEST_WAIT:
                break
            if heard := taps.crossings(_LOOK_EVERY):
                journey.crossings += heard
                heard_at = time.monotonic()
            for arrival in endpoints.receive(0):
                if (arrival.stream, arrival.sequence) == (_STREAM, sequence):
                    journey.copies[arrival.server] += 1
                    journey.slowest = max(journey.slowest, arrival.delay)
            patience = quiet if expected <= journey.copies.keys() else SILENCE
            journey.has_ended = looked_at > heard_at + patience + one_cable
    return journey


class _Taps:
    """A socket on every cable, for the frames that carry a label."""

    def __init__(self, lab: Lab, label: bytes) -> None:
        self._label = label
        self._ready = select.epoll()
        self._taps: dict[int, tuple[socket.socket, Cable]] = {}
        try:
            for cable in lab.fabric.cables:
                tap = sockets.open_tap(lab, *cable)
                self._taps[tap.fileno()] = tap, cable
                self._ready.register(tap, select.EPOLLIN)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._ready.close()
        sockets.close_all(tap for tap, _ in self._taps.values())

    def crossings(self, timeout: float) -> list[_Crossing]:
        found = []
        for descriptor, _ in self._ready.poll(timeout):
            tap, (near, far) = self._taps[descriptor]
            with suppress(OSError):  # nothing more is waiting, or the cable is down
                for _ in range(_MOST_AT_ONCE):
                    frame, ancillary, _, sender = tap.recvmsg(HEADER_BYTES, sockets.TIMESTAMP_SPACE)
                    if self._label in frame:
                        way = (near, far) if sender[2] == socket.PACKET_OUTGOING else (far, near)
                        found.append(_Crossing(sockets.timestamp_ns(ancillary), *way))
        return found
