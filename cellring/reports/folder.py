"""The folder that a drill writes, and reads back."""

import json
import os
from pathlib import Path
from typing import Any

from cellring.drills.results import FORMAT
from cellring.errors import InputError
from cellring.reports import tables
from cellring.text import read_text

Data = dict[str, Any]

RESULT, PAGE = "result.json", "report.html"
_FILES = (RESULT, PAGE, "streams.csv", "events.csv", "timeline.csv", "junit.xml")


def prepare(folder: Path | None, overwrite: bool, needed: bool) -> None:
    """Find out now, rather than after the drill, whether its results can be kept."""
    if folder is None:
        if needed:
            raise InputError("a capture needs somewhere to go: give -o DIR")
        return
    earlier = [file for file in folder.glob("*") if file.name in _FILES or file.suffix == ".pcap"]
    if earlier and not overwrite:
        raise InputError(f"{folder} already has results: choose another folder, or --overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to {folder}: choose another folder")


def save(result: Data, folder: Path) -> None:
    from cellring.reports.page import page  # Matplotlib is slow to load

    (folder / RESULT).write_text(json.dumps(result))
    tables.write_csv(folder / "streams.csv", result["traffic"])
    tables.write_csv(folder / "events.csv", tables.event_rows(result))
    tables.write_csv(folder / "timeline.csv", tables.timeline_rows(result))
    tables.write_junit(folder / "junit.xml", result)
    (folder / PAGE).write_text(page({result["name"]: result}), "utf-8")


def load(path: Path) -> Data:
    """A stored result, from its file or its folder."""
    file = path / RESULT if path.is_dir() else path
    try:
        result: Data = json.loads(read_text(file, most_bytes=10**9))
        version = result["format"]
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(
            f"{file} is not a drill's result: name a folder made by `drill -o`"
        ) from None
    if version != FORMAT:
        raise InputError(
            f"{file} has format {version}, and this cellring reads {FORMAT}: upgrade it"
        )
    return result
