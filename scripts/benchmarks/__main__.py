"""Runs each benchmark beside its baseline, and prints a Markdown table."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scripts.benchmarks import live, offline, verification, width
from scripts.benchmarks.large_labs import scale
from scripts.benchmarks.live import ROOT
from scripts.benchmarks.rows import HEADER, Row
from scripts.benchmarks.userspace import tcp


def _side_by_side(spec: str, rows: dict[str, str]) -> Iterator[Row]:
    wanted = [name for name in rows if name != "up"]  # that is always measured
    ours, stock = (live.measure(subject, spec, wanted) for subject in ("cellring", "stock"))
    for name, work in rows.items():
        yield Row(f"{spec}: {work}", ours[name], stock[name], more_is_better=name == "tcp")


LOSS = "packets lost to a cut, at 1,000 a second"
RELAY_LOSS = "packets lost to a dead relay, at 1,000 a second"
RELAY_TRIALS = 11


def dcell() -> Iterator[Row]:
    rows = {
        "up": "up, s",
        "ping": "farthest ping, ms",
        "repair": "port-down to repair confirmed, ms",
        "loss": LOSS,
        "down": "down, s",
    }
    return _side_by_side("dcell,4,2", rows)


def hypercube() -> Iterator[Row]:
    return _side_by_side("hypercube,6", {"tcp": "farthest TCP, Mbit/s", "loss": LOSS})


def relay(earlier: Path | None = None) -> Iterator[Row]:
    """`earlier` is a checkout of another version to compare with."""
    for spec in ("dcell,4,2", "octagon,7"):
        ours = live.in_checkout(ROOT, spec, RELAY_TRIALS, "relay", "cable")
        yield Row(f"{spec}: {RELAY_LOSS}, against a cut cable", ours["relay"], ours["cable"])
        if earlier and spec == "dcell,4,2":
            yield from _against(earlier, spec, ours)


def _against(earlier: Path, spec: str, ours: live.Samples) -> Iterator[Row]:
    theirs = live.in_checkout(earlier, spec, RELAY_TRIALS, "relay")
    yield Row(f"{spec}: {RELAY_LOSS}, against {earlier.name}", ours["relay"], theirs["relay"])
    our_starts = ours["up"] + live.in_checkout(ROOT, spec)["up"]
    their_starts = theirs["up"] + live.in_checkout(earlier, spec)["up"]
    yield Row(f"{spec}: up, against {earlier.name}, s", our_starts, their_starts)


def restart(earlier: Path | None = None) -> Iterator[Row]:
    """`earlier` is a checkout of another version to compare with."""
    ours = live.run_with(ROOT, "restart.py", "dcell,4,2")
    theirs = live.run_with(earlier, "restart.py", "dcell,4,2") if earlier else {}
    for moment, seconds in ours.items():
        work = f"dcell,4,2: controller restart until {moment}, s"
        yield Row(work, seconds, theirs.get(moment))


def pairs() -> Iterator[Row]:
    yield from _side_by_side("dcell,4,1", {"all_pairs": "all pairs by real packets, s"})
    ours = live.measure("cellring", "dcell,4,2", ["idle", "all_pairs"])
    yield Row("dcell,4,2: all 175,980 pairs by real packets, s", ours["all_pairs"])
    yield Row("dcell,4,2: cores used when idle", ours["idle"])


def verify(
    earlier: Path | None = None, specs: tuple[str, ...] = ("dcell,4,2", "dcell,5,2")
) -> Iterator[Row]:
    """`earlier` is a checkout of another version to compare with."""

    def rows(work: str, ours: verification.Cost, other: verification.Cost | None) -> Iterator[Row]:
        if not ours.finished or (other and not other.finished):
            work += f" (stopped at {verification.MAX_SECONDS} s)"
        yield Row(f"{work}, s", [ours.seconds], [other.seconds] if other else None)
        yield Row(f"{work}, MB", [ours.megabytes], [other.megabytes] if other else None)

    for spec in specs:
        cables = verification.cost(ROOT, spec, failures=1)
        theirs = verification.cost(earlier, spec, failures=1) if earlier else None
        against = f", against {earlier.name}" if earlier else ""
        yield from rows(f"{spec}: verify under every cut{against}", cables, theirs)
        any_fault = verification.cost(ROOT, spec, failures=1, of="any")
        yield from rows(f"{spec}: verify under every fault, against every cut", any_fault, cables)


def broadcast() -> Iterator[Row]:
    ours, ring = (live.last_to_hear("dcell,4,2", mode) for mode in ("hierarchical", "ring"))
    yield Row(
        "dcell,4,2: last server hears a hierarchical broadcast, against the ring, ms", ours, ring
    )


def algorithms() -> Iterator[Row]:
    for spec, direct_only in (("hypercube,8", True), ("dcell,4,2", True), ("dcell,4,2", False)):
        samples = offline.ring_repair(spec, direct_only)
        work = f"{spec}: ring repair, 3 {'direct cables' if direct_only else 'cables of any kind'}"
        yield Row(f"{work}, against CP-SAT, ms", samples["ours"], samples["solver"])
        new_hops = sum(samples["new_hops"])
        yield Row(f"{work}, new hops for each cut", [new_hops / 3 / offline.REPAIRS])
        yield Row(f"{work}, new hops for each lost", [new_hops / sum(samples["lost_hops"])])
    large, small = offline.cycle("dcell,6,3"), offline.cycle("dcell,4,3")
    yield Row(
        "dcell,6,3: a cycle, against dcell,4,3, ns for each server", large["time"], small["time"]
    )
    yield Row("dcell,6,3: a cycle, MB", large["memory"])
    yield Row(
        "dcell,4,2: rules on a server, native routing", offline.rules_per_server("dcell,4,2"), [420]
    )


def commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for line in width.ONE_OFFS:
            yield Row(f"`{line}`, s", [width.command_seconds(line, folder)])
        kinds = width.every_kind(folder)
        for line in width.COMMANDS:
            timer = partial(width.command_seconds, line, folder)
            for caption, took in width.on_both_sizes(timer, kinds):
                yield Row(f"`{line}`, {caption}, s", took)
        yield from _python_calls(folder, kinds)
        for title, build in width.EXTREMES.items():
            spec = width.graph_file(build(), folder / "extreme.graphml")
            for line in width.ON_EXTREMES:
                seconds, outcome = width.run(line, folder, spec)
                yield Row(f"`{line}`, {title}, {outcome}, s", [seconds])


def _python_calls(folder: Path, kinds: list[width.Sizes]) -> Iterator[Row]:
    for name, call in width.CALLS.items():
        timer = partial(width.call_seconds, call, folder)
        timer(kinds[-1].small)  # loads the libraries that it needs
        for caption, took in width.on_both_sizes(timer, kinds):
            yield Row(f"`cellring.{name}`, {caption}, s", took)
    # These two would take minutes on the large fabrics, where the command `verify` is timed.
    took = [width.call_seconds(width.verify, folder, kind.small) for kind in kinds]
    yield Row("`cellring.verify` with one failure, small, s", took)
    yield Row(
        "`cellring.compare`, small, s",
        [width.comparison_seconds(folder, kind.small) for kind in kinds],
    )


GROUPS: dict[str, Callable[[], Iterator[Row]]] = {
    group.__name__: group
    for group in (
        dcell,
        hypercube,
        tcp,
        relay,
        restart,
        pairs,
        verify,
        broadcast,
        algorithms,
        scale,
        commands,
    )
}


def main() -> None:
    parser = ArgumentParser("scripts/benchmark")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument(
        "--against",
        type=Path,
        help="another version's checkout, for tcp, relay, restart and verify",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}: choose from {', '.join(GROUPS)}")
    if arguments.against and not (arguments.against / "cellring").is_dir():
        parser.error(f"{arguments.against} is not a checkout of cellring")
    compared = (tcp, relay, restart, verify)
    groups = GROUPS | {each.__name__: partial(each, arguments.against) for each in compared}
    print(HEADER)
    for name in arguments.groups or GROUPS:
        for row in groups[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
