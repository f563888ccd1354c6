"""Does the runs that a grid still lacks, and keeps each as it ends."""

import json
import time
from collections.abc import Callable

from cellring.drills.interruptions import Interruptions
from cellring.errors import CellringError
from cellring.grids.folder import GridFolder, identity
from cellring.grids.measures import measures_of
from cellring.grids.planning import GridPlan
from cellring.grids.result import GridResult, RunResult
from cellring.grids.summary import summary_rows
from cellring.grids.trial import Trial, described, run_trial
from cellring.reports.folder import RESULT
from cellring.reports.result import DrillResult
from cellring.topologies.model.plain_text import plain_text
from cellring.workers import spread


class GridRun:
    def __init__(
        self,
        plan: GridPlan,
        folder: GridFolder | None,
        progress: Callable[[str], None],
        interruptions: Interruptions,
    ) -> None:
        self._plan, self._folder = plan, folder
        self._progress, self._interruptions = progress, interruptions
        self.interrupted = False
        self._runs: dict[int, RunResult] = {}
        for trial in plan.trials:
            if folder and (stored := folder.stored_run(trial.number)):
                self._runs[trial.number] = _run_result(trial, stored)
        self._to_do = [trial for trial in plan.trials if trial.number not in self._runs]

    def finish(self, scheduler: str | None) -> None:
        """Raises `KeyboardInterrupt` on a signal. The runs that had ended are kept."""
        self._began = time.monotonic()
        self._report_progress()
        spread(
            run_trial,
            self._to_do,
            self._keep,
            scheduler=scheduler,
            files=sorted(self._plan.files),
            needs_lab=True,
            on_failure=self._note_failure,
        )

    def result(self) -> GridResult:
        runs = [self._runs[number] for number in sorted(self._runs)]
        failures = [
            plain_text(f"{_title(run)}: {failure}") for run in runs for failure in run["failures"]
        ]
        if self.interrupted:
            done = f"{len(runs):,} of {len(self._plan.trials):,}"
            failures.insert(0, f"the grid was interrupted after {done} runs")
        return {
            **identity(self._plan),
            "name": self._plan.name,
            "matrix": self._plan.labels,
            "passed": not failures,
            "failures": failures,
            "interrupted": self.interrupted,
            "runs": runs,
            "rows": summary_rows(runs),
        }

    def _keep(self, index: int, files: dict[str, bytes]) -> None:
        trial = self._to_do[index]
        result: DrillResult = json.loads(files[RESULT])
        if result["interrupted"] and self._interruptions.received:
            raise KeyboardInterrupt
        if self._folder:
            self._folder.save_run(trial.number, files)
        self._add(_run_result(trial, result))

    def _note_failure(self, index: int, error: Exception) -> None:
        """Nothing is stored, so `resume` tries the run again."""
        run = _unmeasured(self._to_do[index])
        why = str(error) if isinstance(error, CellringError) else repr(error)
        run["failures"] = [f"could not be run: {why}"]
        self._add(run)

    def _add(self, run: RunResult) -> None:
        self._runs[run["run"]] = run
        if not run["passed"]:
            self._progress(plain_text(f"run {run['run']} failed: {run['failures'][0]}"))
        self._report_progress()
        if self._interruptions.received and len(self._runs) < len(self._plan.trials):
            raise KeyboardInterrupt

    def _report_progress(self) -> None:
        done, total = len(self._runs), len(self._plan.trials)
        step = f"{done:,} of {total:,} runs done"
        done_now = len(self._to_do) - (total - done)
        if done_now and done < total:
            seconds = (time.monotonic() - self._began) / done_now * (total - done)
            step += f", about {_roughly(seconds)} left"
        self._progress(step)


def _roughly(seconds: float) -> str:
    """
    >>> _roughly(42), _roughly(600), _roughly(9000)
    ('42 s', '10 min', '2.5 h')
    """
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _title(run: RunResult) -> str:
    return f"run {run['run']} ({described(run['values'] | {'seed': str(run['seed'])})})"


def _unmeasured(trial: Trial) -> RunResult:
    return {
        "run": trial.number,
        "values": trial.labels,
        "repeat": trial.repeat,
        "seed": trial.seed,
        "passed": False,
        "failures": [],
        "machine_limited": False,
        "safe_megabits": None,
        "measured": [],
    }


def _run_result(trial: Trial, result: DrillResult) -> RunResult:
    run = _unmeasured(trial)
    run["passed"], run["failures"] = result["passed"], result["failures"]
    run["machine_limited"] = result["machine"]["limited"]
    run["safe_megabits"] = result["machine"]["safe_megabits"]
    run["measured"] = measures_of(result)
    return run
