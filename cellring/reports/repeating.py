"""The commands that repeat a run."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.reports.result import DrillResult, Faults, Origin
from cellring.reports.settings import as_typed, default_of, file_keys, file_text, lab_options

OUTPUT = "repeated"
GRAPH_FROM_PYTHON = "graph"  # the spec of a fabric that was made from a NetworkX graph


class Recipe(NamedTuple):
    commands: list[str]
    file_name: str | None
    file_text: str | None
    notes: list[str]
    """What the commands need, or cannot express."""


def recipe_for(result: DrillResult) -> Recipe:
    """For a result as it was stored, since the commands need its paths whole."""
    origin, text = result.get("origin"), file_text(result)
    path, notes = _file_to_run(result, origin) if text else (None, [])
    drill = ["drill"]
    if path or not (origin and origin["lab"]):
        drill.append(path or result["topology"])
    if result["sweep"]:
        drill.append("--sweep")
    if origin and origin["warm_up_s"] is not None:
        drill += ["--warm-up", f"{origin['warm_up_s']:g}s"]

    if origin and origin["lab"]:
        lab = ["--lab", origin["lab"]]
        commands = [["up", result["topology"], *_flags(result, _unusual(result)), *lab]]
        for baseline in result["before_events"][:1]:
            commands += ([*words, *lab] for words in _commands_that_cause(baseline["faults"]))
        commands += [[*drill, *lab, "-o", OUTPUT], ["down", *lab]]
    else:
        given = origin["overridden"] if origin else _perhaps_overridden(result)
        commands = [[*drill, *_flags(result, given), "-o", OUTPUT]]
        notes += _keys_to_remove(result, given)
    if result["topology"] == GRAPH_FROM_PYTHON:
        notes.append("The graph was made in Python: save it as a file, and name that instead.")
    if str(result["options"].get("routing")).endswith("()"):
        notes.append("The routing was a Python function: give it as FILE.py:FUNCTION instead.")
    lines = [shlex.join(["cellring", *words]) for words in commands]
    return Recipe(lines, PurePath(path).name if path else None, text, notes)


def _file_to_run(result: DrillResult, origin: Origin | None) -> tuple[str, list[str]]:
    if origin is None or origin["path"] is None:
        notes = ["Save the file below as drill.yaml, beside any files that it names."]
        if _is_a_whole_grid(result):
            notes.append("It is a grid, so the command repeats all of its runs.")
        return "drill.yaml", notes
    if origin["run_file"]:
        grid = PurePath(origin["path"])
        run = grid.with_name(f"{grid.stem}-run.yaml")
        return str(run), [f"Save the file below as {run.name}, beside {grid.name}."]
    return origin["path"], []


def _is_a_whole_grid(result: DrillResult) -> bool:
    keys = file_keys(result)
    return bool(result["file"]) and (not keys or "matrix" in keys)


def _unusual(result: DrillResult) -> list[str]:
    return [name for name, value in lab_options(result).items() if value != default_of(name)]


def _perhaps_overridden(result: DrillResult) -> list[str]:
    """Where the result does not say, every option that the command line could have changed."""
    if _is_a_whole_grid(result):
        return [name for name in _unusual(result) if f"{name}:" not in (result["file"] or "")]
    in_file = [name for name, value in file_keys(result).items() if value]
    return [name for name in declared(LabOptions) if name in (*_unusual(result), *in_file)]


def _flags(result: DrillResult, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        flag, value = name.replace("_", "-"), result["options"].get(name)
        if not isinstance(value, bool):
            for text in as_typed(name, value):
                yield from (f"--{flag}", text)
        elif value != default_of(name):
            yield f"--{flag}" if value else f"--no-{flag}"


def _keys_to_remove(result: DrillResult, overridden: Iterable[str]) -> Iterator[str]:
    """Python can put an option back to its default. Not every option has a flag that does."""
    keys = file_keys(result)
    for name in overridden:
        is_a_switch = declared(LabOptions)[name].metavar is None
        agrees = is_a_switch and str(keys.get(name)).lower() == str(default_of(name)).lower()
        if keys.get(name) and not agrees and not list(_flags(result, [name])):
            yield f"Take `{name}` out of the file first: the run did not use it."


def _commands_that_cause(faults: Faults) -> Iterator[list[str]]:
    if faults["failed"] or faults["one_way"]:
        yield ["fail", *faults["failed"], *faults["one_way"]]
    if faults["silent"]:
        yield ["fail", *faults["silent"], "--silent"]
    for site, settings in faults["degraded"].items():
        flags = (word for each in settings.split(", ") for word in f"--{each}".split())
        yield ["degrade", site, *flags]
    if faults["controller_is_stopped"]:
        yield ["fail", "controller"]
