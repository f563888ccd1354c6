"""How fast the userspace datapath forwards, against another version of cellring."""

from collections.abc import Iterator
from pathlib import Path

from cellring.topologies import parse_spec
from scripts.benchmarks import live
from scripts.benchmarks.rows import Row
from scripts.benchmarks.subjects import farthest_pair

PING, TCP = "farthest ping, ms", "farthest TCP, Mbit/s"


def tcp(earlier: Path | None = None) -> Iterator[Row]:
    """`earlier` is a checkout of another version to compare with."""
    against = f", against {earlier.name}" if earlier else ""
    for spec in ("hypercube,6", "dcell,4,2"):
        fabric = parse_spec(spec)
        arguments = (spec, *fabric.names(farthest_pair(fabric)))
        ours = live.run_with(live.ROOT, "ping_and_tcp.py", *arguments)
        theirs = live.run_with(earlier, "ping_and_tcp.py", *arguments) if earlier else {}
        yield Row(f"{spec}: {PING}{against}", ours["ping"], theirs.get("ping"))
        yield Row(f"{spec}: {TCP}{against}", ours["tcp"], theirs.get("tcp"), more_is_better=True)
