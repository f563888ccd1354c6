"""Edge lists as people and spreadsheets write them: one cable on each line."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec, formats_read
from cellring.topologies.formats.headers import Header, find_header
from cellring.topologies.formats.other_readings import refuse_counts, refuse_other_formats
from cellring.topologies.formats.reading import Reading, mark_switches, require_few_enough_names
from cellring.topologies.formats.rows import Line, Row, Sheet, is_quantity

_ARROWS = {"-", "--", "->", "-->", "<->", "<-->", "\N{EN DASH}", "→", "↔"}


def parse_edge_list(text: str, file: FileSpec) -> Reading:
    """The graph. Further columns become attributes, under their headings or as `column 3`."""
    sheet = Sheet(text, file)
    reading = Reading(nx.MultiGraph())
    header = find_header(sheet, file)
    if header:
        body = sheet.lines[header.place + 1 :]
        separator = sheet.separator_of(body) if header.separator == " " else header.separator
        # The header comes again where files were joined.
        cables = (row for row in _rows(sheet, body, separator) if row.cells != header.row.cells)
        rows = _within_limit(cables, header.ends, file)
        if _heads_the_rows(header, sheet, rows) or "source" in file.options:
            reading.notes += _notes_on(header)
            _add_cables(reading.graph, rows, separator, header, file)
            return reading
        if not header.is_like_a_cable:
            reading.notes.append(
                f"read line {header.row.number} as a cable, since its words are nodes on others"
            )

    separator = _separator_without_header(sheet)
    rows = _within_limit(_rows(sheet, sheet.lines, separator), (0, 1), file)
    if "format" not in file.options:
        refuse_other_formats(rows, file)
    if "skip" not in file.options:
        refuse_counts(rows, file)
    _add_cables(reading.graph, rows, separator, None, file)
    if rows and _names(rows[:1], (0, 1)).isdisjoint(_names(rows[1:], (0, 1))):
        reading.if_disconnected = _advice_on_heading(rows[0], file)
    return reading


def _separator_without_header(sheet: Sheet) -> str:
    """If only the first line lacks a comma or semicolon, that is the line to be blamed."""
    separator = sheet.separator_of(sheet.lines)
    if separator == " " and len(sheet.lines) > 2:
        of_the_rest = sheet.separator_of(sheet.lines[1:])
        if of_the_rest in ",;":
            return of_the_rest
    return separator


def _rows(sheet: Sheet, lines: Iterable[Line], separator: str) -> Iterator[Row]:
    for line in lines:
        row = sheet.row(line, separator)
        if len(row.cells) > 2 and row.cells[1] in _ARROWS:
            del row.cells[1]
        if row.cells:
            yield row


def _within_limit(rows: Iterator[Row], ends: Sequence[int], file: FileSpec) -> list[Row]:
    """All the rows. It stops at the first that names one server too many."""
    to_count, to_keep = tee(rows)
    require_few_enough_names(_ends_in(to_count, ends), file)
    return list(to_keep)


def _ends_in(rows: Iterable[Row], ends: Sequence[int]) -> Iterator[str]:
    return (row.cells[end] for row in rows for end in ends if end < len(row.cells))


def _names(rows: Iterable[Row], ends: Sequence[int]) -> set[str]:
    return set(_ends_in(rows, ends))


def _heads_the_rows(header: Header, sheet: Sheet, rows: list[Row]) -> bool:
    """A fabric is connected, so a line is a cable only if one of its ends is on another too."""
    title = [sheet.row(line, header.separator) for line in sheet.lines[: header.place]]
    title = [row for row in title if len(row.cells) > 1]
    above, own, below = (_names(part, header.ends) for part in (title, [header.row], rows))
    if own.isdisjoint(above | below) and above.isdisjoint(below):
        return True
    # Its ends are nodes as well, but a word above a column of numbers is still a heading.
    columns = zip(header.row.cells[2:], *(row.cells[2:] for row in rows), strict=False)
    for heading, *values in columns:
        if not title and not is_quantity(heading) and all(map(is_quantity, values)):
            return True
    return False


def _notes_on(header: Header) -> list[str]:
    notes = []
    if header.place:
        notes.append(f"skipped {header.place} line(s) of title above the header")
    if header.is_like_a_cable:
        notes.append(f"read line {header.row.number} as the header")
    return notes


def _add_cables(
    graph: nx.Graph, rows: list[Row], separator: str, header: Header | None, file: FileSpec
) -> None:
    ends = header.ends if header else (0, 1)
    headings = header.row.cells if header else []
    for row in rows:
        cells = dict(enumerate(row.cells))
        one, other = (cells.pop(end, "") for end in ends)
        # Between spaces, a word in a column with no heading may be half of a name.
        unheaded = [cell for column, cell in cells.items() if column >= len(headings)]
        has_stray_word = separator == " " and not all(map(is_quantity, unheaded))
        if header and not (one and other):
            empty = headings[ends[1] if one else ends[0]]
            raise file.error(f"a cable needs two ends, and {empty!r} is empty", row.number)
        if not (one and other) or (has_stray_word and "format" not in file.options):
            raise file.error(_advice_on_row(row, row is rows[0] and not header, file), row.number)
        if one.count("(") > one.count(")") and ")" in other:
            raise file.error(f"{one!r} is only part of a name: quote each name", row.number)
        if separator == " " and one.endswith((",", ";")):
            raise file.error("separate the ends the same way on every line", row.number)
        data = {_heading(column, headings): cell for column, cell in cells.items() if cell}
        graph.add_edges_from([(one, other, data | _networkx_attributes(row))])
    mark_switches(graph)


def _heading(column: int, headings: list[str]) -> str:
    heading = headings[column] if column < len(headings) else ""
    return heading if heading and headings.count(heading) == 1 else f"column {column + 1}"


def _networkx_attributes(row: Row) -> dict[str, Any]:
    if not row.attributes:
        return {}
    try:
        return dict(ast.literal_eval(row.attributes))
    except (ValueError, SyntaxError, TypeError):
        return {"the {...} of attributes": row.attributes}


def _advice_on_row(row: Row, is_first: bool, file: FileSpec) -> str:
    found = " | ".join(row.cells)
    advice = [
        f"expected the two ends of a cable, but found {found!r:.80}",
        "separate them the same way on every line, and quote names that have spaces",
    ]
    if len(row.cells) > 2 and "format" not in file.options:
        advice.append(f"if words may follow the ends, say {file.adding('format=edges')}")
    if is_first:
        advice.append(f"if this line is a title, say {file.adding(f'skip={row.number}')}")
    return f"{'; '.join(advice)}. Besides, {formats_read()}"


def _advice_on_heading(row: Row, file: FileSpec) -> str:
    skip = file.adding(f"skip={row.number}")
    return f"if line {row.number} is a header or a title, say {skip}"
