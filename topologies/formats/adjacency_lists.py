"""Adjacency lists: on each line, a node and then its neighbours."""

import re
from itertools import chain

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.reading import Reading, mark_switches, require_few_enough_names
from cellring.topologies.formats.rows import MAX_LINES, Line, Sheet

_NODE_THEN_MARK = re.compile(r'\s*("[^"]*"|[^":]+?) ?(?::|->)(?:\s|$)(.*)', re.DOTALL)


def parse_adjacency_list(text: str, file: FileSpec) -> Reading:
    """The graph. A cable may be listed at one end or both, and a colon may follow the node."""
    sheet = Sheet(text, file)
    if any(line.attributes for line in sheet.lines):
        raise file.error("an adjacency list holds only names, and this has {...} of attributes")
    parts = [_node_and_rest(line) for line in sheet.lines]
    separator = _separator(sheet, [rest for _, rest in parts])

    stars, listed = [], 0
    for node, rest in parts:
        names = [name for name in (node, *sheet.row(rest, separator).cells) if name]
        listed += len(names)
        if listed > 2 * MAX_LINES:
            raise file.error(f"it lists more than the limit of {2 * MAX_LINES:,} names")
        stars.append(names)
    require_few_enough_names(chain.from_iterable(stars), file)

    graph = nx.Graph()
    for names in stars:
        nx.add_star(graph, names)
    mark_switches(graph)
    return Reading(graph)


def _node_and_rest(line: Line) -> tuple[str, Line]:
    """The node, if a colon or arrow sets it apart, and the rest of the line."""
    has_mark = ":" in line.text or "->" in line.text
    marked = _NODE_THEN_MARK.fullmatch(line.text) if has_mark else None
    if not marked:
        return "", line
    return marked[1].strip('" '), line._replace(text=marked[2])


def _separator(sheet: Sheet, lines: list[Line]) -> str:
    """Lines with a single name have no separator, and so say nothing about it."""
    for mark in sheet.separators:
        with_mark = [line for line in lines if mark in line.text.strip()]
        if with_mark and sheet.separator_of(with_mark) == mark:
            return mark
    return sheet.separators[-1]
