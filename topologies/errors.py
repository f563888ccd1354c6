"""The errors that users see: each message names the cause and the remedy."""

from collections.abc import Collection
from difflib import get_close_matches


class CellringError(Exception):
    """Base of every error that is the user's or the machine's to put right."""


class InputError(CellringError, ValueError):
    """A spec, name or option that cannot be used."""


def unknown(what: str, given: str, known: Collection[str]) -> InputError:
    """The error for a name outside a fixed set, suggesting the nearest member."""
    near = get_close_matches(given, known, n=1)
    remedy = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {given!r}: {remedy}")
