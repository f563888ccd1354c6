"""Forwarding: in userspace against another version, and in the kernel against stock Mininet."""

import sys
from collections.abc import Iterator
from pathlib import Path

from cellring.lab import needs
from cellring.topologies import parse_spec
from scripts.benchmarks import live
from scripts.benchmarks.rows import Row
from scripts.benchmarks.subjects import farthest_pair

PING, TCP = "farthest ping, ms", "farthest TCP, Mbit/s"
KERNEL_SPEC = "hypercube,6"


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


def kernel() -> Iterator[Row]:
    if needs.kernel_datapath():
        print(
            "no kernel datapath: try `scripts/under-qemu scripts/benchmark kernel`", file=sys.stderr
        )
        return
    ours, stock = (
        live.measure(subject, KERNEL_SPEC, ["ping", "tcp", "gentle_loss", "down"])
        for subject in ("cellring-kernel", "stock-kernel")
    )
    rows = {
        "up": "up, with all rules confirmed, s",
        "up_and_down": "up and down, s",
        "ping": PING,
        "tcp": TCP,
        "loss": f"packets lost to a cut, at {live.GENTLE_RATE} a second",
    }
    for name, work in rows.items():
        title = f"{KERNEL_SPEC}, kernel datapath: {work}"
        yield Row(title, ours[name], stock[name], more_is_better=name == "tcp")
