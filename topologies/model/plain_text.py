"""Makes a user's label fit for XML, pictures and terminals."""

import re

# Control characters, and the other code points that XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain_text(text: str) -> str:
    r"""The text on one line, with one space for each run of spaces and control characters.

    >>> plain_text(" New\x00York\n")
    'New York'
    """
    return " ".join(_UNPRINTABLE.sub(" ", text).split())
