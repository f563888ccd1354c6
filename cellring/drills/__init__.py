"""Drills: a lab, traffic through it, faults on a schedule, and an honest account of it all."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def drill(
    what: str | Path,
    output: str | Path | None = None,
    *,
    sweep: bool = False,
    overwrite: bool = False,
    progress: Callable[[str], None] = lambda _: None,
    **lab_options: Any,
) -> dict[str, Any]:
    """Run a drill file, or the default drill on a spec, and return what `--json` prints.

    Other keywords are those of `LabOptions`, and override the file's. A drill that is
    interrupted returns what it had measured, with `interrupted` set.
    """
    # Imported here, so that `import cellring` need not wait for NumPy and Pydantic.
    from cellring.drills.planning import plan
    from cellring.drills.results import result_of
    from cellring.drills.runner import Runner
    from cellring.reports.folder import prepare, save

    scenario = plan(str(what), sweep, lab_options)
    folder = None if output is None else Path(output)
    prepare(folder, overwrite, needed=bool(scenario.captures))
    result = result_of(scenario, Runner(scenario, folder, progress).run())
    if folder:
        progress("writing the report")
        save(result, folder)
    return result
