"""Commands that run drills and report on them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cellring.cli.arguments import (
    App,
    Bandwidth,
    Bfd,
    Broadcast,
    Datapath,
    Delay,
    Framework,
    Json,
    NoProtection,
    Overwrite,
    Routing,
    RulesFolder,
    given,
)
from cellring.cli.completion import specs
from cellring.cli.output import note, print_facts, print_json, print_table, progress
from cellring.drills import drill as run_drill
from cellring.drills.interruptions import hold_signals
from cellring.errors import InputError
from cellring.reports.folder import PAGE, NotSavedError, load, save_page
from cellring.reports.result import DrillResult
from cellring.reports.summary import summary_table
from cellring.topologies.model.plain_text import plain_text

commands = Typer()

MAX_FAILURES_SHOWN = 12
INTERRUPTED = 130


@commands.command()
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
    routing: Routing = None,
    broadcast: Broadcast = None,
    no_protection: NoProtection = False,
    framework: Framework = None,
    bfd: Bfd = None,
    datapath: Datapath = None,
    bandwidth: Bandwidth = None,
    delay: Delay = None,
    rules: RulesFolder = None,
    app: App = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build a lab, break it under traffic, report, and remove it. Exits 1 if the drill fails.

    \b
    Example:
      cellring drill dcell,4,1
      cellring drill examples/cut-and-restore.yaml -o results
    """
    options = given(
        no_protection,
        routing=routing,
        broadcast=broadcast,
        framework=framework,
        rules=rules,
        app=app,
    )
    options |= given(bfd=bfd, datapath=datapath, bandwidth=bandwidth, delay=delay)
    with hold_signals(pass_on=False) as interruptions:
        try:
            with progress() as show:
                result = run_drill(
                    what, folder, sweep=sweep, overwrite=overwrite, progress=show, **options
                )
        except NotSavedError as error:
            _show(error.result, as_json)
            raise
        _show(result, as_json)
    if folder:
        note(f"wrote {folder / PAGE}")
    if result["interrupted"] or interruptions.received:
        raise Exit(INTERRUPTED)
    raise Exit(0 if result["passed"] else 1)


def _show(result: DrillResult, as_json: bool) -> None:
    for change in result["notes"]:
        note(plain_text(f"{result['topology']}: {change}"))
    if as_json:
        print_json(result)
    else:
        _print_measurements(result)
        _print_verdict(result)


def _print_measurements(result: DrillResult) -> None:
    if result["checks"]:
        print_facts({check["name"]: check["summary"] for check in result["checks"]})
        print()
    table = summary_table(result)
    if table.caption:
        print(table.caption)
    print_table(table.header, table.rows, left=2)
    for stream in result["traffic"]:
        if "megabits" in stream:
            print("{name}: {megabits:,.1f} Mbit/s, longest stall {stall_ms:g} ms".format(**stream))
    for capture in result["captures"]:
        print("capture {cable}: {frames:,} frames written, {dropped:,} dropped".format(**capture))


def _print_verdict(result: DrillResult) -> None:
    print(f"\n{plain_text(result['topology'])}: {'passed' if result['passed'] else 'FAILED'}")
    failures = result["failures"]
    for failure in failures[:MAX_FAILURES_SHOWN]:
        print(f"  {failure}")
    if len(failures) > MAX_FAILURES_SHOWN:
        print(f"  and {len(failures) - MAX_FAILURES_SHOWN:,} more")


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
    loaded = {str(path): load(path) for path in results}
    if output is None and len(results) > 1:
        raise InputError("a comparison needs a file of its own: give -o F.html")
    if output is None:
        folder = results[0] if results[0].is_dir() else results[0].parent
        output = folder / PAGE
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a page: name the file {output.stem}.html")
    titled = loaded if len(loaded) > 1 else {each["name"]: each for each in loaded.values()}
    save_page(titled, output)
    note(f"wrote {output}")
