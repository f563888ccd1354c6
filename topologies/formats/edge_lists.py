"""Edge lists as people and spreadsheets write them: one cable on each line."""

import csv
import re
from pathlib import Path

import networkx as nx

from cellring.errors import InputError

_NUMBER = re.compile(r"[-+.\deE]+")
_SOURCE_HEADING = re.compile(r"source|src|from|node ?_?[1a]", re.IGNORECASE)
_TARGET_HEADING = re.compile(r"target|dst|dest|destination|to|node ?_?[2b]", re.IGNORECASE)


def parse_edge_list(text: str, path: Path) -> nx.Graph:
    """Further columns are ignored, and names like `w0` are switches. Errors name `path`."""
    lines = _lines_with_content(text)
    separator = _separator(list(lines.values()))
    rows = {number: _cells(line, separator) for number, line in lines.items()}
    columns = (0, 1)
    if rows:
        first = min(rows)
        named = _named_columns(rows[first])
        if named:
            columns = named
            del rows[first]

    graph = nx.MultiGraph()
    for number, cells in rows.items():
        ends = [cells[column] for column in columns if column < len(cells) and cells[column]]
        others = [cell for column, cell in enumerate(cells) if column not in columns]
        # Between spaces, a further word is more likely half of a name than a column.
        has_split_name = separator == " " and not all(map(_NUMBER.fullmatch, others))
        if len(ends) < 2 or has_split_name:
            raise InputError(
                f"{path}:{number}: expected the two ends of a cable; separate them the same way on "
                "every line, and quote names that have spaces"
            )
        graph.add_edge(*ends)
    switches = {node: "switch" for node in graph if re.fullmatch("w[0-9]+", node)}
    nx.set_node_attributes(graph, switches, "kind")
    return graph


def _lines_with_content(text: str) -> dict[int, str]:
    """The lines that are neither blank nor comments, by line number."""
    return {
        number: line.strip()
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip().strip(" \t,;") and not line.lstrip().startswith(("#", "%"))
    }


def _separator(lines: list[str]) -> str:
    """The first mark that every line has, outside quotes and NetworkX's `{...}` of attributes."""
    unquoted = [re.sub('"[^"]*"|{.*', "", line) for line in lines]
    for mark in "\t;,":
        if all(mark in line for line in unquoted):
            return mark
    return " "


def _cells(line: str, separator: str) -> list[str]:
    """The line's cells, or none if it cannot be split."""
    if separator == " ":
        line = re.sub(r"\s#.*|{.*", "", line.replace("\t", " ")).strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _named_columns(header: list[str]) -> tuple[int, int] | None:
    """Where the two ends are, if this is a header that names them."""
    sources = [column for column, cell in enumerate(header) if _SOURCE_HEADING.fullmatch(cell)]
    targets = [column for column, cell in enumerate(header) if _TARGET_HEADING.fullmatch(cell)]
    return (sources[0], targets[0]) if sources and targets else None
