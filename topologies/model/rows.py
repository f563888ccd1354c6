"""Places the nodes of a layered fabric for drawing."""

from collections.abc import Sequence

from cellring.topologies.model.fabric import Point


def place_in_rows(node: int, rows: Sequence[range]) -> Point:
    """Each row is spread over the same width, and the first is at the bottom."""
    width = max(map(len, rows))
    level = next(level for level, row in enumerate(rows) if node in row)
    spacing = width / len(rows[level])
    return (rows[level].index(node) + 0.5) * spacing, level * max(1.5, width / 7)
