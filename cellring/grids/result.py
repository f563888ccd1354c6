"""The shape of a grid's result: plain dictionaries, as `grid.json` holds them."""

from typing import Any, TypedDict

FORMAT = 1


class Measured(TypedDict):
    series: str
    """The entry under `traffic`, by its name or else its kind; or `drill`."""
    measure: str
    value: float


class RunResult(TypedDict):
    run: int
    """Its number, from 1."""
    values: dict[str, str]
    """For each name in the matrix, its value as typed."""
    repeat: int
    seed: int
    passed: bool
    failures: list[str]
    machine_limited: bool
    safe_megabits: float | None
    measured: list[Measured]


class Summary(TypedDict):
    """One measure of one combination, over its runs."""

    series: str
    measure: str
    runs: int
    """Those that gave a value."""
    mean: float
    low: float | None
    high: float | None
    """With `low`, the 95% confidence interval of the mean. None for a single run."""
    failed_runs: int
    machine_limited_runs: int
    safe_megabits: float | None


class GridResult(TypedDict):
    """What `grid` returns, and `cellring drill --json` prints for a grid."""

    format: int
    name: str
    file: str
    """The drill file's text."""
    options: dict[str, Any]
    """What the caller gave in place of the file's keys."""
    matrix: dict[str, list[str]]
    passed: bool
    failures: list[str]
    interrupted: bool
    runs: list[RunResult]
    rows: list[dict[str, Any]]
    """Each has the matrix's names, and the keys of `Summary`."""
