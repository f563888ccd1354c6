"""Adjacency matrices, with or without the nodes' names along the top and down the side."""

from collections import Counter
from typing import NamedTuple

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.reading import Reading, mark_switches
from cellring.topologies.formats.rows import MAX_LINES, Row, Sheet

_ABOUT_NAMES = "give any names in the same order along the top and down the side"


class _Matrix(NamedTuple):
    names: list[str]
    """Empty if the file gives none."""
    rows: list[Row]


def parse_matrix(text: str, file: FileSpec) -> Reading:
    """The graph. An entry is a cable unless it is 0, blank, `-` or `inf`, and is its `value`."""
    sheet = Sheet(text, file)
    separator = sheet.separator_of(sheet.lines[:2])
    matrix = _split_off_names([sheet.row(line, separator) for line in sheet.lines])
    _require_few_enough_cables(matrix.rows, file)
    names = matrix.names or [str(number) for number in range(len(matrix.rows))]
    if len(matrix.rows) != len(names) or len(set(names)) < len(names):
        raise file.error(f"it has {len(set(names))} different names for {len(matrix.rows)} rows")

    marks = {line.number: line.text.count(separator) for line in sheet.lines}
    entries: dict[tuple[str, str], float] = {}
    for name, row in zip(names, matrix.rows, strict=True):
        ends_in_blanks = separator != " " and marks[row.number] >= len(names) - 1
        if len(row.cells) > len(names) or (len(row.cells) < len(names) and not ends_in_blanks):
            raise file.error(
                f"a matrix of {len(names)} rows needs {len(names)} entries in each, and this has "
                f"{len(row.cells)}; {_ABOUT_NAMES}, and pass over a title with skip=LINES",
                row.number,
            )
        for other, cell in zip(names, row.cells, strict=False):
            value = _entry(cell)
            if value is None:
                raise file.error(
                    f"{cell!r:.40} is not an entry: write 0 for no cable and a positive number "
                    f"for a cable; {_ABOUT_NAMES}",
                    row.number,
                )
            if value:
                entries[name, other] = value
    return Reading(_graph(names, entries))


def _require_few_enough_cables(rows: list[Row], file: FileSpec) -> None:
    """A row has few different cells, so counting is far quicker than reading each."""
    entries = 0
    for row in rows:
        entries += sum(count for cell, count in Counter(row.cells).items() if _entry(cell))
        if entries > 2 * MAX_LINES:
            raise file.error(f"it has more than the limit of {MAX_LINES:,} cables")


def could_be_matrix(rows: list[Row]) -> bool:
    """Whether it has a matrix's names, its zero diagonal or symmetry, or only ones and zeros."""
    if len(rows) < 3 or max(len(row.cells) for row in rows) < 3:
        return False
    matrix = _split_off_names(rows)
    size = len(matrix.rows)
    if max(len(row.cells) for row in matrix.rows) not in (size - 1, size):
        return all(cell in ("0", "1") for row in rows for cell in row.cells)
    value_of = {cell: _entry(cell) for cell in set().union(*(row.cells for row in matrix.rows))}
    if None in value_of.values():
        return False
    if matrix.names or all(value in (0, 1) for value in value_of.values()):
        return True
    values = [[value_of[cell] for cell in row.cells] for row in matrix.rows]
    if any(len(row) != size for row in values):
        return False
    is_symmetric = values == [list(column) for column in zip(*values, strict=True)]
    return is_symmetric or not any(row[place] for place, row in enumerate(values))


def _split_off_names(rows: list[Row]) -> _Matrix:
    if len(rows) < 2 or not all(row.cells for row in rows):
        return _Matrix([], rows)
    top, *below = rows
    side = [row.cells[0] for row in below]
    if side in (top.cells, top.cells[1:]) and len(set(side)) == len(side):
        has_corner_entry = len(top.cells) == len(rows) and _entry(top.cells[0]) is not None
        if not (has_corner_entry and top.cells[0]):
            return _Matrix(side, [Row(row.number, row.cells[1:]) for row in below])
    if len(top.cells) == len(below) and len(set(top.cells)) == len(below):
        return _Matrix(top.cells, below)
    if all(_entry(row.cells[0]) is None for row in rows):
        names = [row.cells[0] for row in rows]
        if all(len(row.cells) == len(rows) + 1 for row in rows):
            return _Matrix(names, [Row(row.number, row.cells[1:]) for row in rows])
    return _Matrix([], rows)


def _entry(cell: str) -> float | None:
    """0 for no cable, and None for what is not an entry."""
    if cell.lower() in ("0", "", "-", "inf"):
        return 0
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if value >= 0 else None


def _graph(names: list[str], entries: dict[tuple[str, str], float]) -> nx.Graph:
    is_symmetric = all(entries.get((b, a)) == value for (a, b), value in entries.items())
    graph = nx.Graph() if is_symmetric else nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(entries)
    if set(entries.values()) != {1}:
        nx.set_edge_attributes(graph, entries, "value")
    mark_switches(graph)
    return graph
