"""Refuses an edge list that could as well be something else, and says how to settle it."""

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.matrices import could_be_matrix
from cellring.topologies.formats.rows import Row, is_quantity


def refuse_other_formats(rows: list[Row], file: FileSpec) -> None:
    """Raises `InputError` if the rows could be a matrix or an adjacency list."""
    if could_be_matrix(rows):
        title, option = "an adjacency matrix", "format=matrix"
    elif _could_be_adjacency_list(rows):
        title, option = "an adjacency list, with a node and then its neighbours", "format=adjacency"
    else:
        return
    raise file.error(
        f"this may be {title}, or an edge list with further columns: "
        f"say {file.adding(option)} or {file.adding('format=edges')}"
    )


def refuse_counts(rows: list[Row], file: FileSpec) -> None:
    """Raises `InputError` if the first row could be the numbers of nodes and of cables."""
    if len(rows) < 3 or len(rows[0].cells) != 2:
        return
    first, *cables = rows
    if not all(cell.isdecimal() and len(cell) < 10 for cell in first.cells):
        return
    nodes = len({cell for row in cables for cell in row.cells[:2]})
    distinct = len({frozenset(row.cells[:2]) for row in cables})
    one, other = map(int, first.cells)
    counts_nodes_first = one >= nodes and other in (len(cables), distinct)
    if counts_nodes_first or (one, other) == (len(cables), nodes):
        raise file.error(
            f"'{one} {other}' may be the counts of nodes and cables, or a cable itself: say "
            f"{file.adding(f'skip={first.number}')} for counts, or {file.adding('skip=0')}",
            first.number,
        )


def _could_be_adjacency_list(rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    if len(rows) < 2 or len(set(firsts)) < len(firsts):
        return False
    if all(first.endswith(":") for first in firsts):
        return True
    further = {cell for row in rows for cell in row.cells[2:]}
    if not further or any(len(set(row.cells)) < len(row.cells) for row in rows):
        return False
    ends = {cell for row in rows for cell in row.cells[:2]}
    if further <= ends or any(not is_quantity(cell) for cell in further & ends):
        return True
    # Where nodes are numbers, so might weights be, but then every row would have one.
    is_ragged = len({len(row.cells) for row in rows}) > 1
    return is_ragged and all(cell.isdecimal() for cell in ends | further)
