"""Results for spreadsheets and for CI servers."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Data = dict[str, Any]


def write_csv(path: Path, rows: Iterable[Data]) -> None:
    listed = list(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in listed for key in row)))
        writer.writeheader()
        writer.writerows({key: _cell(value) for key, value in row.items()} for row in listed)


def _cell(value: object) -> object:
    text = "; ".join(value) if isinstance(value, list) else value
    looks_like_a_formula = isinstance(text, str) and re.match(r"\s*[-=+@]|[\t\r]", text)
    return f"'{text}" if looks_like_a_formula else text


def event_rows(result: Data) -> Iterator[Data]:
    for event in result["events"]:
        about = {
            key: event[key] for key in ("round", "at", "detection_ms", "repair_ms", "rules_changed")
        }
        for tally in event["traffic"]:
            figures = {key: value for key, value in tally.items() if key != "name"}
            yield {"event": event["name"], **about, "stream": tally["name"], **figures}


def timeline_rows(result: Data) -> Iterator[Data]:
    for number, story in enumerate(result["rounds"], 1):
        for line in story["timelines"]:
            for at in range(len(line["lost"])):
                figures = {key: values[at] for key, values in line.items() if key != "name"}
                yield {
                    "round": number,
                    "at": round(at * story["step"], 1),
                    "stream": line["name"],
                    **figures,
                }


def write_junit(path: Path, result: Data) -> None:
    tests, name = result["tests"], _xml_safe(result["name"])
    failed = sum(map(bool, tests.values()))
    suite = ElementTree.Element("testsuite", name=name, tests=str(len(tests)), failures=str(failed))
    for test, reasons in tests.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=_xml_safe(test))
        if reasons:
            ElementTree.SubElement(case, "failure", message=_xml_safe("; ".join(reasons)))
    ElementTree.ElementTree(suite).write(path, "utf-8", xml_declaration=True)


def _xml_safe(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", text)
