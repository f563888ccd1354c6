"""Results as CSV files, for spreadsheets."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cellring.reports.result import DrillResult
from cellring.topologies.model.plain_text import plain_text

Row = Mapping[str, object]

_STARTS_A_FORMULA = re.compile("[-=+@]")


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Write the rows under a header of all their keys. Text stays text in a spreadsheet."""
    all_rows = list(rows)
    columns = list(dict.fromkeys(key for row in all_rows for key in row))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for row in all_rows:
            writer.writerow({key: _cell(value) for key, value in row.items()})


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
