"""Commands that run drills and report on them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cellring.cli.arguments import Json, Options, Overwrite, Scheduler, takes_options
from cellring.cli.completion import specs
from cellring.cli.grids import names_a_grid, show_grid
from cellring.cli.output import note, print_facts, print_json, print_table, print_verdict, progress
from cellring.drills import drill as run_drill
from cellring.drills.interruptions import hold_signals
from cellring.errors import InputError
from cellring.grids import grid
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.reports.folder import PAGE, RESULT, NotSavedError, load, save_page
from cellring.reports.result import DrillResult
from cellring.reports.summary import (
    MAX_EVENTS,
    machine_warning,
    summary_table,
    workload_table,
    worst_streams_table,
)
from cellring.topologies.model.plain_text import plain_text

commands = Typer()

INTERRUPTED = 130


@commands.command()
@takes_options(declared(LabOptions))
def drill(
    what: Annotated[
        str | None,
        Argument(
            metavar="SPEC|FILE", help="A fabric, or a .yaml drill file.", autocompletion=specs
        ),
    ] = None,
    folder: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Keep results and a report here.")
    ] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="Cut every cable in turn, and rank them.")
    ] = False,
    lab: Annotated[
        str | None, Option(metavar="NAME", help="Use this lab, and leave it as it was.")
    ] = None,
    warm_up: Annotated[
        str | None,
        Option(metavar="TIME", help="How long to wait for another controller; by default 60s."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Keep the runs of a grid that are done, and do the rest.")
    ] = False,
    scheduler: Scheduler = None,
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
      cellring drill examples/shuffle-grid.yaml -o grid
    """
    with hold_signals(pass_on=False) as interruptions:
        with interruptions.allowed():
            is_grid = names_a_grid(what, has_grid_options=resume or scheduler is not None)
        if what and is_grid:
            if lab:
                raise InputError("each run of a grid starts its own lab: leave out --lab")
            with progress() as show:
                summary = grid(
                    what,
                    folder,
                    resume=resume,
                    overwrite=overwrite,
                    scheduler=scheduler,
                    sweep=sweep,
                    warm_up=warm_up,
                    progress=show,
                    **options,
                )
            show_grid(summary, folder, as_json)
            if summary["interrupted"]:
                raise Exit(INTERRUPTED)
            raise Exit(0 if summary["passed"] else 1)
        try:
            with progress() as show:
                result = run_drill(
                    what,
                    folder,
                    sweep=sweep,
                    overwrite=overwrite,
                    lab=lab,
                    warm_up=warm_up,
                    progress=show,
                    **options,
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
        return
    from cellring.reports.story import Story  # it loads PyYAML, which is slow

    story = Story(result)
    _print_measurements(story.result, story.lead())
    print_verdict(plain_text(result["topology"]), story.result["failures"])


def _print_measurements(result: DrillResult, lead: dict[str, str]) -> None:
    facts = {**lead, "datapath": result["options"]["datapath"]}
    if result["controlled_by"] != "cellring":
        facts["controlled by"] = result["controlled_by"]
    if result["warm_up_s"] is not None:
        facts["warm-up"] = f"traffic flowed after {result['warm_up_s']:.1f} s"
    facts |= {check["name"]: check["summary"] for check in result["checks"]}
    print_facts(facts)
    print()
    table = summary_table(result)
    if table.caption:
        print(table.caption)
    workloads = workload_table(result)
    if table.rows or not workloads.rows:
        print_table(table.header, table.rows, left=2)
    else:
        for event in result["events"][:MAX_EVENTS]:
            print(f"at {event['at']:.2f} s: {event['name']}")
    worst = worst_streams_table(result)
    if worst.rows and not result["sweep"]:
        print(f"\n{worst.caption}")
        print_table(worst.header, worst.rows)
    if workloads.rows:
        print_table(workloads.header, workloads.rows, left=2)
    for stream in result["traffic"]:
        if "megabits" in stream:
            print("{name}: {megabits:,.1f} Mbit/s, longest stall {stall_ms:g} ms".format(**stream))
    for capture in result["captures"]:
        print("capture {cable}: {frames:,} frames written, {dropped:,} dropped".format(**capture))
    if warning := machine_warning(result):
        print(warning)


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
    loaded = {str(path).removesuffix(f"/{RESULT}"): load(path) for path in results}
    if output is None and len(results) > 1:
        raise InputError("a comparison needs a file of its own: give -o F.html")
    if output is None:
        folder = results[0] if results[0].is_dir() else results[0].parent
        output = folder / PAGE
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is a page: name the file {output.stem}.html")
    save_page(loaded, output)
    note(f"wrote {output}")
