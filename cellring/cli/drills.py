"""Commands that run drills and report on them."""

import signal
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from cellring.cli.arguments import Json, Options, Overwrite, takes_options
from cellring.cli.completion import specs
from cellring.cli.output import note, print_facts, print_json, print_table, progress
from cellring.drills import drill as run_drill
from cellring.errors import InputError
from cellring.lab.options import LabOptions
from cellring.options import declared

Data = dict[str, Any]

commands = Typer()

MAX_STREAMS_SHOWN, MAX_EVENTS_SHOWN = 4, 12
INTERRUPTED = 130

_COUNTS = ("sent", "lost", "duplicates", "unreachable")


@commands.command()
@takes_options(declared(LabOptions))
def drill(
    what: Annotated[
        str,
        Argument(
            metavar="SPEC|FILE", help="A fabric, or a .yaml drill file.", autocompletion=specs
        ),
    ],
    folder: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Keep results and a report here.")
    ] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Cut every cable in turn, and rank them.")
    ] = False,
    *,
    options: Options,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build a lab, break it under traffic, report, and remove it. Exits 1 if the drill fails.

    \b
    Example:
      cellring drill dcell,4,1
      cellring drill examples/cut-and-restore.yaml -o results
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # keep what has been measured
    with progress() as show:
        result = run_drill(what, folder, sweep=sweep, overwrite=overwrite, progress=show, **options)
    for change in result["notes"]:
        note(f"{result['topology']}: {change}")
    print_json(result) if as_json else _print_result(result)
    if folder:
        note(f"wrote {folder / 'report.html'}")
    raise Exit(INTERRUPTED if result["interrupted"] else 0 if result["passed"] else 1)


def _print_result(result: Data) -> None:
    if result["checks"]:
        print_facts({check["name"]: check["summary"] for check in result["checks"]})
        print()
    events = result["events"]
    if result["sweep"] or len(events) > MAX_EVENTS_SHOWN:
        print(f"the longest outages of {len(events):,} events")
        events = sorted(events, key=lambda event: -event["outage_ms"])[:MAX_EVENTS_SHOWN]
    rows = [
        row
        for event in events
        for row in _rows(event["name"], event["traffic"], event["repair_ms"])
    ]
    rows += _rows("whole drill", result["traffic"], None)
    header = ["event", "stream", "sent", "lost", "outage", "duplicates", "repair", "no path"]
    shown = slice(None if any(stream["unreachable"] for stream in result["traffic"]) else -1)
    print_table(header[shown], (row[shown] for row in rows), left=2)
    for stream in result["traffic"]:
        if "megabits" in stream:
            print("{name}: {megabits:g} Mbit/s, longest stall {stall_ms:g} ms".format(**stream))
    print(f"\n{result['topology']}: {'passed' if result['passed'] else 'FAILED'}")
    for failure in result["failures"][:MAX_EVENTS_SHOWN]:
        print(f"  {failure}")


def _rows(title: str, tallies: list[Data], repair_ms: float | None) -> list[list[str]]:
    if len(tallies) > MAX_STREAMS_SHOWN:
        totals = {key: sum(each[key] for each in tallies) for key in _COUNTS}
        worst = max(each["outage_ms"] for each in tallies)
        tallies = [{"name": f"{len(tallies):,} streams", "outage_ms": worst, **totals}]
    columns = ("{name}", "{sent:,}", "{lost:,}", "{outage_ms:,.0f} ms", "{duplicates:,}")
    rows = [
        [each.format(**tally) for each in ("", *columns, "", "{unreachable:,}")]
        for tally in tallies
    ]
    for first in rows[:1]:
        first[0], first[-2] = title, "" if repair_ms is None else f"{repair_ms:,.0f} ms"
    return rows


@commands.command()
def report(
    results: Annotated[list[Path], Argument(metavar="DIR...", help="Folders that drills wrote.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="F.html", help="Default: DIR/report.html.")
    ] = None,
) -> None:
    """Rebuild a drill's report from its stored result, or compare several.

    \b
    Example:
      cellring report protected unprotected -o comparison.html
    """
    from cellring.reports.folder import PAGE, load
    from cellring.reports.page import page

    loaded = {str(path): load(path) for path in results}
    if output is None and len(results) > 1:
        raise InputError("a comparison needs a file of its own: give -o F.html")
    output = output or (results[0] if results[0].is_dir() else results[0].parent) / PAGE
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a page: name the file {output.stem}.html")
    titled = loaded if len(loaded) > 1 else {each["name"]: each for each in loaded.values()}
    output.write_text(page(titled), "utf-8")
    note(f"wrote {output}")
