"""Drills: a lab, traffic through it, faults on a schedule, and a verdict on what was measured."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellring.drills.interruptions import hold_signals, surviving_hang_up
from cellring.drills.setting import Setting
from cellring.errors import InputError
from cellring.lab.api import Lab
from cellring.reports.folder import prepare, save_reports
from cellring.reports.result import DrillResult, Origin
from cellring.topologies.spec import Spec
from cellring.units import seconds


def drill(
    what: "Spec | None" = None,
    output: str | Path | None = None,
    *,
    sweep: bool = False,
    overwrite: bool = False,
    lab: Lab | str | None = None,
    warm_up: float | str | None = None,
    progress: Callable[[str], None] = lambda _: None,
    **lab_options: Any,
) -> DrillResult:
    """Build a lab, break it under traffic, and remove it.

    Ctrl-C ends the drill early, and it returns what it had measured with `interrupted` set.
    SIGTERM and SIGHUP also end it early, and take their usual effect once the files are written.

    Args:
        what: a `.yaml` drill file; or, for the default drill, a spec, graph or `Fabric`.
        output: a folder for the result, the report and any captures.
        sweep: cut every cable in turn, in place of the drill's own events.
        overwrite: replace the results that `output` already holds.
        lab: a lab that is already up, or its name. It is left with the faults that it had.
        warm_up: under another controller, the most seconds to wait for traffic to flow.
        progress: called with a few words at each step.
        lab_options: the fields of `LabOptions`, which override the file's.

    Returns:
        What `cellring drill --json` prints. A drill that fails is no error: see `passed`.

    Raises:
        InputError: the file, the spec or an option is wrong. Nothing has been started.
        LabError: the machine lacks something, or the lab did not start.
        NotSavedError: a file could not be written. The error's `result` has the measurements.

    Example:
        result = cellring.drill("dcell,4,1", "results", routing="native")
        assert result["passed"], result["failures"]
        print(max(event["outage_ms"] for event in result["events"]))
    """
    show = surviving_hang_up(progress)
    folder = None if output is None else Path(output)
    with hold_signals() as interruptions:
        with interruptions.allowed():
            # Imported here, so that `import cellring` need not wait for NumPy and Pydantic.
            from cellring.drills.planning import is_drill_file, plan
            from cellring.drills.playing import play

            running = Lab.attach(lab) if isinstance(lab, str) else lab
            scenario = plan(what, sweep, Setting(running, lab_options))
        if warm_up is not None:
            limit = seconds(warm_up) if isinstance(warm_up, str) else warm_up
            scenario = replace(scenario, warm_up=limit)
        origin: Origin = {
            "path": str(what) if is_drill_file(what) else None,
            "overridden": list(lab_options),
            "warm_up_s": None if warm_up is None else scenario.warm_up,
            "lab": running.name if running else None,
            "run_file": None,
        }
        scenario = replace(scenario, origin=origin)
        if folder:
            prepare(folder, overwrite)
        elif scenario.captures:
            raise InputError("a capture needs somewhere to go: give -o DIR")
        result = play(scenario, running, folder, show, interruptions)
        if folder:
            show("writing the report")
            save_reports(result, folder)
    return result
