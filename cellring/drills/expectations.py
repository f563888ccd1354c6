"""From what a drill file says under `expect` to limits."""

from collections.abc import Sequence

from cellring.document import Document, Place
from cellring.drills.scenario import Expectations
from cellring.drills.schema import Expect, TrafficEntry


def expectations(expect: Expect) -> Expectations:
    number, percent_sign, _ = (expect.loss or "").partition("%")
    return Expectations(
        outage=expect.outage,
        lost_packets=int(number) if number and not percent_sign else None,
        lost_percent=float(number) if percent_sign else None,
        duplicates=expect.duplicates,
        megabits=expect.throughput,
        latency=expect.latency,
        completion=expect.completion,
        partitions_allowed=expect.partitions == "allowed",
    )


def require_measurable(
    expect: Expect, entries: Sequence[TrafficEntry], document: Document, place: Place
) -> None:
    """Refuse a limit that none of the entries measures, since it could only pass."""
    # A sweep with no entries makes its own streams.
    has_streams = not entries or not all(entry.is_workload for entry in entries)
    has_tcp = any(entry.kind == "tcp" or entry.bytes for entry in entries)
    has_finite_work = any(entry.is_finite for entry in entries)
    streams = "a stream of numbered packets, such as udp", has_streams
    needs = {
        "outage": streams,
        "loss": streams,
        "latency": streams,
        "throughput": ("TCP traffic", has_tcp),
        "completion": ("work that has an end, such as a transfer", has_finite_work),
    }
    for key, (what, is_present) in needs.items():
        if getattr(expect, key) is not None and not is_present:
            raise document.error((*place, key), f"{key} needs {what}")
