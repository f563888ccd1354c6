"""Yes-or-no checks by real packets: every pair is connected, and a broadcast arrives once."""

import random
import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from cellring.topologies import Fabric
from cellring.traffic.endpoints import MAX_SIZE, Endpoints, Hosts

Pair = tuple[int, int]

EXAMPLES = 10  # failed pairs to name
WINDOW = 48  # probes in flight: a bridge port's socket holds about 90 full-size frames
SILENCE = 2.0  # seconds with nothing arriving, after which the probes in flight are lost


@dataclass(frozen=True)
class Delivery:
    """The (sender, receiver) pairs that were tried, and those that went wrong."""

    tried: int
    missing: list[Pair]
    repeated: list[Pair]
    slowest: float = 0.0
    """The longest delay, in seconds."""

    @property
    def ok(self) -> bool:
        return not self.missing and not self.repeated

    def described(self, name: str, fabric: Fabric) -> dict[str, Any]:
        good = self.tried - len({*self.missing, *self.repeated})
        return {
            "name": name,
            "ok": self.ok,
            "summary": f"{max(good, 0):,} of {self.tried:,} arrived exactly once",
            "missing": [fabric.names(pair) for pair in self.missing[:EXAMPLES]],
            "repeated": [fabric.names(pair) for pair in self.repeated[:EXAMPLES]],
        }


def check_delivery(
    lab: Hosts, parts: Sequence[Collection[int]], most_pairs: int | None = None
) -> dict[str, Delivery]:
    """The pairs within each part of the network, and a broadcast in each."""
    origins = [max(part) for part in parts if len(part) > 1]
    return {
        "pairs": check_pairs(lab, pairs_within(parts, most_pairs)),
        "broadcast": check_broadcasts(lab, origins, parts),
    }


def pairs_within(parts: Iterable[Collection[int]], at_most: int | None = None) -> list[Pair]:
    """Ordered pairs within each part; a seeded sample with an even load if there are too many."""
    ordered = [sorted(part) for part in parts]
    longest = max(map(len, ordered))
    shifts = random.Random(0).sample(range(1, longest), longest - 1)
    pairs = (
        (server, part[(at + shift) % len(part)])
        for shift in shifts
        for part in ordered
        if shift < len(part)
        for at, server in enumerate(part)
    )
    return list(islice(pairs, at_most))


def check_pairs(lab: Hosts, pairs: list[Pair], size: int = MAX_SIZE) -> Delivery:
    """Send one packet for each pair."""
    copies = [0] * len(pairs)
    slowest, window, sent = 0.0, WINDOW, 0
    in_flight: set[int] = set()
    with Endpoints(lab, (a for a, _ in pairs), (b for _, b in pairs)) as endpoints:
        while sent < len(pairs) or in_flight:
            while sent < len(pairs) and len(in_flight) < window:
                endpoints.send(*pairs[sent], 0, sent, size)
                in_flight.add(sent)
                sent += 1
            arrivals = list(endpoints.receive(SILENCE))
            if not arrivals:
                in_flight.clear()
                window *= 2  # so that a network that delivers little is not waited on for ever
            for arrival in arrivals:
                if arrival.sequence < sent:
                    copies[arrival.sequence] += 1
                    in_flight.discard(arrival.sequence)
                    slowest = max(slowest, arrival.delay)
    missing = [pair for pair, count in zip(pairs, copies, strict=True) if count == 0]
    repeated = [pair for pair, count in zip(pairs, copies, strict=True) if count > 1]
    return Delivery(len(pairs), missing, repeated, slowest)


def check_broadcasts(
    lab: Hosts, origins: Collection[int], parts: Iterable[Collection[int]], size: int = MAX_SIZE
) -> Delivery:
    """Broadcast from each origin. The rest of its part must get one copy, and no one else any.

    A second round follows the first, so that late duplicates are waited for without a sleep.
    """
    part_of = {server: part for part in parts for server in part}
    wanted = {(a, b) for a in origins for b in part_of[a] if a != b}
    copies: list[Counter[Pair]] = [Counter(), Counter()]
    slowest = 0.0
    with Endpoints(lab, origins, range(lab.fabric.servers)) as endpoints:
        for sequence, seen in enumerate(copies):
            remaining = iter(origins)
            while batch := list(islice(remaining, WINDOW // 4)):
                awaited = {(a, b) for a in batch for b in part_of[a] if a != b}
                for origin in batch:
                    endpoints.send(origin, None, origin, sequence, size)
                deadline = time.monotonic() + SILENCE
                while awaited and (left := deadline - time.monotonic()) > 0:
                    for arrival in endpoints.receive(left):
                        pair = arrival.stream, arrival.server
                        copies[arrival.sequence % 2][pair] += 1
                        slowest = max(slowest, arrival.delay)
                        if pair in awaited and seen[pair]:
                            awaited.remove(pair)
                            deadline = time.monotonic() + SILENCE
    missing = {pair for seen in copies for pair in wanted - seen.keys()}
    repeated = {pair for seen in copies for pair, n in seen.items() if n > (pair in wanted)}
    return Delivery(len(wanted), sorted(missing), sorted(repeated), slowest)
