"""Loss, duplicates, reordering and outages, from a stream's sequence numbers alone."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cellring.traffic.streams import Recording

Flags = NDArray[np.bool_]

IN_FLIGHT = 0.02
"""Seconds, beyond its usual delay, by which a packet may precede the event that loses it."""
MIN_RATE_KEPT = 0.95


@dataclass(frozen=True)
class Period:
    """From `start` until the next period, servers could reach only those in their own part."""

    start: float
    parts: Sequence[Collection[int]]


@dataclass(frozen=True)
class Tally:
    sent: int
    lost: int
    """Packets that a receiver missed although some path to it was intact."""
    unreachable: int
    """Packets that had no path to any receiver, which is no fault of the forwarding."""
    duplicates: int
    reordered: int
    outage_ms: float
    """The longest time for which any one receiver missed every packet."""


class Analysis:
    def __init__(self, recording: Recording, periods: Sequence[Period]) -> None:
        self._recording = recording
        self.sent_at = np.array(recording.sent_at)
        stream, count = recording.stream, len(self.sent_at)
        receivers, sequences = np.array(recording.receivers), np.array(recording.sequences)
        self._flight = IN_FLIGHT + (float(np.median(recording.delays)) * 2 if len(sequences) else 0)
        self._starts = np.array([period.start for period in periods])
        self._period = self._periods_at(self.sent_at + self._flight)

        self.lost: Flags = np.zeros(count, dtype=bool)
        self.received: Flags = np.zeros(count, dtype=bool)
        self._reachable: Flags = np.zeros(count, dtype=bool)
        self._duplicates = np.zeros(count, dtype=int)
        self._reordered: Flags = np.zeros(count, dtype=bool)
        self._outage = np.zeros(len(periods))
        reach = [next(p for p in period.parts if stream.source in p) for period in periods]
        everyone = {server for part in periods[0].parts for server in part}
        order = np.argsort(receivers, kind="stable")
        receivers, sequences = receivers[order], sequences[order]
        for server in everyone if stream.target is None else [stream.target]:
            first, last = np.searchsorted(receivers, [server, server + 1])
            connected = np.array([server in part and server != stream.source for part in reach])
            self._add_receiver(server, sequences[first:last], connected)

    def _add_receiver(self, server: int, arrived: NDArray[np.int32], connected: Flags) -> None:
        wanted = server != self._recording.stream.source
        copies = np.bincount(arrived, minlength=len(self.sent_at))
        # A packet was owed only if its way was open from sending to arrival.
        closed_so_far = np.concatenate([[0], np.cumsum(~connected)])
        owed = closed_so_far[self._period + 1] == closed_so_far[self._periods_at(self.sent_at)]
        missed = owed & (copies == 0)
        if server in self._recording.overflows:
            missed[:] = False  # which of these the network lost cannot be told
        self.lost |= missed
        self.received |= copies > 0
        self._reachable |= owed | (copies > 0)
        self._duplicates += np.maximum(copies - wanted, 0)
        self._reordered[arrived[arrived < np.maximum.accumulate(arrived)]] = True

        edges = np.flatnonzero(np.diff(missed, prepend=False, append=False))
        firsts, lasts = edges[::2], edges[1::2] - 1
        lengths = self.sent_at[lasts] - self.sent_at[firsts] + 1 / self._recording.stream.rate
        np.maximum.at(self._outage, self._period[firsts], lengths)

    def _periods_at(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.maximum(np.searchsorted(self._starts, times, side="right") - 1, 0)

    def tally(self, period: int | None = None) -> Tally:
        """For the whole stream, or for the packets that one period's opening event could affect."""
        within = slice(None) if period is None else self._period == period
        outage = self._outage.max() if period is None else self._outage[period]
        return Tally(
            sent=len(self.sent_at[within]),
            lost=int(self.lost[within].sum()),
            unreachable=int((~self._reachable[within]).sum()),
            duplicates=int(self._duplicates[within].sum()),
            reordered=int(self._reordered[within].sum()),
            outage_ms=round(1000 * float(outage), 1),
        )

    def doubts(self) -> list[str]:
        """Why these figures say more about the probe than about the network."""
        doubts = []
        if not self.received.any():
            doubts.append("never flowed: not one packet arrived")
        if overflows := sum(self._recording.overflows.values()):
            doubts.append(f"overflowed a receive buffer by {overflows:,}, so its loss is not known")
        sent, rate = len(self.sent_at), self._recording.stream.rate
        span = self.sent_at[-1] - self.sent_at[0] if sent else 0
        if span * rate * MIN_RATE_KEPT > sent:
            doubts.append(
                f"could not keep its rate: it sent {sent / span:,.0f} a second of {rate:,g}"
            )
        return doubts

    @property
    def ended_in_outage(self) -> bool:
        return bool(self.lost[-1:].any())
