"""The command for Monte Carlo studies."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cellring.cli.arguments import Json, Overwrite, Spec, load
from cellring.cli.completion import among
from cellring.cli.output import note, print_json, print_table, progress
from cellring.errors import InputError, unknown

commands = Typer()


@commands.command()
def study(
    question: Annotated[
        str,
        Argument(
            metavar="QUESTION",
            help="cycles, routing or broadcast.",
            autocompletion=among(("cycles", "routing", "broadcast")),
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
    cycles     how often a Hamiltonian cycle survives
    routing    pairs delivered, path length and stretch
    broadcast  the cost and depth of each broadcast mode

    \b
    Example:
      cellring study cycles dcell,4,2 --fail servers -o study
    """
    from cellring.studies import sampling
    from cellring.studies.questions import QUESTIONS

    if question not in QUESTIONS:
        raise unknown("question", question, QUESTIONS)
    design = sampling.Design(load(spec), failing, _rates(rates), trials, seed)
    files = [folder / f"{question}-{failing}.{kind}" for kind in ("csv", "svg")] if folder else []
    if not overwrite and any(file.exists() for file in files):
        raise InputError(
            f"{files[0].with_suffix('')}.* exists: choose another folder, or --overwrite"
        )
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    with progress() as show:
        rows = list(sampling.run(design, QUESTIONS[question](design.fabric), show))

    about = {"question": question, "spec": design.fabric.spec, "failing": failing, "seed": seed}
    if files and rows:
        from cellring.pictures.charts import study_curves
        from cellring.reports.tables import write_csv

        write_csv(files[0], ({**about, **row} for row in rows))
        title = f"{design.fabric.spec}: {question}, {trials:,} trials at each rate"
        study_curves(rows, title, f"{failing} failed, %").savefig(files[1], metadata={"Date": None})
        note(f"wrote {files[0]} and {files[1]}")
    if as_json:
        return print_json({**about, "rows": rows})
    for measure in dict.fromkeys(row["measure"] for row in rows):
        chosen = [row for row in rows if row["measure"] == measure]
        names = list(dict.fromkeys(row["series"] for row in chosen))
        lines = []
        for rate, at_rate in groupby(chosen, lambda row: row["rate"]):
            cells = {r["series"]: "{mean:.4g} ({low:.3g}-{high:.3g})".format(**r) for r in at_rate}
            lines.append([f"{100 * rate:g}%", *(cells.get(name, "-") for name in names)])
        print(f"\n{measure}")
        print_table(["failed", *names], lines)
    return None


def _rates(text: str) -> list[float]:
    try:
        parts = (part.strip() for part in text.split(","))
        return sorted({float(p[:-1]) / 100 if p.endswith("%") else float(p) for p in parts})
    except ValueError:
        raise InputError(
            f"cannot read the rates {text!r}: write them like 0.01,0.05 or 1%,5%"
        ) from None
