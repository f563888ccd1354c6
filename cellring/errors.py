"""The errors that users see: each message names the cause and the remedy."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class CellringError(Exception):
    """Base of every error that is the user's or the machine's to put right."""


class InputError(CellringError, ValueError):
    """A spec, name or option that cannot be used."""


class LabError(CellringError):
    """The machine lacks something, or a lab is not in the state that a request needs."""


def unknown(what: str, given: str, known: Collection[str]) -> InputError:
    """The error for a name outside a fixed set, suggesting the nearest member."""
    near = get_close_matches(given, known, n=1)
    remedy = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {given!r}: {remedy}")


def listed(names: str | Iterable[str]) -> list[str]:
    """One name, or several. A lone string would otherwise be read letter by letter."""
    found = [names] if isinstance(names, str) else list(names)
    for name in found:
        require_name(name)
    return found


def require_name(name: object) -> None:
    if not isinstance(name, str):
        raise InputError(f'{name!r} is not a name: give a string, like "h3" or "h3-h16"')
