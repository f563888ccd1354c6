"""Results as CSV files, for spreadsheets."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import chain
from pathlib import Path

from cellring.reports.result import DrillResult
from cellring.topologies.model.plain_text import plain_text

Row = Mapping[str, object]

_SPREADS = ("latency_ms", "flow_s")  # each is percentiles, or None
_STARTS_A_FORMULA = re.compile("[-=+@]")


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Write the rows under a header of all their keys. Text stays text in a spreadsheet."""
    all_rows = [dict(_flattened(row)) for row in rows]
    columns = list(dict.fromkeys(key for row in all_rows for key in row))
    cells = ([row.get(key) for key in columns] for row in all_rows)
    path.write_text(csv_text(columns, cells), "utf-8", newline="")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in chain([header], rows))
    return text.getvalue()


def _flattened(row: Row) -> Iterator[tuple[str, object]]:
    """`latency_ms` and its `p99` make the column `latency_ms_p99`."""
    for key, value in row.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}_{part}", each) for part, each in value.items())
        elif value is not None or key not in _SPREADS:
            yield key, value


def marked(rows: Iterable[Row], result: DrillResult) -> Iterator[Row]:
    """The rows, each saying whether the machine set the result."""
    machine = result.get("machine")
    mark: Row = {}
    if machine:
        mark = {"machine_limited": machine["limited"], "safe_megabits": machine["safe_megabits"]}
    return ({**row, **mark} for row in rows)


def workload_rows(result: DrillResult) -> Iterator[Row]:
    for workload in result.get("workloads", []):
        row: dict[str, object] = dict(workload)
        if "program" in workload:
            row["program"] = {key: workload["program"][key] for key in ("host", "exit_status")}
        yield row


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    text = plain_text(value)
    return f"'{text}" if _STARTS_A_FORMULA.match(text) else text


def event_rows(result: DrillResult) -> Iterator[Row]:
    for event in result["events"]:
        for figures in event["traffic"]:
            yield {
                "event": event["name"],
                "round": event["round"],
                "at": event["at"],
                "detection_ms": event["detection_ms"],
                "repair_ms": event["repair_ms"],
                "rules_changed": event["rules_changed"],
                "stream": figures["name"],
                **{key: value for key, value in figures.items() if key != "name"},
            }


def timeline_rows(result: DrillResult) -> Iterator[Row]:
    for number, each_round in enumerate(result["rounds"], 1):
        for timeline in each_round["timelines"]:
            series = {key: values for key, values in timeline.items() if isinstance(values, list)}
            for step in range(len(timeline["lost"])):
                yield {
                    "round": number,
                    "at": round(step * each_round["step"], 1),
                    "stream": timeline["name"],
                    **{key: values[step] for key, values in series.items()},
                }
