"""Steady streams of numbered packets, and a record of which arrived where."""

import heapq
import threading
import time
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from cellring.traffic.endpoints import Endpoints, Hosts

COLLECT_EVERY = 0.01  # seconds; the kernel timestamps arrivals, so there is no need to hurry
STRAGGLERS = 0.1  # seconds with nothing arriving before a stopped stream counts as drained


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
    overflows: dict[int, int] = field(default_factory=dict)
    """For each receiver, the packets of any stream that its buffer had no room for."""


class Streams:
    """Runs the streams for the length of a `with` block."""

    def __init__(self, lab: Hosts, streams: Sequence[Stream]) -> None:
        self.recordings = [Recording(stream) for stream in streams]
        everyone = range(lab.fabric.servers)
        self._receivers = [everyone if s.target is None else [s.target] for s in streams]
        receivers = (server for servers in self._receivers for server in servers)
        self._endpoints = Endpoints(lab, (stream.source for stream in streams), receivers)
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=job) for job in (self._send, self._collect)]

    def __enter__(self) -> "Streams":
        self.started_at = time.monotonic()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        with self._endpoints:
            slowest = max((max(each.delays, default=0.0) for each in self.recordings), default=0.0)
            deadline = time.monotonic() + 10 * (STRAGGLERS + slowest)  # a storm never drains
            while self._take_arrivals(STRAGGLERS + slowest) and time.monotonic() < deadline:
                pass
            overflows = self._endpoints.overflows()
        for recording, receivers in zip(self.recordings, self._receivers, strict=True):
            recording.overflows = {
                server: overflows[server] for server in receivers if overflows[server]
            }

    def _send(self) -> None:
        # Streams start spread over their interval, so that many do not all send at once.
        due = sorted(
            (self.started_at + number / len(self.recordings) / each.stream.rate, number)
            for number, each in enumerate(self.recordings)
        )
        while due and not self._stopping.wait(max(0.0, due[0][0] - time.monotonic())):
            at, number = due[0]
            recording = self.recordings[number]
            stream, sequence = recording.stream, len(recording.sent_at)
            recording.sent_at.append(now := time.monotonic())
            self._endpoints.send(stream.source, stream.target, number, sequence, stream.size)
            # After a stall, catch up a little but never in a burst that queues would drop.
            heapq.heapreplace(due, (max(at, now - 0.02) + 1 / stream.rate, number))

    def _collect(self) -> None:
        while not self._stopping.wait(COLLECT_EVERY):
            self._take_arrivals(0)

    def _take_arrivals(self, timeout: float) -> bool:
        arrival = None
        for arrival in self._endpoints.receive(timeout):
            if arrival.stream < len(self.recordings):
                recording = self.recordings[arrival.stream]
                recording.receivers.append(arrival.server)
                recording.sequences.append(arrival.sequence)
                recording.delays.append(arrival.delay)
        return arrival is not None
