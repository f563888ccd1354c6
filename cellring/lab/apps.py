"""Reads a user's apps, without running them, to find which framework they are written for."""

import ast
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from cellring.errors import InputError
from cellring.lab.options import LabOptions

_FRAMEWORK_OF_PACKAGE = {"ryu": "ryu", "os_ken": "os-ken"}


def framework_for(options: LabOptions) -> str:
    """The framework to run: the one that the apps import, else the one asked for, else os-ken.

    Raises:
        InputError: An app is missing or has a syntax error, or two frameworks are wanted.
    """
    for file in (options.app_config, options.user_flags):
        if file and not Path(file).is_file():
            raise InputError(f"there is no file {file}")
    framework, wanted_by = options.framework, "--framework"
    for app in options.app:
        imported = _frameworks_of(app)
        if len(imported) != 1:
            continue  # it suits both, or finds its framework in a way that cannot be read
        (needed,) = imported
        if framework and framework != needed:
            raise InputError(f"{app} is written for {needed}, but {wanted_by} is for {framework}")
        framework, wanted_by = needed, app
    return framework or "os-ken"


def _frameworks_of(app: str) -> set[str]:
    package = app.partition(".")[0]
    if package in _FRAMEWORK_OF_PACKAGE and not Path(app).is_file():
        return {_FRAMEWORK_OF_PACKAGE[package]}
    file = Path(app) if Path(app).is_file() else _source_of(app, [str(Path.cwd()), *sys.path])
    if file is None:
        if app.endswith(".py") or "/" in app:
            raise InputError(f"there is no file {app}")
        return set()  # an import hook may yet find it

    # An app may take its base class from another of the user's files.
    unread, seen = [file], {file}
    found: set[str] = set()
    own_folders = [str(file.parent), str(Path.cwd())]
    while unread and not found:
        for module in _imports(unread.pop()):
            if framework := _FRAMEWORK_OF_PACKAGE.get(module.partition(".")[0]):
                found.add(framework)
            elif (source := _source_of(module, own_folders)) and source not in seen:
                seen.add(source)
                unread.append(source)
    return found


def _source_of(module: str, folders: list[str]) -> Path | None:
    origin = None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, folders) if part.isidentifier() else None
        if spec is None:
            return None
        origin, folders = spec.origin, list(spec.submodule_search_locations or ())
    return Path(origin) if origin and origin.endswith(".py") else None


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes(), file.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}: syntax error: {error}") from None
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module
