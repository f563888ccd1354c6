"""A grid's summary as a table for the terminal."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from cellring.grids.measures import NO_PATH, PASSED, RESOLUTION
from cellring.grids.result import GridResult
from cellring.reports.summary import Table, remedy
from cellring.reports.wording import milliseconds
from cellring.topologies.model.plain_text import plain_text

_SHOWN = ("completion_s", "megabits", "outage_ms", "latency_p99_ms")

Row = Mapping[str, Any]


def grid_table(result: GridResult) -> Table:
    """A row for each combination, and a column for each of the main measures."""
    names, rows = list(result["matrix"]), result["rows"]
    measures = (*_SHOWN, NO_PATH) if has_partitions(rows) else _SHOWN
    shown = [row for row in rows if row["measure"] in measures]
    columns = list(dict.fromkeys((row["series"], row["measure"]) for row in shown))
    cells = {
        (tuple(row[name] for name in names), row["series"], row["measure"]): _with_interval(row)
        for row in shown
    }
    lines = []
    for row in rows:
        if row["measure"] == PASSED:
            values = tuple(row[name] for name in names)
            passed = f"{row['runs'] - row['failed_runs']} of {row['runs']}"
            figures = [cells.get((values, *column), "-") for column in columns]
            mark = "!" if row["machine_limited_runs"] else ""
            lines.append([*map(plain_text, values), passed, *figures, mark])
    header = [*names, "passed", *(" ".join(column) for column in columns), ""]
    warning = machine_note(rows)
    notes = [resolution_note(rows), f"! marks {warning}" if warning else None]
    return Table("\n".join(filter(None, notes)) or None, list(map(plain_text, header)), lines)


def has_partitions(rows: Sequence[Row]) -> bool:
    return any(row["mean"] for row in rows if row["measure"] == NO_PATH)


def resolution_note(rows: Sequence[Row]) -> str | None:
    gaps = [row["mean"] for row in rows if row["measure"] == RESOLUTION]
    return f"Outages are timed to within {milliseconds(max(gaps))}." if gaps else None


def machine_note(rows: Sequence[Row]) -> str | None:
    """What a mark on some of these rows means; None if no row needs one."""
    if not any(row["machine_limited_runs"] for row in rows):
        return None
    safe = min((row["safe_megabits"] for row in rows if row["safe_megabits"]), default=None)
    return f"results that the machine limited, not the fabric. {remedy(safe)}"


def _with_interval(row: Row) -> str:
    if row["low"] is None:
        return _rounded(row["mean"], 4)
    return f"{_rounded(row['mean'], 4)} +- {_rounded(row['high'] - row['mean'], 2)}"


def _rounded(value: float, digits: int) -> str:
    """To that many significant digits, and with no exponent: 2,300 rather than 2.3e+03."""
    significant = Decimal(f"{value:.{digits}g}")
    return f"{significant:,f}"
