"""Finds the Python function or class that a user names as `FILE.py:NAME` or `MODULE:NAME`."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from cellring.errors import InputError, unknown
from cellring.tracebacks import users_place

_MODULE_NAME = "cellring_user_file"


@dataclass(frozen=True)
class NamedCode:
    """A file's text is kept as it was read, so that later edits cannot change a running lab."""

    place: str
    """A file's absolute path, or a module's name."""
    name: str
    source: bytes | None
    """None for a module."""

    @classmethod
    def read(cls, text: str) -> "NamedCode":
        """It runs nothing. Raises `InputError` if the text is malformed or the file unreadable."""
        place, _, name = text.rpartition(":")
        is_module = all(part.isidentifier() for part in place.split("."))
        if not name.isidentifier() or not (is_module or place.endswith(".py")):
            raise InputError(f"{text!r} names no function: write FILE.py:NAME or MODULE:NAME")
        if not place.endswith(".py"):
            return cls(place, name, None)
        path = Path(place).absolute()
        try:
            if not path.is_file():
                raise InputError(f"there is no file {place}")
            return cls(str(path), name, path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {place}: {error.strerror}") from None

    def load(self) -> Callable[..., Any]:
        """Run the code. Raises `InputError` if that fails, or if it defines no such thing."""
        with blaming(f"loading {self.place}"):
            module = import_module(self.place) if self.source is None else self._run(self.source)
        found: Callable[..., Any] | None = getattr(module, self.name, None)
        if not callable(found):
            known = [name for name, each in vars(module).items() if callable(each)]
            if not known:
                raise InputError(f"{self.place} defines no function or class")
            raise unknown(f"function or class in {self.place}:", self.name, known)
        return found

    def _run(self, source: bytes) -> ModuleType:
        folder = str(Path(self.place).parent)
        if folder not in sys.path:  # so that it can import its neighbours
            sys.path.append(folder)
        module = ModuleType(_MODULE_NAME)
        module.__file__ = self.place
        # Dataclasses look their module up. Once it is unlisted, its classes are pickled whole.
        sys.modules[_MODULE_NAME] = module
        try:
            exec(compile(source, self.place, "exec"), vars(module))
        finally:
            sys.modules.pop(_MODULE_NAME, None)
        return module


@contextmanager
def blaming(doing: str) -> Iterator[None]:
    """Turn what a user's code raises into an `InputError` that gives their file and line."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        what = ": ".join(filter(None, [type(error).__name__, str(error)]))
        place = users_place(traceback.format_exc())
        raise InputError(f"{doing} raised {what}{place}") from error
