"""Checks every combination of a grid, and lists its runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cellring.document import Document
from cellring.drills.reading import validated
from cellring.errors import InputError, LabError
from cellring.grids.matrix import MAX_RUNS, Combination, Matrix
from cellring.grids.travel import files_of, portable
from cellring.grids.trial import Overrides, Trial, described
from cellring.lab import needs
from cellring.topologies.model.plain_text import plain_text


@dataclass
class GridPlan:
    name: str
    text: str
    overrides: Overrides
    labels: dict[str, list[str]]
    trials: list[Trial] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    """What another machine would need."""
    needs_folder: bool = False


def plan_grid(
    path: Path,
    overrides: Overrides,
    is_remote: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> GridPlan:
    """Read a grid. With `is_remote` it is to run elsewhere, so this machine need not suit it.

    Raises:
        InputError, LabError: naming the first combination that cannot be run, and why.
    """
    document = Document(path)
    matrix = Matrix(document, overrides.lab_options)
    plan = GridPlan(plain_text(path.stem), document.text, overrides, matrix.labels)
    for number, combination in enumerate(matrix, 1):
        progress(f"checking the grid ({number:,} of {len(matrix):,})")
        try:
            _add(combination, plan, is_remote)
        except (InputError, LabError) as error:
            if not combination.labels:
                raise
            kind = InputError if isinstance(error, InputError) else LabError
            raise kind(f"{error} (with {described(combination.labels)})") from None
        if len(plan.trials) > MAX_RUNS:
            raise document.error(("repeats",), f"a grid takes at most {MAX_RUNS:,} runs")
    name = document.content.get("name")
    if isinstance(name, str):
        plan.name = plain_text(name)
    return plan


def _add(combination: Combination, plan: GridPlan, is_remote: bool) -> None:
    document, overrides = combination.document, plan.overrides
    drill = validated(document)
    scenario = Trial(0, {}, 1, drill.seed, document, overrides).scenario()
    plan.needs_folder |= bool(scenario.captures)
    if is_remote:
        plan.files.update(files_of(document, overrides, scenario))
        document, overrides = portable(document, overrides)
    else:
        needs.require(scenario.fabric, scenario.lab)
    for repeat in range(drill.repeats):
        number, seed = len(plan.trials) + 1, drill.seed + repeat
        plan.trials.append(Trial(number, combination.labels, repeat + 1, seed, document, overrides))
