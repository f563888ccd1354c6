"""Yes-or-no checks by real packets: every pair is connected, and a broadcast arrives once."""

import random
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypedDict

from cellring.topologies import Fabric
from cellring.traffic.endpoints import MAX_SIZE, Endpoints
from cellring.traffic.hosts import RunningLab
from cellring.traffic.pairs import Pair, Parts
from cellring.traffic.timing import CableTiming

Loads = Mapping[str, tuple[int, int]]

EXAMPLES = 10  # failed pairs to name
WINDOW = 48  # probes in flight: a bridge port's socket holds about 90 full-size frames
BROADCASTS_AT_ONCE = 12
BROADCAST_ROUNDS = 2  # the second meets whatever the first left behind, such as learnt rules
SILENCE = 2.0  # seconds with nothing arriving, after which probes in flight may be lost

# Seconds for which the cables must be idle before no further copy is expected.
BRIEF_QUIET = 0.02
QUIET = 0.25
QUIET_UNDER_AN_APP = 1.0  # a copy may be waiting in the controller, on no cable
KEEPALIVE_BYTES = 70  # BFD's frames are no longer, and never stop

_UNICAST = 0xCE11_0000  # in place of a stream's number; a broadcast has its origin there


class CheckResult(TypedDict):
    name: str
    ok: bool
    summary: str
    missing: list[list[str]]
    """The first few pairs, each as the names of its sender and receiver."""
    repeated: list[list[str]]


@dataclass(frozen=True)
class Delivery:
    """The (sender, receiver) pairs that were tried, and those that went wrong."""

    tried: int
    missing: list[Pair]
    repeated: list[Pair]
    slowest: float = 0.0
    """The longest delay, in seconds."""
    dropped_locally: int = 0
    """Probes that the check's own sockets dropped, so that their fate is not known."""

    @property
    def ok(self) -> bool:
        return not (self.missing or self.repeated or self.dropped_locally)

    def described(self, name: str, fabric: Fabric) -> CheckResult:
        good = max(self.tried - len({*self.missing, *self.repeated}), 0)
        summary = f"{good:,} of {self.tried:,} arrived exactly once"
        if self.dropped_locally:
            summary += f"; the hosts' own sockets dropped {self.dropped_locally:,}"
        return {
            "name": name,
            "ok": self.ok,
            "summary": summary,
            "missing": [fabric.names(pair) for pair in self.missing[:EXAMPLES]],
            "repeated": [fabric.names(pair) for pair in self.repeated[:EXAMPLES]],
        }


def check_delivery(
    lab: RunningLab, parts: Sequence[Collection[int]], most_pairs: int | None = None
) -> dict[str, Delivery]:
    """Check the pairs within each part of the network, and a broadcast in each.

    Args:
        parts: the sets of servers that should be able to reach each other.
        most_pairs: beyond this many pairs, a seeded sample is taken.

    Returns:
        The deliveries called `pairs` and `broadcast`.
    """
    origins = [max(part) for part in parts if len(part) > 1]
    everyone = range(lab.fabric.servers)
    with Endpoints(lab, everyone, everyone) as endpoints:
        check = _Check(lab, endpoints, MAX_SIZE)
        check.send_pairs(pairs_within(parts, most_pairs))
        check.send_broadcasts(origins, parts)
        check.await_late_copies(QUIET_UNDER_AN_APP if lab.options.has_other_controller else QUIET)
        deliveries = {"pairs": check.pair_delivery(), "broadcast": check.broadcast_delivery()}
    lab.forget_cached_flows()
    return deliveries


def check_pairs(lab: RunningLab, pairs: list[Pair], size: int = MAX_SIZE) -> Delivery:
    """Send one packet for each pair."""
    senders, receivers = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    with Endpoints(lab, senders, receivers) as endpoints:
        check = _Check(lab, endpoints, size)
        check.send_pairs(pairs)
        check.await_late_copies(BRIEF_QUIET)
        return check.pair_delivery()


def check_broadcasts(
    lab: RunningLab, origins: Collection[int], parts: Parts, size: int = MAX_SIZE
) -> Delivery:
    """Broadcast twice from each origin. The rest of its part must get each once, others never."""
    with Endpoints(lab, origins, range(lab.fabric.servers)) as endpoints:
        check = _Check(lab, endpoints, size)
        check.send_broadcasts(origins, parts)
        check.await_late_copies(BRIEF_QUIET)
        return check.broadcast_delivery()


def pairs_within(parts: Parts, at_most: int | None = None) -> list[Pair]:
    """Ordered pairs within each part; a seeded sample with an even load if there are too many."""
    ordered = [sorted(part) for part in parts]
    longest = max(map(len, ordered))
    shifts = random.Random(0).sample(range(1, longest), longest - 1)
    pairs = (
        (server, part[(place + shift) % len(part)])
        for shift in shifts
        for part in ordered
        if shift < len(part)
        for place, server in enumerate(part)
    )
    return list(islice(pairs, at_most))


class _Check:
    """Sends probes no faster than the queues can take them, and counts every copy."""

    def __init__(self, lab: RunningLab, endpoints: Endpoints, size: int) -> None:
        self._lab, self._endpoints, self._size = lab, endpoints, size
        self._timing = CableTiming.of(lab)
        self._slowest = 0.0
        self._unsent = 0
        self._pairs: list[Pair] = []
        self._pair_copies: list[int] = []
        self._pairs_in_flight: set[int] = set()
        self._listeners: set[Pair] = set()
        self._broadcast_copies: list[Counter[Pair]] = [Counter() for _ in range(BROADCAST_ROUNDS)]

    def send_pairs(self, pairs: list[Pair]) -> None:
        self._pairs, self._pair_copies = pairs, [0] * len(pairs)
        in_flight = self._pairs_in_flight
        safe_window = self._timing.bearable(WINDOW)
        window, sent = safe_window, 0
        while sent < len(pairs) or in_flight:
            while sent < len(pairs) and len(in_flight) < window:
                self._send(*pairs[sent], _UNICAST, sent)
                in_flight.add(sent)
                sent += 1
                if window > safe_window:
                    time.sleep(self._timing.frame)  # the window no longer protects the queues
            if not self._await_first_copy():
                in_flight.clear()
                window *= 2  # so that a network that delivers little is not waited on for ever

    def send_broadcasts(self, origins: Collection[int], parts: Parts) -> None:
        part_of = {server: part for part in parts for server in part}
        for sequence, copies in enumerate(self._broadcast_copies):
            remaining = iter(origins)
            while batch := list(islice(remaining, self._timing.bearable(BROADCASTS_AT_ONCE))):
                awaited = {(a, b) for a in batch for b in part_of[a] if a != b}
                self._listeners |= awaited
                for origin in batch:
                    self._send(origin, None, origin, sequence)
                while awaited and self._await_first_copy():
                    awaited = {pair for pair in awaited if not copies[pair]}

    def await_late_copies(self, quiet: float) -> None:
        """Go on counting until the cables are idle, or for as long as any copy could take."""
        deadline = time.monotonic() + SILENCE + self._timing.congested_transit
        # A busy machine can hold a frame between two cables, and the slowest probe shows how long.
        quiet = max(quiet, min(self._slowest, QUIET))
        while time.monotonic() < deadline:
            if self._cables_stay_idle(quiet):
                return

    def pair_delivery(self) -> Delivery:
        counted = list(zip(self._pairs, self._pair_copies, strict=True))
        missing = [pair for pair, copies in counted if copies == 0]
        repeated = [pair for pair, copies in counted if copies > 1]
        return self._delivery(len(self._pairs), missing, repeated)

    def broadcast_delivery(self) -> Delivery:
        missing: set[Pair] = set()
        repeated: set[Pair] = set()
        for copies in self._broadcast_copies:
            missing |= self._listeners - copies.keys()
            repeated |= copies.keys() - self._listeners
            repeated |= {pair for pair, count in copies.items() if count > 1}
        return self._delivery(len(self._listeners), sorted(missing), sorted(repeated))

    def _delivery(self, tried: int, missing: list[Pair], repeated: list[Pair]) -> Delivery:
        dropped = self._unsent + sum(self._endpoints.overflows().values())
        return Delivery(tried, missing, repeated, self._slowest, dropped)

    def _send(self, source: int, target: int | None, stream: int, sequence: int) -> None:
        if not self._endpoints.send(source, target, stream, sequence, self._size):
            self._unsent += 1

    def _await_first_copy(self) -> bool:
        """Wait for a probe to arrive somewhere new. False means that those in flight are lost."""
        give_up_at = time.monotonic() + SILENCE
        while time.monotonic() < give_up_at:
            if self._collect(give_up_at - time.monotonic()):
                return True
        # Slow cables can take longer, but then their counters move.
        give_up_at += self._timing.congested_transit
        while time.monotonic() < give_up_at:
            before = self._lab.cable_load()
            if self._collect_for(QUIET + self._timing.one_cable):
                return True
            if not _carried_probes(before, self._lab.cable_load()):
                break
        return False

    def _cables_stay_idle(self, seconds: float) -> bool:
        before = self._lab.cable_load()
        self._collect_for(seconds + self._timing.one_cable)
        return not _carried_probes(before, self._lab.cable_load())

    def _collect_for(self, seconds: float) -> int:
        end, first_copies = time.monotonic() + seconds, 0
        while time.monotonic() < end:
            first_copies += self._collect(end - time.monotonic())
        return first_copies

    def _collect(self, timeout: float) -> int:
        """Count what has arrived, and return how many were the first of their kind."""
        first_copies = 0
        for arrival in self._endpoints.receive(timeout):
            if arrival.stream == _UNICAST and arrival.sequence < len(self._pairs):
                self._pair_copies[arrival.sequence] += 1
                self._pairs_in_flight.discard(arrival.sequence)
                copies = self._pair_copies[arrival.sequence]
            elif arrival.stream < self._lab.fabric.servers and arrival.sequence < BROADCAST_ROUNDS:
                counter = self._broadcast_copies[arrival.sequence]
                counter[arrival.stream, arrival.server] += 1
                copies = counter[arrival.stream, arrival.server]
            else:
                continue
            if copies == 1:
                first_copies += 1
                self._slowest = max(self._slowest, arrival.delay)
        return first_copies


def _carried_probes(before: Loads, after: Loads) -> bool:
    """Whether, between two readings of the counters, any cable carried more than keepalives."""
    for cable, (frames, size) in after.items():
        frames_before, size_before = before[cable]
        if size - size_before > KEEPALIVE_BYTES * (frames - frames_before):
            return True
    return False
