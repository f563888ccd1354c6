"""What a drill must take with it to run on another machine."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cellring.document import Document
from cellring.drills.scenario import Command, Scenario
from cellring.grids.trial import Overrides
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.workers.files import named_by

_PATH_OPTIONS = [name for name, option in declared(LabOptions).items() if option.is_path]
_MAY_NAME_FILES = {"topology", "routing", "files", *_PATH_OPTIONS}


def files_of(document: Document, overrides: Overrides, scenario: Scenario) -> Iterator[Path]:
    """The drill file, and every file or folder that it or the options name."""
    beside, here = document.path.parent, Path()
    yield document.path
    for text in _texts(document.content):
        yield from named_by(text, beside)
        if ":" in text:  # a module is looked for in the current folder too
            yield from named_by(text, here)
    for text in _texts(overrides.lab_options):
        yield from named_by(text, here)
    for workload in scenario.rounds[0].workloads:
        if isinstance(workload.task, Command):
            # An absolute path, such as a program's, means the worker's own file.
            relative = (word for word in workload.task.words if not word.startswith("/"))
            yield from filter(os.path.isfile, (beside / word for word in relative))


def portable(document: Document, overrides: Overrides) -> tuple[Document, Overrides]:
    """The same, with relative paths in place of absolute ones, since the copies lie elsewhere."""
    moved = document.with_content(_relative(document.content, document.path.parent), {})
    moved.path = Path(os.path.relpath(document.path))
    return moved, overrides._replace(lab_options=_relative(overrides.lab_options, Path()))


def _texts(settings: Mapping[str, Any]) -> Iterator[str]:
    for key in _MAY_NAME_FILES & settings.keys():
        value = settings[key]
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, str | Path):
                yield str(each)


def _relative(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def from_folder(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [from_folder(each) for each in value]
        if isinstance(value, str | Path) and Path(value).is_absolute():
            return os.path.relpath(value, folder)
        return value

    return {
        key: from_folder(value) if key in _MAY_NAME_FILES else value
        for key, value in settings.items()
    }
