"""Sets measured completion times beside what the cables allow, and writes a page of the manual.

Usage, as root: python -m scripts.benchmarks.fidelity docs/fidelity.md
"""

import os
import platform
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from itertools import pairwise, permutations
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cellring
from cellring.controller.planning.single_route import route
from cellring.topologies import Fabric, Network

SPECS = ("dcell,4,1", "bcube,4,1", "hypercube,4", "fattree,4")
ROUTING = "shortest"  # it gives each pair one route, so every link's load is known exactly
MEGABITS = 2
SHUFFLE_SECONDS = 8  # the bound that flows are sized for, long beside a TCP timeout
VECTOR_BYTES = 500_000
SHUFFLE_RANGE, ALL_REDUCE_RANGE = (1.0, 1.5), (0.75, 1.25)

PAGE = """\
# How faithful the emulation is

If the cables set a result, and not the machine, a workload takes little longer than its busiest
link needs for its bytes. This page compares the two on {megabits} Mbit/s cables. Each time is the
median of {repeats} runs, with the least and greatest in brackets.

| fabric | workload | bound, s | measured, s | ratio | target | met | machine-limited |
|---|---|---|---|---|---|---|---|
{rows}

A link is one direction of a cable. A shuffle's bound is the bytes that shortest routing puts on
the busiest link, divided by the rate. A ring all-reduce of B bytes among N servers sends
2B(N-1)/N over each hop. The bounds count only data, so headers add 5% to any time, and
acknowledgements up to 5% more.

Measured on {cores} cores with Linux {linux}. This command, run as root in a checkout, writes the
page:

```sh
.venv/bin/python -m scripts.benchmarks.fidelity docs/fidelity.md
```
"""


class Case(NamedTuple):
    spec: str
    title: str
    entry: str
    busiest_bytes: float
    target: tuple[float, float]


def flows_on_busiest_link(fabric: Fabric) -> int:
    network = Network(fabric)
    flows: Counter[tuple[int, int]] = Counter()
    for source, target in permutations(range(fabric.servers), 2):
        for hop in pairwise(route(network, source, target, ROUTING) or []):
            flows.update(pairwise(network.links(*hop)))
    return max(flows.values())


def cases(spec: str) -> list[Case]:
    fabric = cellring.fabric(spec)
    flows = flows_on_busiest_link(fabric)
    kilobytes = round(SHUFFLE_SECONDS * MEGABITS * 1e3 / 8 / flows)
    return [
        Case(
            spec,
            f"shuffle, {kilobytes} kB a pair",
            f"{{kind: shuffle, bytes: {kilobytes}kB}}",
            1e3 * kilobytes * flows,
            SHUFFLE_RANGE,
        ),
        Case(
            spec,
            f"ring all-reduce, {VECTOR_BYTES / 1e6:g} MB",
            f"{{kind: all-reduce, bytes: {VECTOR_BYTES}}}",
            2 * VECTOR_BYTES * (fabric.servers - 1) / fabric.servers,
            ALL_REDUCE_RANGE,
        ),
    ]


def measure(case: Case, repeats: int) -> tuple[str, bool]:
    """The case's row of the table, and whether it met its target."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fidelity.yaml")
        file.write_text(f"topology: {case.spec}\nrepeats: {repeats}\ntraffic: {case.entry}\n")
        result = cellring.drill(file, routing=ROUTING, bandwidth=MEGABITS)
    if not result["passed"]:
        sys.exit(f"{case.spec}, {case.title}: {result['failures'][0]}")
    times = [each["completion_s"] or 0.0 for each in result["workloads"]]
    bound = 8 * case.busiest_bytes / (MEGABITS * 1e6)
    ratio, (least, most) = median(times) / bound, case.target
    is_met = least <= ratio <= most
    cells = [
        case.spec,
        case.title,
        f"{bound:.2f}",
        f"{median(times):.2f} ({min(times):.2f} to {max(times):.2f})",
        f"{ratio:.2f}",
        f"{least:g} to {most:g}",
        "yes" if is_met else "no",
        "; ".join(result["machine"]["reasons"]) or "no",
    ]
    return f"| {' | '.join(cells)} |", is_met


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rows, all_met = [], True
    for spec in SPECS:
        for case in cases(spec):
            row, is_met = measure(case, arguments.repeats)
            print(row, flush=True)
            rows.append(row)
            all_met &= is_met
    arguments.page.write_text(
        PAGE.format(
            rows="\n".join(rows),
            megabits=MEGABITS,
            repeats=arguments.repeats,
            cores=len(os.sched_getaffinity(0)),
            linux=platform.release().partition("-")[0],
        )
    )
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
