"""Sums up a grid's runs: a row for each measure of each combination."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from cellring.grids.measures import PASSED, WHOLE_DRILL
from cellring.grids.result import RunResult, Summary
from cellring.intervals import student_interval, wilson_interval

DIGITS = 6


def summary_rows(runs: Sequence[RunResult]) -> list[dict[str, Any]]:
    by_combination: dict[tuple[tuple[str, str], ...], list[RunResult]] = defaultdict(list)
    for run in runs:
        by_combination[tuple(run["values"].items())].append(run)
    return [
        {**dict(values), **summary}
        for values, repeats in by_combination.items()
        for summary in _summaries(repeats)
    ]


def _summaries(runs: Sequence[RunResult]) -> Iterator[Summary]:
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for run in runs:
        for each in run["measured"]:
            samples[each["series"], each["measure"]].append(each["value"])
    samples[WHOLE_DRILL, PASSED] = [run["passed"] for run in runs]
    safe_rates = [run["safe_megabits"] for run in runs if run["safe_megabits"]]
    for (series, measure), values in samples.items():
        low = high = None
        if len(values) > 1:
            interval = wilson_interval if measure == PASSED else student_interval
            low, high = (round(end, DIGITS) for end in interval(values))
        yield {
            "series": series,
            "measure": measure,
            "runs": len(values),
            "mean": round(fmean(values), DIGITS),
            "low": low,
            "high": high,
            "failed_runs": sum(not run["passed"] for run in runs),
            "machine_limited_runs": sum(run["machine_limited"] for run in runs),
            "safe_megabits": min(safe_rates, default=None),
        }
