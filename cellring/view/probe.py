"""A thin stream of real packets between two servers, whose loss is counted as it runs."""

import re
import threading
import time
from typing import TypedDict

from cellring.lab.api import Lab
from cellring.traffic.arp_refresh import ArpRefresh
from cellring.traffic.endpoints import Endpoints
from cellring.traffic.timing import CableTiming
from cellring.traffic.warm_up import warm_up

RATE = 100  # packets a second
SIZE = 100  # bytes
LONGEST_RUN = 3_600  # seconds, in case a page is left open
PATIENCE = 0.3  # seconds, after which a packet counts as lost until it arrives
WARM_UP = 3.0  # seconds for a user's controller to learn where the two hosts are
HISTORY = 60  # seconds

_STREAM = 0xCE11_0010  # in place of a stream's number
_LOST, _ARRIVED = 0, 1


class ProbeFigures(TypedDict):
    rate: int
    sent: int
    lost: int
    longest_outage_ms: int
    """The most packets lost in a row, as time."""
    history: list[int]
    """The packets lost in each of the latest seconds, oldest first."""
    delay_ms: float | None
    """Of the latest packet to arrive. None if none has for a second."""
    is_running: bool


class Probe:
    """It runs on a thread of its own from `start` until `stop`."""

    def __init__(self, lab: Lab, source: int, target: int) -> None:
        if lab.options.has_other_controller:
            warm_up(lab, [{source, target}], [(source, target)], WARM_UP)
        self.ends = source, target
        self._patience = PATIENCE + CableTiming.of(lab).congested_transit
        self._endpoints = Endpoints(lab, [source], [target])
        self._fates = bytearray()
        self._arrivals = 0
        self._delay: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def figures(self) -> ProbeFigures:
        """Packets that may still be on their way are left out."""
        sent = bytes(self._fates)
        last_arrived = sent.rfind(_ARRIVED)
        fates = sent[: max(last_arrived + 1, len(sent) - round(self._patience * RATE))]
        longest = max(map(len, re.findall(b"\0+", fates)), default=0)
        seconds = range(0, len(fates), RATE)[-HISTORY:]
        delay = self._delay if _ARRIVED in fates[-RATE:] else None
        return ProbeFigures(
            rate=RATE,
            sent=len(fates),
            lost=fates.count(_LOST),
            longest_outage_ms=1000 * longest // RATE,
            history=[fates.count(_LOST, first, first + RATE) for first in seconds],
            delay_ms=None if delay is None else round(1000 * delay, 2),
            is_running=self._thread.is_alive(),
        )

    def _run(self) -> None:
        with self._endpoints as endpoints:
            due = time.monotonic()
            arp = ArpRefresh(endpoints, due)
            for sequence in range(LONGEST_RUN * RATE):
                if self._stopping.is_set():
                    return
                arp.ask_if_due(_STREAM, *self.ends, sequence - self._arrivals, due)
                self._fates.append(_LOST)
                endpoints.send(*self.ends, _STREAM, sequence, SIZE)
                due = max(due + 1 / RATE, time.monotonic())  # no burst after a stall
                self._receive_until(due)

    def _receive_until(self, deadline: float) -> None:
        while True:
            for arrival in self._endpoints.receive(deadline - time.monotonic()):
                if arrival.stream == _STREAM and arrival.sequence < len(self._fates):
                    self._fates[arrival.sequence] = _ARRIVED
                    self._arrivals += 1
                    self._delay = arrival.delay
            if time.monotonic() >= deadline:
                return
