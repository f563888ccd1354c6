"""From the entries under a drill file's `traffic` to streams."""

import random
import re
from collections.abc import Iterator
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


def streams_of(entry: TrafficEntry, fabric: Fabric, chance: random.Random) -> list[DrillStream]:
    tcp = entry.kind == "tcp"
    rate: float = PACKET_RATES[entry.kind]
    megabits = None
    if entry.rate and tcp:
        megabits = units.megabits(entry.rate)
        if not megabits:
            raise InputError("a TCP rate of 0 sends nothing: leave `rate` out for no limit")
    elif entry.rate:
        rate = _packet_rate(entry.rate)

    pairs = list(islice(_pairs(entry, fabric, chance), MAX_STREAMS + 1))
    if not pairs:
        raise InputError("traffic must go from one server to a different one")
    kind = entry.kind if entry.kind in ("tcp", "broadcast") else "udp"
    streams = []
    for source, target in pairs:
        if entry.name and len(pairs) == 1:
            name = entry.name
        else:
            name = stream_name(fabric, entry.name or kind, source, target)
        streams.append(DrillStream(name, Stream(source, target, rate, entry.size), tcp, megabits))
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
    renamed: dict[str, DrillStream] = {}
    for stream in streams:
        name, number = stream.name, 1
        while name in renamed:
            number += 1
            name = f"{stream.name} ({number})"
        renamed[name] = replace(stream, name=name)
    return list(renamed.values())


def _pairs(
    entry: TrafficEntry, fabric: Fabric, chance: random.Random
) -> Iterator[tuple[int, int | None]]:
    sources = _servers(entry.among or entry.sources, fabric)
    if entry.kind == "broadcast":
        return ((source, None) for source in sources)
    pairs: Iterator[tuple[int, int]]
    if entry.kind == "permutation":
        order = chance.sample(sources, len(sources))
        pairs = zip(order, order[1:] + order[:1], strict=True)
    else:
        pairs = product(sources, _servers(entry.among or entry.targets, fabric))
    return ((source, target) for source, target in pairs if source != target)


def _servers(names: list[str], fabric: Fabric) -> list[int]:
    """Every server, if none is named."""
    named = [server for name in names for server in fabric.servers_like(name)]
    return list(dict.fromkeys(named or range(fabric.servers)))


def _packet_rate(text: str) -> float:
    number = re.fullmatch(r"([0-9]{0,9}\.?[0-9]+)\s*(?:pps|/s)?", text.replace("_", ""))
    if not number or not float(number[1]):
        raise InputError(f"rate is in packets a second, like 1000, not {text!r}")
    return float(number[1])
