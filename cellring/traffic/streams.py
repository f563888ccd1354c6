"""Steady streams of numbered packets, and a record of which arrived where."""

import bisect
import heapq
import threading
import time
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from cellring.traffic.arp_refresh import ArpRefresh
from cellring.traffic.endpoints import Endpoints, probe_label
from cellring.traffic.hosts import Hosts

COLLECT_EVERY = 0.01  # seconds; the kernel timestamps arrivals, so there is no need to hurry
COLLECT_AFTER = 32  # packets sent; a stock kernel's receive buffer holds about 180
CATCH_UP = 0.02  # seconds of packets that may go in a burst after a hold-up
STRAGGLERS = 0.1  # seconds with nothing arriving before stopped streams count as drained
RETRY_WAIT, RETRIES, RETRIES_AT_ONCE = 0.2, 3, 16

# Probes that are no part of any stream carry one of these in place of a stream's number.
_RETRY, _MARKER = 0xCE11_0001, 0xCE11_0002


@dataclass(frozen=True)
class Stream:
    source: int
    target: int | None
    """None for a broadcast."""
    rate: float
    """Packets a second."""
    size: int = 64


@dataclass
class Recording:
    """One stream's packets. The three arrays of arrivals run in step, in order at each receiver."""

    stream: Stream
    sent_at: "array[float]" = field(default_factory=lambda: array("d"))
    """By sequence number, on the monotonic clock."""
    receivers: "array[int]" = field(default_factory=lambda: array("i"))
    sequences: "array[int]" = field(default_factory=lambda: array("i"))
    delays: "array[float]" = field(default_factory=lambda: array("f"))
    unsent: "array[int]" = field(default_factory=lambda: array("i"))
    """The sequence numbers that the sending host refused."""
    overflows: dict[int, int] = field(default_factory=dict)
    """For each receiver, the packets of any stream that its buffer had no room for."""
    buffers_were_capped: bool = False
    reached_afterwards: set[int] = field(default_factory=set)
    """The receivers that missed the last packet, but got another once the network was idle."""
    stopped_at: float | None = None
    error: str | None = None
    """What ended the sending and receiving before they were told to stop."""


class Streams:
    """Runs the streams for the length of a `with` block, or from `start` to `stop_sending`.

    One thread both sends and receives. When it is held up nothing is sent either, so a receive
    buffer has to hold little more than what was already on its way.
    """

    def __init__(self, lab: Hosts, streams: Sequence[Stream], with_arp: bool = False) -> None:
        """`with_arp` has each sender ask for its receiver's address now and then."""
        self._with_arp = with_arp
        self.recordings = [Recording(stream) for stream in streams]
        self._everyone = range(lab.fabric.servers)
        senders = {stream.source for stream in streams}
        receivers = {server for stream in streams for server in self._receivers_of(stream)}
        self._endpoints = Endpoints(lab, senders, receivers)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._marker_number = 0

    def __enter__(self) -> "Streams":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop_sending()
            self.drain()
        finally:
            self.close()

    def start(self) -> None:
        self.started_at = time.monotonic()
        self._thread.start()

    def stop_sending(self) -> None:
        self._stopping.set()
        for recording in self.recordings:
            recording.stopped_at = time.monotonic()
        self._thread.join()

    def drain(self) -> None:
        """Wait for the packets that are still on their way."""
        silence = STRAGGLERS + self._slowest()
        deadline = time.monotonic() + 10 * silence  # a storm never drains
        while time.monotonic() < deadline:
            if not self._collect(silence):
                break
        overflows = self._endpoints.overflows()
        capped = self._endpoints.buffers_were_capped()
        for recording in self.recordings:
            recording.buffers_were_capped = capped
            for server in self._receivers_of(recording.stream):
                if overflows[server]:
                    recording.overflows[server] = overflows[server]

    def close(self) -> None:
        self._endpoints.close()

    def retry_last_packets(self, parts: Sequence[Collection[int]], transit: float) -> None:
        """After `drain`, try again to reach each connected receiver that missed a last packet.

        The network is idle by now, so this tells a broken path from a full queue. It also gives
        slow packets time to arrive: `transit` is the seconds that the cables may add.
        """
        awaited = [
            self._missed_from(len(each.sent_at) - 1, each, parts) for each in self.recordings
        ]

        def unanswered() -> list[int]:
            return [
                number
                for number, recording in enumerate(self.recordings)
                if not awaited[number] <= recording.reached_afterwards
            ]

        wait = RETRY_WAIT + self._slowest() + transit
        fruitless = 0
        while fruitless < RETRIES and (numbers := unanswered()):
            for sent, number in enumerate(numbers, 1):
                self._send(self.recordings[number].stream, _RETRY, number)
                if sent % RETRIES_AT_ONCE == 0:
                    time.sleep(COLLECT_EVERY)
                    self._collect(0)
            deadline = time.monotonic() + wait
            while unanswered() and time.monotonic() < deadline:
                self._collect(deadline - time.monotonic())
            if unanswered() == numbers:
                fruitless += 1

    def are_flowing(self, parts: Sequence[Collection[int]], since: float) -> bool:
        """Whether every receiver with a path has had a packet that was sent after that moment."""
        for recording in self.recordings:
            first = bisect.bisect_left(recording.sent_at, since)
            if self._missed_from(first, recording, parts):
                return False
        return True

    def new_marker(self) -> bytes:
        """The bytes that the next markers will carry, and that no earlier one did."""
        self._marker_number += 1
        return probe_label(_MARKER, self._marker_number)

    def send_marker(self, number: int) -> None:
        """Send an uncounted packet with the same headers as that stream's."""
        self._send(self.recordings[number].stream, _MARKER, self._marker_number)

    def _receivers_of(self, stream: Stream) -> Sequence[int]:
        return self._everyone if stream.target is None else [stream.target]

    def _slowest(self) -> float:
        return max((max(each.delays, default=0.0) for each in self.recordings), default=0.0)

    def _missed_from(
        self, first: int, recording: Recording, parts: Sequence[Collection[int]]
    ) -> set[int]:
        """The receivers with a path that have had no packet numbered `first` or later."""
        stream = recording.stream
        connected = next(part for part in parts if stream.source in part)
        missed = set(self._receivers_of(stream)).intersection(connected) - {stream.source}
        for arrival in reversed(range(len(recording.delays))):  # the last array to be added to
            if not missed:
                break
            if recording.sequences[arrival] >= first:
                missed.discard(recording.receivers[arrival])
        return missed

    def _run(self) -> None:
        try:
            self._send_and_collect()
        except Exception as error:  # a thread has no caller to raise it to
            for recording in self.recordings:
                recording.error = f"{type(error).__name__}: {error}"

    def _send_and_collect(self) -> None:
        # Streams start spread over their interval, so that many do not all send at once.
        due = sorted(
            (self.started_at + number / len(self.recordings) / each.stream.rate, number)
            for number, each in enumerate(self.recordings)
        )
        collect_at, sent_since = self.started_at + COLLECT_EVERY, 0
        arp = ArpRefresh(self._endpoints, self.started_at)
        while due and not self._stopping.is_set():
            now = time.monotonic()
            send_at, number = due[0]
            if now >= collect_at or sent_since >= COLLECT_AFTER:
                self._collect(0)
                collect_at, sent_since = time.monotonic() + COLLECT_EVERY, 0
            elif now < send_at:
                self._stopping.wait(min(send_at, collect_at) - now)
            else:
                recording = self.recordings[number]
                sequence = len(recording.sent_at)
                source, target = recording.stream.source, recording.stream.target
                if self._with_arp and target is not None:
                    arp.ask_if_due(number, source, target, sequence - len(recording.delays), now)
                recording.sent_at.append(now)
                if not self._send(recording.stream, number, sequence):
                    recording.unsent.append(sequence)
                sent_since += 1
                next_at = max(send_at, now - CATCH_UP) + 1 / recording.stream.rate
                heapq.heapreplace(due, (next_at, number))

    def _send(self, stream: Stream, number: int, sequence: int) -> bool:
        return self._endpoints.send(stream.source, stream.target, number, sequence, stream.size)

    def _collect(self, timeout: float) -> bool:
        """Record what has arrived, and say whether anything had."""
        count, anything = len(self.recordings), False
        for arrival in self._endpoints.receive(timeout):
            anything = True
            if arrival.stream == _RETRY and arrival.sequence < count:
                self.recordings[arrival.sequence].reached_afterwards.add(arrival.server)
            elif arrival.stream < count:
                recording = self.recordings[arrival.stream]
                if arrival.sequence < len(recording.sent_at):
                    recording.receivers.append(arrival.server)
                    recording.sequences.append(arrival.sequence)
                    recording.delays.append(arrival.delay)
        return anything
