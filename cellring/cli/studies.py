"""The command for Monte Carlo studies."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from cellring.cli.arguments import Json, Overwrite, Spec, load
from cellring.cli.completion import among
from cellring.cli.output import note, print_json, print_table, progress
from cellring.errors import InputError, escape_controls
from cellring.studies.questions import QUESTIONS, load_question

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
            autocompletion=among(QUESTIONS),
        ),
    ],
    spec: Spec,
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
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a fabric under random faults, with 95% confidence intervals. Needs no lab.

    \b
    Example:
      cellring study cycles dcell,4,2 --fail servers -o study
    """
    from cellring.studies import sampling

    prepare = load_question(question)
    design = sampling.Design(load(spec), failing, _rates(rates), trials, seed)
    files = _claim_files(folder / f"{question}-{failing}", overwrite) if folder else None
    with progress() as show:
        rows = sampling.run(design, prepare(design.fabric), show)

    result: StudyResult = {
        "question": question,
        "spec": design.fabric.spec,
        "failing": failing,
        "seed": seed,
        "rows": rows,
    }
    if files and rows:
        _write_files(result, trials, *files)
    if as_json:
        print_json(result)
    else:
        for measure in dict.fromkeys(row["measure"] for row in rows):
            print(f"\n{measure}")
            _print_curves([row for row in rows if row["measure"] == measure])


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
    if not overwrite and (table.exists() or plot.exists()):
        raise InputError(f"{stem}.* exists: choose another folder, or --overwrite")
    stem.parent.mkdir(parents=True, exist_ok=True)
    return table, plot


def _write_files(result: "StudyResult", trials: int, table: Path, plot: Path) -> None:
    from cellring.reports.tables import write_csv
    from cellring.studies.plot import study_curves

    about = {key: value for key, value in result.items() if key != "rows"}
    about["spec"] = escape_controls(result["spec"])
    write_csv(table, ({**about, **row} for row in result["rows"]))
    title = f"{result['spec']}: {result['question']}, {trials:,} trials at each rate"
    figure = study_curves(result["rows"], title, f"{result['failing']} failed, %")
    figure.savefig(plot, metadata={"Date": None})
    note(escape_controls(f"wrote {table} and {plot}"))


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
