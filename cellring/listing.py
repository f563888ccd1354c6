"""Shortens a list of names for a message."""

from collections.abc import Sequence

MOST_NAMED = 8


def some_of(names: Sequence[str], most: int = MOST_NAMED, joiner: str = ", ") -> str:
    """The first few names, and a count of the rest.

    >>> some_of(["h0", "h1"]), some_of(["h0", "h1", "h2", "h3"], most=2)
    ('h0, h1', 'h0, h1 and 2 more')
    """
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return joiner.join(names[:most]) + more
