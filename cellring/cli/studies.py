"""The command for Monte Carlo studies."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cellring.cli import completion
from cellring.cli.arguments import Json, Overwrite, Scheduler, load
from cellring.cli.output import note, print_json, print_table, progress
from cellring.errors import InputError, escape_controls
from cellring.studies.questions import QUESTIONS, load_question
from cellring.workers.files import named_by

if TYPE_CHECKING:
    from cellring.studies.sampling import StudyResult, StudyRow

commands = Typer()


@commands.command()
def study(
    question: Annotated[
        str,
        Argument(
            metavar="QUESTION",
            help=" ".join(f"{name}: {about}." for name, about in QUESTIONS.items()),
            autocompletion=completion.among(QUESTIONS),
        ),
    ],
    specs: Annotated[
        list[str],
        Argument(
            metavar="SPEC...",
            help="Fabrics such as dcell,4,1, or graph files.",
            autocompletion=completion.specs,
        ),
    ],
    failing: Annotated[
        str, Option("--fail", metavar="WHAT", help="cables, servers or switches.")
    ] = "cables",
    rates: Annotated[
        str, Option(metavar="P,P...", help="Failure rates, as 0.01 or 1%.")
    ] = "0,1%,2%,5%,10%",
    trials: Annotated[int, Option(min=1, max=1_000_000, help="At each rate.")] = 100,
    seed: Annotated[int, Option(help="For the random faults.")] = 0,
    folder: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="Write a CSV file and a plot here."),
    ] = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure fabrics under random faults, with 95% confidence intervals. Needs no lab.

    \b
    Example:
      cellring study cycles dcell,4,2 --fail servers -o study
      cellring study routing dcell,4,1 bcube,4,1 hypercube,4
    """
    from cellring.studies import sampling

    prepare = load_question(question)
    fabrics = {fabric.spec: fabric for fabric in map(load, specs)}
    designs = [
        sampling.Design(fabric, failing, _rates(rates), trials, seed) for fabric in fabrics.values()
    ]
    needed = (path for spec in specs for path in named_by(spec, Path()))
    files = _claim_files(folder / f"{question}-{failing}", overwrite) if folder else None
    with progress() as show:
        rows = sampling.run(designs, prepare, show, scheduler, needed)

    result: StudyResult = {
        "question": question,
        "spec": designs[0].fabric.spec,
        "specs": list(fabrics),
        "failing": failing,
        "seed": seed,
        "rows": rows,
    }
    if files and rows:
        _write_files(result, trials, *files)
    if as_json:
        print_json(result)
    else:
        for spec, measure in dict.fromkeys((row["spec"], row["measure"]) for row in rows):
            print(escape_controls(f"\n{spec}: {measure}" if len(fabrics) > 1 else f"\n{measure}"))
            _print_curves([row for row in rows if (row["spec"], row["measure"]) == (spec, measure)])


def _rates(text: str) -> list[float]:
    try:
        return sorted({_rate(part.strip()) for part in text.split(",")})
    except ValueError:
        raise InputError(
            f"cannot read the rates {text!r}: write them like 0.01,0.05 or 1%,5%"
        ) from None


def _rate(text: str) -> float:
    if text.endswith("%"):
        return float(text.removesuffix("%")) / 100
    return float(text)


def _claim_files(stem: Path, overwrite: bool) -> tuple[Path, Path]:
    """The CSV file and the plot. This is done first, so that a refusal wastes no trials."""
    table, plot = stem.with_suffix(".csv"), stem.with_suffix(".svg")
    if not overwrite and (table.exists() or plot.exists() or stem.with_suffix(".pdf").exists()):
        raise InputError(f"{stem}.* exists: choose another folder, or --overwrite")
    stem.parent.mkdir(parents=True, exist_ok=True)
    return table, plot


def _write_files(result: "StudyResult", trials: int, table: Path, plot: Path) -> None:
    from cellring.pictures.style import save_for_print
    from cellring.reports.tables import write_csv
    from cellring.studies.plot import study_curves

    about = {key: value for key, value in result.items() if key not in ("rows", "specs")}
    rows = ({**about, **row, "spec": escape_controls(row["spec"])} for row in result["rows"])
    write_csv(table, rows)
    title = f"{result['question']}, {trials:,} trials at each rate"
    if len(result["specs"]) == 1:
        title = f"{result['spec']}: {title}"
    figure = study_curves(result["rows"], title, f"{result['failing']} failed, %")
    for path in (plot, plot.with_suffix(".pdf")):
        save_for_print(figure, path)
    note(escape_controls(f"wrote {table}, and {plot} with a PDF of it"))


def _print_curves(rows: Sequence["StudyRow"]) -> None:
    """A line for each rate, and a column for each series."""
    names = list(dict.fromkeys(row["series"] for row in rows))
    cells = {
        (row["rate"], row["series"]): f"{row['mean']:.4g} ({row['low']:.3g}-{row['high']:.3g})"
        for row in rows
    }
    lines = [
        [f"{100 * rate:g}%", *(cells.get((rate, name), "-") for name in names)]
        for rate in dict.fromkeys(row["rate"] for row in rows)
    ]
    print_table(["failed", *names], lines)
