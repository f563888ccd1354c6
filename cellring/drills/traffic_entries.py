"""From the entries under a drill file's `traffic` to streams."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, product

from cellring import units
from cellring.drills.scenario import DrillStream, stream_name
from cellring.drills.schema import TrafficEntry
from cellring.errors import InputError
from cellring.topologies import Fabric
from cellring.traffic.streams import Stream

PACKET_RATES = {
    "udp": 1_000,
    "broadcast": 50,
    "tcp": 200,
    "incast": 100,
    "permutation": 100,
    "all-to-all": 10,
}
MAX_STREAMS = 5_000
MAX_TCP_STREAMS = 64
MAX_ARRIVALS_A_SECOND = 50_000
MAX_ARRIVALS = 50_000_000  # each takes about 20 bytes to record


def streams_of(
    entry: TrafficEntry, title: str, fabric: Fabric, chance: random.Random
) -> list[DrillStream]:
    tcp = entry.kind == "tcp"
    rate: float = PACKET_RATES[entry.kind]
    megabits = None
    if entry.rate and tcp:
        megabits = units.megabits(entry.rate)
        if not megabits:
            raise InputError("a TCP rate of 0 sends nothing: leave `rate` out for no limit")
    elif entry.rate:
        rate = _packet_rate(entry.rate)

    pairs: list[tuple[int, int | None]]
    if entry.kind == "broadcast":
        pairs = [(source, None) for source in servers_named(entry.sources, fabric)]
    else:
        pairs = list(islice(pairs_of(entry, fabric, chance), MAX_STREAMS + 1))
    if not pairs:
        raise InputError("traffic must go from one server to a different one")
    kind = entry.kind if entry.kind in ("tcp", "broadcast") else "udp"
    streams = []
    for source, target in pairs:
        if entry.name and len(pairs) == 1:
            name = entry.name
        else:
            name = stream_name(fabric, entry.name or kind, source, target)
        packets = Stream(source, target, rate, entry.size)
        streams.append(DrillStream(name, packets, tcp, megabits, title))
    return streams


def require_bearable(streams: list[DrillStream], fabric: Fabric, seconds: float) -> None:
    """Refuse more traffic than one process can send and record for so long."""
    arrivals_a_second = 0.0
    for stream in streams:
        receivers = fabric.servers - 1 if stream.kind == "broadcast" else 1
        arrivals_a_second += stream.packets.rate * receivers
    limits = {
        "streams": (len(streams), MAX_STREAMS),
        "TCP streams": (sum(stream.tcp for stream in streams), MAX_TCP_STREAMS),
        "packets arriving each second": (arrivals_a_second, MAX_ARRIVALS_A_SECOND),
        "packets arriving in all": (arrivals_a_second * seconds, MAX_ARRIVALS),
    }
    for what, (amount, limit) in limits.items():
        if amount > limit:
            raise InputError(f"a drill takes at most {limit:,} {what}: ask for less traffic")


def with_unique_names(streams: list[DrillStream]) -> list[DrillStream]:
    """A repeated name gets a number, since results are gathered by name."""
    names = made_unique(stream.name for stream in streams)
    return [replace(stream, name=name) for stream, name in zip(streams, names, strict=True)]


def made_unique(names: Iterable[str]) -> list[str]:
    """
    >>> made_unique(["a", "b", "a"])
    ['a', 'b', 'a (2)']
    """
    unique: dict[str, None] = {}
    for given in names:
        name, number = given, 1
        while name in unique:
            number += 1
            name = f"{given} ({number})"
        unique[name] = None
    return list(unique)


def pairs_of(
    entry: TrafficEntry, fabric: Fabric, chance: random.Random
) -> Iterator[tuple[int, int]]:
    sources = servers_named(entry.among or entry.sources, fabric)
    pairs: Iterator[tuple[int, int]]
    if entry.kind == "permutation":
        order = chance.sample(sources, len(sources))
        pairs = zip(order, order[1:] + order[:1], strict=True)
    else:
        pairs = product(sources, servers_named(entry.among or entry.targets, fabric))
    return ((source, target) for source, target in pairs if source != target)


def servers_named(names: list[str], fabric: Fabric) -> list[int]:
    """Every server, if none is named."""
    named = [server for name in names for server in fabric.servers_like(name)]
    return list(dict.fromkeys(named or range(fabric.servers)))


def _packet_rate(text: str) -> float:
    number = re.fullmatch(r"([0-9]{0,9}\.?[0-9]+)\s*(?:pps|/s)?", text.replace("_", ""))
    if not number or not float(number[1]):
        raise InputError(f"rate is in packets a second, like 1000, not {text!r}")
    return float(number[1])
