"""Splits text into rows of cells, for edge lists, adjacency lists and matrices."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from cellring.topologies.formats.file_spec import SEPARATORS, FileSpec
from cellring.topologies.model.plain_text import plain_text

MAX_LINES = 1_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_SEPARATORS = 20_000_000  # enough for the matrix of the largest lab

_QUOTED = r'(?<![^\s,;])"[^"]*"(?:"[^"]*")*'
_TOKEN = re.compile(
    rf"""
    (?:(?=["\#{{\n])|^)  # rules out most places at one look
    (?:(?P<quoted>{_QUOTED})
    | (?P<comment>
        ^[ \t]*(?:\#(?![,;]\w)|%|//).*  # but a header may begin `#,from,to`
        | (?<=[ ])\#(?![0-9]).*  # but `Rack #1` is a name
        | (?<=[\t,;])\#(?!\S).*  # but `#ff0000` is a cell
    )
    | (?P<attributes>(?<=[ \t,;])\{{(?:'.*)?\}})  # as NetworkX writes them
    | (?P<end>\n))
    """,
    re.VERBOSE | re.MULTILINE,
)
_TOKEN_MARKS = ('"', "#", "%", "//", "{")
_SIMPLE_CELLS = re.compile(r"[\w.+-]*")
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?[,;]*\n', re.IGNORECASE)
_NUMBER = r"[-+]?(?:[0-9][0-9.,]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_UNIT = r"%|[kmgt]?(?:b|bits?|bps|b/s|bit/s)|[muµn]?s|k?m|[gt]"
_QUANTITY = re.compile(rf"{_NUMBER} ?(?:{_UNIT})?|nan|-?inf", re.IGNORECASE)
_LONE_UNIT = re.compile(r"%|[kmgt](?:bit|bps|b/s|bit/s)|ms|us|km", re.IGNORECASE)


class Line(NamedTuple):
    """A line without its comment. It goes on over any line ends that are inside quotes."""

    number: int
    text: str
    attributes: str = ""
    """The `{'weight': 3}` at its end, if it has one."""


class Row(NamedTuple):
    number: int
    cells: list[str]
    attributes: str = ""


class Sheet:
    """The lines of a file that have content, from where its `skip` option says.

    Raises:
        InputError: There are too many lines or cells.
    """

    def __init__(self, text: str, file: FileSpec) -> None:
        self._file = file
        self._declared = SEPARATORS.get(file.options.get("separator", ""))
        skipped = int(file.options.get("skip", 0))
        if excel := _EXCEL_SEPARATOR.match(text):
            self._declared = self._declared or excel[1]
            skipped = max(skipped, 1)
        text = unicodedata.normalize("NFC", "\n".join(lines_of(text, file)[skipped:]))
        self.lines = [line for line in _lines(text, skipped + 1) if line.text.strip(' \t,;"')]

    @property
    def separators(self) -> list[str]:
        """Those that the file may have."""
        return [self._declared] if self._declared else list(SEPARATORS.values())

    def separator_of(self, lines: Sequence[Line]) -> str:
        """The first of tab, semicolon and comma that all these lines have, or else space."""
        if self._declared:
            return self._declared
        for mark in "\t;":
            if all(mark in _bare(line) for line in lines):
                return mark
        if not all("," in _bare(line) for line in lines):
            return " "
        if any(_commas_in_each_end(_bare(line)) is None for line in lines):
            return ","
        if any(_commas_in_each_end(_bare(line)) for line in lines):
            raise self._file.error(
                "the ends may be separated by the comma or by the space: say "
                f"{self._file.adding('separator=comma')} or {self._file.adding('separator=space')}",
                lines[0].number,
            )
        return " "  # the commas are all in numbers, like 0,5

    def row(self, line: Line, separator: str) -> Row:
        """The line's cells, up to the last that is not empty."""
        text = line.text
        is_short = len(text) <= csv.field_size_limit()
        if is_short and _SIMPLE_CELLS.fullmatch(text.replace(separator, "")):
            cells = text.split() if separator == " " else text.split(separator)
        else:
            cells = self._tidy_cells(line, separator)
        while cells and not cells[-1]:
            cells.pop()
        return Row(line.number, cells, line.attributes)

    def _tidy_cells(self, line: Line, separator: str) -> list[str]:
        text = line.text
        if separator == " ":
            text = re.sub(r"[^\S\n]", " ", text).strip().rstrip(",;")
            text = re.sub(f"({_QUOTED})| #.*", r"\1", text)
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise self._file.error(f"cannot split it into cells: {error}", line.number) from None
        return [plain_text(cell) for cell in cells]


def lines_of(text: str, file: FileSpec) -> list[str]:
    """The text's lines. Raises `InputError`, before much memory is used, if it is too large."""
    if text.count("\n") > MAX_LINES:
        raise file.error(f"it has more than the limit of {MAX_LINES:,} lines")
    if sum(map(text.count, SEPARATORS.values())) > MAX_SEPARATORS:
        raise file.error(f"it has more than the limit of {MAX_SEPARATORS:,} cells")
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise file.error(f"longer than the limit of {MAX_LINE_LENGTH:,} characters", number)
    return lines


def is_quantity(cell: str) -> bool:
    """Whether it is like `10`, `0,5` or `5ms`, or is a unit that stands by itself."""
    return bool(_QUANTITY.fullmatch(cell) or _LONE_UNIT.fullmatch(cell))


def _lines(text: str, number: int) -> Iterator[Line]:
    if not any(mark in text for mark in _TOKEN_MARKS):
        yield from map(Line, count(number), text.split("\n"))
        return
    text += "\n"
    start, stop, attributes = 0, None, ""
    for token in _TOKEN.finditer(text):
        if token.lastgroup != "quoted" and stop is None:
            stop = token.start()
        if token.lastgroup == "attributes":
            attributes = token[0]
        if token.lastgroup == "end":
            yield Line(number, text[start:stop], attributes)
            number += text.count("\n", start, token.end())
            start, stop, attributes = token.end(), None, ""


def _bare(line: Line) -> str:
    """Hides quoted cells, and the comma in `Oslo,+Norway`, where the plus stands for a space."""
    text = line.text
    if '"' in text or ",+" in text:
        text = re.sub(rf"{_QUOTED}|,\+(?=[^\W\d])", "_", text)
    return text.strip().rstrip(",;")


def _commas_in_each_end(text: str) -> int | None:
    """If spaces part the line into two like names and some numbers, the commas in each name."""
    words = text.split()
    if len(words) < 2 or not all(map(is_quantity, words[2:])):
        return None
    one, other = words[:2]
    if one.endswith(",") or other.startswith(",") or one.count(",") != other.count(","):
        return None
    return one.count(",")
