"""The errors that users see: each message names the cause and the remedy."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

# All control characters but tab and newline, and the surrogates of a file name that is not UTF-8.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def escape_controls(text: str) -> str:
    r"""The text with its control characters spelt out, so that a terminal will not act on them.

    >>> print(escape_controls("map\x1b[2J.edges"))
    map\x1b[2J.edges
    """
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class CellringError(Exception):
    """Base of every error that is the user's or the machine's to put right.

    Messages quote names and paths, so their control characters are spelt out.
    """

    def __str__(self) -> str:
        return escape_controls(super().__str__())


class InputError(CellringError, ValueError):
    """A spec, name or option that cannot be used.

    >>> import cellring
    >>> cellring.fabric("dcel,4,1")
    Traceback (most recent call last):
    cellring.errors.InputError: unknown topology 'dcel': did you mean dcell?
    """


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
