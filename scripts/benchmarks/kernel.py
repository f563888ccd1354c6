"""cellring against stock Mininet and the recomputing app, both on the kernel datapath.

Usage, as root: python -m scripts.benchmarks.kernel [SPEC]. Where the kernel has no Open vSwitch
module, put `scripts/under-qemu` before that.
"""

import sys

from cellring.lab import needs
from scripts.benchmarks import live
from scripts.benchmarks.rows import HEADER, Row

WORK = {
    "up": "up, with all rules confirmed, s",
    "up_and_down": "up and down, s",
    "ping": "farthest ping, ms",
    "tcp": "farthest TCP, Mbit/s",
    "loss": f"packets lost to a cut, at {live.GENTLE_RATE} a second",
}


def measure(subject: str, spec: str) -> live.Samples:
    print(f"measuring {subject}", file=sys.stderr)
    return live.measure(subject, spec, ["ping", "tcp", "gentle_loss", "down"])


def main(spec: str = "hypercube,5") -> None:
    if lack := needs.kernel_datapath():
        sys.exit(lack)
    ours, stock = measure("cellring-kernel", spec), measure("stock-kernel", spec)
    print(HEADER)
    for name, work in WORK.items():
        print(Row(f"{spec}: {work}", ours[name], stock[name], more_is_better=name == "tcp"))


if __name__ == "__main__":
    main(*sys.argv[1:])
