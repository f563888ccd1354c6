"""Has a stream's sender ask for its receiver's address again, as a real host does."""

from typing import NamedTuple

from cellring.traffic.endpoints import Endpoints

TRUSTED_FOR = 30.0  # seconds for which Linux trusts a neighbour's address
RETRY = 1.0  # seconds between its requests while the neighbour is not answering
IN_FLIGHT = 3  # packets that may be on their way without counting as lost


class _LastLook(NamedTuple):
    at: float
    missing: int
    asked_at: float


class ArpRefresh:
    def __init__(self, endpoints: Endpoints, started_at: float) -> None:
        self._endpoints = endpoints
        self._at_start = _LastLook(started_at, 0, started_at)
        self._last_look: dict[int, _LastLook] = {}

    def ask_if_due(self, stream: int, source: int, target: int, missing: int, now: float) -> None:
        """`missing` is how many of the stream's packets have not arrived so far."""
        last = self._last_look.get(stream, self._at_start)
        if now < last.at + RETRY:
            return
        asked_at = last.asked_at
        if missing > last.missing + IN_FLIGHT or now > asked_at + TRUSTED_FOR:
            self._endpoints.ask_for_address(source, target)
            asked_at = now
        self._last_look[stream] = _LastLook(now, missing, asked_at)
