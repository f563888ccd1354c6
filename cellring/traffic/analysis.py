"""Loss, duplicates, reordering and outages, from a stream's sequence numbers alone."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellring.traffic.background import background_runs, last_run_stands_out
from cellring.traffic.percentiles import Percentiles, percentiles
from cellring.traffic.runs import Flags, Numbers, Runs, Times
from cellring.traffic.streams import Recording

IN_FLIGHT = 0.02
"""Seconds, beyond its usual delay, by which a packet may precede the event that loses it."""
LINK_COMES_UP = 1.0
"""Seconds after a server is restored for which its host may still refuse to send."""
MIN_RATE_KEPT = 0.95
MAX_SENDER_STALL = 1.0  # seconds


@dataclass(frozen=True)
class Period:
    """From `start` until the next period, servers could reach only those in their own part."""

    start: float
    parts: Sequence[Collection[int]]
    failed: Collection[int] = ()
    """The servers that had themselves been failed. One that has only lost its cables is alive."""


@dataclass(frozen=True)
class Tally:
    """A stream's figures. They are defined with the result, in `cellring.reports.result`."""

    sent: int
    lost: int
    background: int
    partitioned: int
    excused: int
    unreachable: int
    duplicates: int
    reordered: int
    outage_ms: float
    avoidable_outage_ms: float
    latency_ms: Percentiles | None


class _Misses(NamedTuple):
    """The packets that one living receiver missed."""

    server: int
    avoidable: Runs
    """Those for which there was a path."""
    whatever_the_cause: Runs


class Analysis:
    """One stream's recording, set against what the network could have delivered.

    Args:
        periods: in order. The first is the time before any event, and each event opens another.

    Attributes:
        sent_at, received, lost, partitioned: arrays by sequence number.
        ended_in_outage: whether a receiver that had a path was still getting nothing at the end.
    """

    def __init__(self, recording: Recording, periods: Sequence[Period]) -> None:
        self._recording, self._periods = recording, periods
        self._interval = 1 / recording.stream.rate
        self.sent_at: Times = np.array(recording.sent_at)
        usual_delay = float(np.median(recording.delays)) if recording.delays else 0.0
        self._flight = IN_FLIGHT + 2 * usual_delay
        self._starts: Times = np.array([period.start for period in periods])
        self._period_at_sending = self._periods_at(self.sent_at)
        self._period_at_arrival = self._periods_at(self.sent_at + self._flight)

        in_sequence = np.argsort(recording.sequences)
        self._arrived = np.array(recording.sequences)[in_sequence]
        self._delays = np.array(recording.delays)[in_sequence]

        self.received = self._no_packets()
        self.lost = self._no_packets()
        self.partitioned = self._no_packets()
        self._had_path = self._no_packets()
        self._had_living_ends = self._no_packets()
        self._reordered = self._no_packets()
        self._duplicates = np.zeros(len(self.sent_at), dtype=int)
        self._unsent = self._no_packets()
        self._unsent[np.array(recording.unsent, dtype=int)] = True
        self._unsent_while_failed = self._unsent & self._source_had_just_failed()
        source = recording.stream.source
        self._reach = [next(part for part in each.parts if source in part) for each in periods]
        misses = [self._count(server, arrived) for server, arrived in self._arrivals()]
        self.partitioned &= ~self.lost  # so that the two add up, even for a broadcast

        self._firsts = self._first_packet_of_each_period()
        self._lost_in_outage = self._no_packets()
        self._longest_outage = self._longest_avoidable = 0.0
        self._outage_by_period = np.zeros(len(periods))
        self._avoidable_by_period = np.zeros(len(periods))
        self.ended_in_outage = False
        for each in misses:
            if len(each.whatever_the_cause):
                self._time_outages(each)

    def tally(self, period: int | None = None) -> Tally:
        """For the whole stream, or for one period, which is not charged with background loss."""
        if period is None:
            within = slice(None)
            lost, outage, avoidable = self.lost, self._longest_outage, self._longest_avoidable
        else:
            within = slice(self._firsts[period], self._firsts[period + 1])
            lost = self._lost_in_outage
            outage, avoidable = self._outage_by_period[period], self._avoidable_by_period[period]
        not_received = ~self.received[within]
        return Tally(
            sent=len(self.sent_at[within]),
            lost=int(lost[within].sum()),
            background=int((self.lost[within] & ~self._lost_in_outage[within]).sum()),
            partitioned=int(self.partitioned[within].sum()),
            excused=int((not_received & ~self._had_living_ends[within]).sum()),
            unreachable=int((not_received & ~self._had_path[within]).sum()),
            duplicates=int(self._duplicates[within].sum()),
            reordered=int(self._reordered[within].sum()),
            outage_ms=round(1000 * float(outage), 1),
            avoidable_outage_ms=round(1000 * float(avoidable), 1),
            latency_ms=self._latency_ms(within),
        )

    @property
    def dropped_locally(self) -> int:
        """The packets that our own sockets dropped, at either end."""
        return self._refused() + sum(self._recording.overflows.values())

    def doubts(self) -> list[str]:
        """Why these figures cannot be taken as a measurement of the network."""
        recording, doubts = self._recording, []
        if recording.error:
            doubts.append(f"lost its sender and receiver, which ended with {recording.error}")
        if not self.received.any():
            doubts.append("never flowed: not one packet arrived")
        if refused := self._refused():
            doubts.append(f"had {refused:,} packets refused by the host that was to send them")
        if overflows := sum(recording.overflows.values()):
            doubt = f"overflowed a receive buffer by {overflows:,}, so its loss is not known"
            if recording.buffers_were_capped:
                doubt += ": run as root, or raise the sysctl net.core.rmem_max to 4194304"
            doubts.append(doubt)
        if shortfall := self._rate_shortfall():
            doubts.append(f"could not keep its rate: {shortfall}")
        return doubts

    # What became of each packet

    def _latency_ms(self, packets: slice) -> Percentiles | None:
        """One way, over every copy of those packets that arrived."""
        first, end = np.searchsorted(self._arrived, packets.indices(len(self.sent_at))[:2])
        return percentiles(1000 * self._delays[first:end], digits=3)

    def _no_packets(self) -> Flags:
        return np.zeros(len(self.sent_at), dtype=bool)

    def _periods_at(self, times: Times) -> Numbers:
        return np.maximum(np.searchsorted(self._starts, times, side="right") - 1, 0)

    def _throughout(self, holds: Sequence[bool], since: Numbers) -> Flags:
        """For each packet, whether something held in every period from `since` to its arrival."""
        lapses_before = np.concatenate([[0], np.cumsum(np.logical_not(holds))])
        return np.asarray(lapses_before[self._period_at_arrival + 1] == lapses_before[since])

    def _source_had_just_failed(self) -> Flags:
        alive = [self._recording.stream.source not in each.failed for each in self._periods]
        return ~self._throughout(alive, self._periods_at(self.sent_at - LINK_COMES_UP))

    def _arrivals(self) -> Iterator[tuple[int, NDArray[np.int32]]]:
        """Each receiver, with the sequence numbers that it got in the order that it got them."""
        recording = self._recording
        order = np.argsort(recording.receivers, kind="stable")
        receivers = np.array(recording.receivers)[order]
        sequences = np.array(recording.sequences)[order]
        if recording.stream.target is None:
            servers = [server for part in self._periods[0].parts for server in part]
        else:
            servers = [recording.stream.target]
        for server in servers:
            first, end = np.searchsorted(receivers, [server, server + 1])
            yield server, sequences[first:end]

    def _count(self, server: int, arrived: NDArray[np.int32]) -> _Misses:
        source = self._recording.stream.source
        copies = np.bincount(arrived, minlength=len(self.sent_at))
        if server == source:  # a broadcast should not come back at all
            self._duplicates += copies
            none = Runs.of(self._no_packets())
            return _Misses(server, none, none)
        self._duplicates += np.maximum(copies - 1, 0)
        self._reordered[arrived[arrived < np.maximum.accumulate(arrived)]] = True
        self.received |= copies > 0

        alive = [source not in each.failed and server not in each.failed for each in self._periods]
        connected = [server in part for part in self._reach]
        ends_alive = self._throughout(alive, self._period_at_sending) & ~self._unsent_while_failed
        had_path = self._throughout(connected, self._period_at_sending) & ends_alive
        self._had_living_ends |= ends_alive
        self._had_path |= had_path

        missed = (copies == 0) & ends_alive & ~self._unsent
        if server in self._recording.overflows:
            missed &= ~had_path  # which of the others the network lost cannot be told
        self.lost |= missed & had_path
        self.partitioned |= missed & ~had_path
        return _Misses(server, Runs.of(missed & had_path), Runs.of(missed))

    # Outages

    def _first_packet_of_each_period(self) -> Numbers:
        """With one more entry, for the end of the last period.

        An event takes the packets that were in flight when it happened, unless the stream was
        being lost already.
        """
        events = self._starts[1:]
        in_flight = np.searchsorted(self.sent_at, events - self._flight)
        sent_after = np.searchsorted(self.sent_at, events)
        missed = self.lost | self.partitioned | ~self.received
        follows_a_miss = np.append(False, missed)
        firsts = np.where(follows_a_miss[in_flight], sent_after, in_flight)
        return np.maximum.accumulate(np.concatenate([[0], firsts, [len(self.sent_at)]]))

    def _period_of(self, runs: Runs) -> Numbers:
        return np.searchsorted(self._firsts, runs.first, side="right") - 1

    def _seconds(self, runs: Runs) -> Times:
        return runs.seconds(self.sent_at, self._interval)

    def _time_outages(self, misses: _Misses) -> None:
        count, runs = len(self.sent_at), misses.avoidable
        seconds, period = self._seconds(runs), self._period_of(runs)
        latest_event = self._starts[self._period_at_arrival[runs.end - 1]]
        since_event = self.sent_at[runs.first] - latest_event
        background = runs.where(background_runs(runs, seconds, period, since_event)).flags(count)
        avoidable = runs.flags(count) & ~background
        self._lost_in_outage |= avoidable

        longest = self._seconds(misses.whatever_the_cause).max()
        self._longest_outage = max(self._longest_outage, longest)
        self._longest_avoidable = max(self._longest_avoidable, seconds.max(initial=0))
        self._charge(self._avoidable_by_period, avoidable)
        self._charge(self._outage_by_period, misses.whatever_the_cause.flags(count) & ~background)

        if len(runs) and runs.end[-1] == count:
            path_works = misses.server in self._recording.reached_afterwards
            if not path_works or last_run_stands_out(runs, seconds, period):
                self.ended_in_outage = True

    def _charge(self, longest_by_period: Times, missed: Flags) -> None:
        """Give each period the part of every outage that falls within it."""
        pieces = Runs.of(missed).split_at(self._firsts)
        np.maximum.at(longest_by_period, self._period_of(pieces), self._seconds(pieces))

    # Faults of the measurement

    def _refused(self) -> int:
        return int((self._unsent & ~self._unsent_while_failed).sum())

    def _rate_shortfall(self) -> str | None:
        sent, rate = len(self.sent_at), self._recording.stream.rate
        if not sent:
            return None
        stopped_at = self._recording.stopped_at or self.sent_at[-1]
        stall = np.diff(self.sent_at, append=stopped_at).max() - self._interval
        if stall > MAX_SENDER_STALL:
            return f"its sender stalled for {stall:.1f} s"
        span = self.sent_at[-1] - self.sent_at[0]
        if span * rate * MIN_RATE_KEPT > sent:
            return f"it sent {sent / span:,.0f} a second of {rate:,g}"
        return None
