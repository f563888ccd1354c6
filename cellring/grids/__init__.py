"""Grids: a drill for every combination of a file's `matrix`, summed up in a table and figures."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from cellring.drills.interruptions import hold_signals, surviving_hang_up
from cellring.grids.result import GridResult


def grid(
    file: str | Path,
    output: str | Path | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    scheduler: str | None = None,
    sweep: bool = False,
    warm_up: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **lab_options: Any,
) -> GridResult:
    """Run every combination of a drill file's `matrix`, `repeats` times, each in a new lab.

    Ctrl-C ends the grid early, and it returns the runs that were done with `interrupted` set.

    Args:
        output: a folder for the runs, the summary and the figures.
        resume: keep the runs that `output` already holds, and do the rest.
        overwrite: replace them instead.
        scheduler: the address of a Dask scheduler whose workers are to do the runs.
        sweep, warm_up, progress, lab_options: as for `drill`.

    Returns:
        What `cellring drill --json` prints for a grid. A run that fails is no error: see `passed`.

    Raises:
        InputError: some combination is wrong. Nothing has been started.
        LabError: the machine lacks something, or the cluster cannot be used.

    Example:
        result = cellring.grid("shuffle-grid.yaml", "results")
        for row in result["rows"]:
            print(row["topology"], row["measure"], row["mean"])
    """
    show = surviving_hang_up(progress)
    with hold_signals() as interruptions:
        with interruptions.allowed():
            # Imported here, so that `import cellring` need not wait for NumPy and Pydantic.
            from cellring.grids.folder import GridFolder
            from cellring.grids.planning import plan_grid
            from cellring.grids.running import GridRun
            from cellring.grids.trial import Overrides

            overrides = Overrides(lab_options, sweep, warm_up)
            plan = plan_grid(Path(file), overrides, is_remote=scheduler is not None, progress=show)
            folder = GridFolder.claim(output, plan, resume, overwrite)
            run = GridRun(plan, folder, show, interruptions)
        try:
            # A drill in this process decides for itself when it may be stopped.
            with nullcontext() if scheduler is None else interruptions.allowed():
                run.finish(scheduler)
        except KeyboardInterrupt:
            run.interrupted = True
        result = run.result()
        if folder:
            show("writing the summary and figures")
            folder.save_summary(result)
    return result
