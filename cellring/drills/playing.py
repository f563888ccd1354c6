"""Runs a scenario, and stores what could not be made again."""

from collections.abc import Callable
from pathlib import Path

from cellring.drills.interruptions import Interruptions
from cellring.drills.results import result_of
from cellring.drills.runner import Runner
from cellring.drills.scenario import Scenario
from cellring.lab.api import Lab
from cellring.reports.folder import save_log, save_output, save_result
from cellring.reports.result import DrillResult


def play(
    scenario: Scenario,
    running: Lab | None,
    folder: Path | None,
    progress: Callable[[str], None],
    interruptions: Interruptions,
) -> DrillResult:
    """`folder` gets the result, the controller's log, captures and programs' output."""
    record = Runner(scenario, running, folder, progress, interruptions).run()
    result = result_of(scenario, record)
    if folder:
        save_result(result, folder)
        save_log(result, record.log, folder)
        for workload in result["workloads"]:
            if "program" in workload:
                program = record.rounds[workload["round"] - 1].programs[workload["name"]]
                save_output(result, program.output, folder / workload["program"]["output_file"])
    return result
