"""The shortest closed walk through an octagon-cell.

Shade the octagons of the border, and inside it every other one as on a chessboard. Then shade
diamonds that tie each inner octagon to the border by a single chain. Every server now lies on
the outline of the shading, which is two cycles: the outer edge and one within. The walk takes
both, crossing between them over one cable there and back. That is N+2 hops; there is no cycle,
and a closed walk in a bipartite graph has even length, so nothing is shorter.
"""

from cellring.topologies.octagon.grid import Grid, Place

Outline = dict[Place, set[Place]]


def closed_walk(grid: Grid) -> list[Place]:
    """The places of a shortest closed walk through them all. A single octagon is a cycle.

    >>> len(closed_walk(Grid(side=1))), len(closed_walk(Grid(side=3)))
    (8, 50)
    """
    outline = _outline(grid.side)
    if grid.side == 1:
        return _follow(outline, (1, 1))
    outer, inner = _follow(outline, (2, 2)), _follow(outline, (3, 2))
    return [*outer, outer[0], *inner, inner[0]]


def _outline(side: int) -> Outline:
    outline: Outline = {}

    def shade(*corners: Place) -> None:
        # A side between two shaded faces is toggled twice, and so drops out.
        for index, corner in enumerate(corners):
            beside = {corners[index - 1], corners[(index + 1) % len(corners)]}
            outline[corner] = outline.get(corner, set()) ^ beside

    for row in range(side):
        for column in range(side):
            x, y = 3 * row + 1, column + 1
            depth = min(row, column, side - 1 - row, side - 1 - column)
            is_black_square = (row + column) % 2 == 1
            if is_black_square or depth == 0:
                right = (x, 2 * y), (x + 1, y + 1), (x + 2, y + 1), (x + 3, 2 * y)
                left = (x + 3, 2 * y - 1), (x + 2, y), (x + 1, y), (x, 2 * y - 1)
                shade(*right, *left)
            if is_black_square and depth > 1:
                shade((x, 2 * y - 1), (x + 1, y), (x, 2 * y - 2), (x - 1, y))
    return outline


def _follow(outline: Outline, start: Place) -> list[Place]:
    cycle = [start]
    previous, place = start, min(outline[start])
    while place != start:
        cycle.append(place)
        previous, place = place, min(outline[place] - {previous})
    return cycle
