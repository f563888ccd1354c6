"""Declares an option once, for Python, the command line, drill files and Ryu's configuration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Option:
    """What users are told of an option, and how they may write it."""

    help: str
    metavar: str | None = None
    completions: Sequence[str] = ()
    """The values that the shell offers."""
    parse: Callable[[str], object] | None = None
    """Reads the value from text, where it is not text itself."""
    in_drill_files: bool = True


def declare(default: Any, option: Option) -> Any:
    """A field of a dataclass of options."""
    return field(default=default, metadata={"option": option})


def declared(options_class: type[Any]) -> dict[str, Option]:
    """Each option of such a dataclass, by name. Its default is the class's attribute."""
    return {each.name: each.metadata["option"] for each in fields(options_class)}
