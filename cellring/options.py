"""Declares an option once, for Python, the command line, drill files and Ryu's configuration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from cellring.errors import unknown

Options = TypeVar("Options")


@dataclass(frozen=True)
class Option:
    """What users are told of an option, and how they may write it."""

    help: str | None = None
    metavar: str | None = None
    completions: Sequence[str] = ()
    """The values that the shell offers."""
    parse: Callable[[str], object] | None = None
    """Reads the value from text, where it is not text itself."""
    is_path: bool = False
    """In a drill file, it is looked for beside that file."""
    repeats: bool = False
    """Its value is a tuple, and one item may stand for a tuple of one."""
    help_for_no: str | None = None
    """For an option that is on by default, what `--no-NAME` does."""


def declare(default: Any, option: Option) -> Any:
    """A field of a dataclass of options."""
    return field(default=default, metadata={"option": option})


def declared(options_class: type[Any]) -> dict[str, Option]:
    """Each option of such a dataclass, by name. Its default is the class's attribute."""
    return {each.name: each.metadata["option"] for each in fields(options_class)}


def options_from(options_class: type[Options], keywords: Mapping[str, Any]) -> Options:
    """Make such a dataclass from a user's keywords, any of which may be misspelt."""
    known = declared(options_class)
    for name in keywords:
        if name not in known:
            raise unknown("option", name, known)
    return options_class(**keywords)
