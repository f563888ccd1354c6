"""The folder that a drill writes, and reads back."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from cellring.errors import CellringError, InputError
from cellring.reports import tables
from cellring.reports.junit import write_junit
from cellring.reports.result import FORMAT, DrillResult
from cellring.text import read_text

RESULT, PAGE, LOG = "result.json", "report.html", "controller.log"
WORKLOADS, OUTPUTS = "workloads.csv", "run-[0-9]*.[0-9]*.log"
MAX_RESULT_BYTES = 10**9


class NotSavedError(CellringError, OSError):
    """A drill ran, but one of its files could not be written. `result` is what it measured."""

    result: DrillResult


def prepare(folder: Path, overwrite: bool) -> None:
    """Find out now, rather than after the drill, whether its results can be kept."""
    names = {RESULT, LOG, *_REPORT_WRITERS}
    earlier = [file for file in folder.glob("*") if file.name in names or file.suffix == ".pcap"]
    if earlier and not overwrite:
        raise InputError(f"{folder} already has results: choose another folder, or --overwrite")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to {folder}: choose another folder")


def save_result(result: DrillResult, folder: Path) -> None:
    """Write `result.json`, from which the report can be made again.

    An earlier run's files go first, so that a failure here leaves none that tells of that run.
    """
    outputs = [file.name for file in folder.glob(OUTPUTS)]
    for name in (RESULT, LOG, *_REPORT_WRITERS, *outputs):
        with suppress(OSError):  # writing will meet the same trouble, and name it
            (folder / name).unlink()
    _save(result, folder / RESULT, _write_json)


def save_log(result: DrillResult, log: str, folder: Path) -> None:
    def write(path: Path, _: DrillResult) -> None:
        path.write_text(log, "utf-8")

    if log:
        _save(result, folder / LOG, write)


def save_output(result: DrillResult, output: bytearray, path: Path) -> None:
    def write(draft: Path, _: DrillResult) -> None:
        draft.write_bytes(output)

    _save(result, path, write)


def save_reports(result: DrillResult, folder: Path, with_page: bool = True) -> None:
    for name, write in _REPORT_WRITERS.items():
        is_empty = name == WORKLOADS and not result.get("workloads")
        if not is_empty and (with_page or name != PAGE):
            _save(result, folder / name, write)


def save_page(results: Mapping[str, DrillResult], path: Path) -> None:
    """Write one page for these results. Several are compared, each under its key."""
    from cellring.reports.page import page  # Matplotlib is slow to load

    path.write_text(page(results), "utf-8")


def load(path: Path) -> DrillResult:
    """A stored result, from its file or its folder."""
    file = path / RESULT if path.is_dir() else path
    not_a_result = InputError(f"{file} is not a drill's result: name a folder made by `drill -o`")
    try:
        result: DrillResult = json.loads(read_text(file, MAX_RESULT_BYTES))
        version = result["format"]
    except (json.JSONDecodeError, KeyError, TypeError):
        raise not_a_result from None
    if version != FORMAT:
        raise InputError(
            f"{file} has format {version!r}, and this cellring reads {FORMAT}: upgrade it"
        )
    if not DrillResult.__required_keys__ <= result.keys():
        raise not_a_result
    return result


def _save(result: DrillResult, path: Path, write: Callable[[Path, DrillResult], None]) -> None:
    """The file appears whole or not at all."""
    draft = path.with_name(f".{path.name}.part")
    try:
        write(draft, result)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as cause:
        error = NotSavedError(f"cannot write {path}: {cause.strerror or cause}")
        error.result = result
        raise error from cause
    finally:
        with suppress(OSError):
            draft.unlink()


def _write_json(path: Path, result: DrillResult) -> None:
    path.write_text(json.dumps(result))


def _table_of(
    rows_of: Callable[[DrillResult], Iterable[tables.Row]],
) -> Callable[[Path, DrillResult], None]:
    return lambda path, result: tables.write_csv(path, tables.marked(rows_of(result), result))


_REPORT_WRITERS: dict[str, Callable[[Path, DrillResult], None]] = {
    "junit.xml": write_junit,
    "streams.csv": _table_of(lambda result: result["traffic"]),
    WORKLOADS: _table_of(tables.workload_rows),
    "events.csv": _table_of(tables.event_rows),
    "timeline.csv": _table_of(tables.timeline_rows),
    PAGE: lambda path, result: save_page({result["name"]: result}, path),
}
