"""The folder that a grid writes, and continues from."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

from cellring.errors import InputError
from cellring.grids.measures import AXIS_LABELS
from cellring.grids.planning import GridPlan
from cellring.grids.result import FORMAT, GridResult
from cellring.reports.folder import MAX_RESULT_BYTES, RESULT, load
from cellring.reports.result import DrillResult
from cellring.reports.tables import Row, write_csv
from cellring.text import read_text

GRID, SUMMARY, RUN_TABLE, RUNS = "grid.json", "summary.csv", "runs.csv", "runs"
FIGURE_SUFFIXES = (".svg", ".pdf")


class Identity(TypedDict):
    """What must be the same for stored runs to belong to a grid."""

    format: int
    file: str
    options: dict[str, Any]


def identity(plan: GridPlan) -> Identity:
    lab_options, sweep, warm_up = plan.overrides
    given = {**lab_options, "sweep": sweep or None, "warm_up": warm_up}
    options = {name: value for name, value in given.items() if value is not None}
    as_stored = json.loads(json.dumps(options, default=_name_of))
    return {"format": FORMAT, "file": plan.text, "options": as_stored}


def _name_of(value: object) -> str:
    """A function's `str` holds its address, which differs from one process to the next."""
    return getattr(value, "__qualname__", str(value))


class GridFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    @classmethod
    def claim(
        cls, output: str | Path | None, plan: GridPlan, resume: bool, overwrite: bool
    ) -> "GridFolder | None":
        """Find out now, rather than after the runs, whether their results can be kept."""
        if resume and overwrite:
            raise InputError("give --resume or --overwrite, not both")
        if output is None:
            if resume or plan.needs_folder:
                raise InputError(
                    f"{'--resume' if resume else 'a capture'} needs a folder: give -o DIR"
                )
            return None
        folder = cls(Path(output))
        earlier = list(folder._own_files())
        if earlier and resume:
            folder._require_same(identity(plan))
        elif earlier and not overwrite:
            raise InputError(
                f"{output} already has results: choose another folder, --resume or --overwrite"
            )
        folder._path.mkdir(parents=True, exist_ok=True)
        if not os.access(output, os.W_OK):
            raise InputError(f"cannot write to {output}: choose another folder")
        if not (earlier and resume):
            for path in earlier:
                _remove(path)
            folder._save_json(identity(plan))
        return folder

    def stored_run(self, number: int) -> DrillResult | None:
        """None unless the run went to its end."""
        try:
            result = load(self._run_folder(number) / RESULT)
        except (InputError, OSError):
            return None
        return None if result["interrupted"] else result

    def save_run(self, number: int, files: Mapping[str, bytes]) -> None:
        """The run's folder appears whole or not at all."""
        folder = self._run_folder(number)
        draft = folder.with_suffix(".part")
        _remove(draft)
        draft.mkdir(parents=True)
        for name, content in files.items():
            (draft / Path(name).name).write_bytes(content)
        _remove(folder)
        draft.rename(folder)

    def save_summary(self, result: GridResult) -> None:
        from cellring.grids.figures import figures  # Matplotlib is slow to load
        from cellring.pictures.style import save_for_print

        self._save_json(result)
        write_csv(self._path / SUMMARY, result["rows"])
        write_csv(self._path / RUN_TABLE, _run_rows(result))
        for measure, figure in figures(result):
            for suffix in FIGURE_SUFFIXES:
                save_for_print(figure, self._path / f"{measure}{suffix}")

    def _run_folder(self, number: int) -> Path:
        return self._path / RUNS / f"{number:04}"

    def _own_files(self) -> Iterator[Path]:
        figures = (f"{measure}{suffix}" for measure in AXIS_LABELS for suffix in FIGURE_SUFFIXES)
        paths = (self._path / name for name in (GRID, SUMMARY, RUN_TABLE, *figures))
        yield from filter(Path.exists, paths)
        for path in (self._path / RUNS).glob("[0-9]*"):
            if (path / RESULT).exists():
                yield path

    def _require_same(self, wanted: Identity) -> None:
        try:
            stored = json.loads(read_text(self._path / GRID, MAX_RESULT_BYTES))
            is_same = all(stored[key] == value for key, value in wanted.items())
        except (ValueError, KeyError, TypeError, OSError):
            raise InputError(
                f"{self._path} holds no grid to resume: choose another folder"
            ) from None
        if not is_same:
            raise InputError(
                f"the runs in {self._path} came from another file or other options: "
                f"put back those in its {GRID}, choose another folder, or --overwrite"
            )

    def _save_json(self, content: Mapping[str, object]) -> None:
        draft = self._path / f".{GRID}.part"
        draft.write_text(json.dumps(content))
        draft.replace(self._path / GRID)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _run_rows(result: GridResult) -> Iterator[Row]:
    for run in result["runs"]:
        about = {
            "run": run["run"],
            **run["values"],
            "repeat": run["repeat"],
            "seed": run["seed"],
            "passed": run["passed"],
            "machine_limited": run["machine_limited"],
            "safe_megabits": run["safe_megabits"],
        }
        if not run["measured"]:
            yield about
        for each in run["measured"]:
            yield {**about, **each}
