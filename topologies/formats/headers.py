"""Finds the header of an edge list, and the two columns that hold the ends of each cable."""

import re
from typing import NamedTuple

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.rows import Line, Row, Sheet

MAX_TITLE_LINES = 10

_THING = "(?:node|vertex|site|switch|router|host|server|device|city|endpoint|end|name|id)"
_SOURCE = re.compile(f"{_THING}?(?:source|src|from|origin|start){_THING}*")
_TARGET = re.compile(f"{_THING}?(?:target|dst|dest|destination|to|end){_THING}*")
_FIRST = re.compile(f"{_THING}[1a]|a{_THING}|u")
_SECOND = re.compile(f"{_THING}[2bz]|[bz]{_THING}|v")


class Header(NamedTuple):
    place: int
    """Among the sheet's lines. Those above it are a title."""
    row: Row
    separator: str
    ends: tuple[int, int]
    is_like_a_cable: bool
    """Whether its headings could well be nodes, as `switch1` and `switch2` could."""


def find_header(sheet: Sheet, file: FileSpec) -> Header | None:
    """The first line near the top with headings for both ends.

    Raises:
        InputError: The file's `source` and `target` options are in no such line.
    """
    chosen = [file.options[end] for end in ("source", "target") if end in file.options]
    if len(chosen) == 1:
        raise file.error("give the headings of both ends, as in source=Von,target=Nach")
    patterns = [(_SOURCE, _TARGET), (_FIRST, _SECOND)]
    if chosen:
        source, target = (re.compile(_letters_and_digits(heading)) for heading in chosen)
        patterns = [(source, target)]

    for place, line in enumerate(sheet.lines[: MAX_TITLE_LINES + 1]):
        for separator in sheet.separators:
            row = sheet.row(line, separator)
            if separator == " " and _is_prose(row, sheet.lines[place + 1 : place + 2]):
                continue
            for source, target in patterns:
                one, other = _column_like(source, row), _column_like(target, row)
                if one is not None and other is not None and one != other:
                    return Header(place, row, separator, (one, other), source is _FIRST)
    if chosen:
        raise file.error(f"no line near the top has the headings {chosen[0]!r} and {chosen[1]!r}")
    return None


def _is_prose(words: Row, below: list[Line]) -> bool:
    """A title such as "Cables from Oslo to Rome" has more words than the line below it."""
    return any(len(words.cells) > len(line.text.split()) + 1 for line in below)


def _column_like(pattern: re.Pattern[str], row: Row) -> int | None:
    for column, cell in enumerate(row.cells):
        if pattern.fullmatch(_letters_and_digits(cell)):
            return column
    return None


def _letters_and_digits(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
