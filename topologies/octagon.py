"""The octagon-cell: a square of octagons, with a diamond wherever four of them meet."""

from topologies.errors import InputError
from topologies.fabric import Fabric, dotted
from topologies.ring import Ring

Place = tuple[int, int]
"""A node as the paper names it: its line and its index on that line, both from 1."""

MAX_DEPTH = 1_000_000


class Octagon(Fabric):
    """Depth d has 2d-1 octagons a side. Labels are `line.index`, as in `1.3`.

    Every third line, from the first, is long and holds the octagons' horizontal sides. The two
    short lines between hold their vertical sides.
    """

    example = "octagon,2"
    connectivity = 2

    def __init__(self, d: int) -> None:
        self.spec = f"octagon,{d}"
        if not 1 <= d <= MAX_DEPTH:
            raise InputError(f"{self.spec}: d must be 1 to {MAX_DEPTH:,}; try {self.example}")
        self.side = 2 * d - 1
        self.lines = 6 * d - 2
        self.servers = 8 * d * self.side
        self.cable_count = 4 * self.side * (3 * d - 1)
        self.diameter = 8 * d - 4
        self._line_starts = (0, 2 * self.side, 3 * self.side + 1)
        self._per_three_lines = 4 * self.side + 2

    def place(self, server: int) -> Place:
        band, offset = divmod(server, self._per_three_lines)
        line = sum(offset >= start for start in self._line_starts)
        return 3 * band + line, offset - self._line_starts[line - 1] + 1

    def at(self, place: Place) -> int:
        band, line = divmod(place[0] - 1, 3)
        return band * self._per_three_lines + self._line_starts[line] + place[1] - 1

    def holds(self, place: Place) -> bool:
        line, index = place
        length = 2 * self.side if line % 3 == 1 else self.side + 1
        return 1 <= line <= self.lines and 1 <= index <= length

    def attached(self, node: int) -> list[int]:
        line, index = self.place(node)
        if line % 3 == 1:
            along = index + 1 if index % 2 else index - 1
            near = [(line - 1, index // 2 + 1), (line, along), (line + 1, index // 2 + 1)]
        else:
            long, short = (line - 1, line + 1) if line % 3 == 2 else (line + 1, line - 1)
            near = [(long, 2 * index - 2), (long, 2 * index - 1), (short, index)]
        return sorted(self.at(place) for place in near if self.holds(place))

    def label(self, server: int) -> str:
        return "{}.{}".format(*self.place(server))

    def labelled(self, label: str) -> int | None:
        match dotted(label, 2):
            case [line, index] if self.holds((line, index)):
                return self.at((line, index))
        return None

    def ring(self) -> Ring:
        """The one octagon of depth 1, and beyond that a closed walk of N+2 hops, the optimum.

        Shade the octagons of the border, and inside it every other one as on a chessboard. Then
        shade diamonds that tie each inner octagon to the border by a single chain. Every server
        now lies on the outline of the shading, which is two cycles: the outer edge and one
        within. The walk takes both, crossing between them over one cable there and back.
        """
        outline = self._outline()
        outer = _follow(outline, (2, 2) if self.side > 1 else (1, 1))
        if self.side == 1:
            return Ring("cycle", [self.at(place) for place in outer])
        inner = _follow(outline, (3, 2))
        return Ring("walk", [self.at(place) for place in (*outer, outer[0], *inner, inner[0])])

    def _outline(self) -> dict[Place, set[Place]]:
        outline: dict[Place, set[Place]] = {}

        def shade(*corners: Place) -> None:
            # A side between two shaded faces is toggled twice, and so drops out.
            for index, corner in enumerate(corners):
                beside = {corners[index - 1], corners[(index + 1) % len(corners)]}
                outline[corner] = outline.get(corner, set()) ^ beside

        last = self.side - 1
        for row in range(self.side):
            for column in range(self.side):
                x, y = 3 * row + 1, column + 1
                depth = min(row, column, last - row, last - column)
                dark = (row + column) % 2
                if dark or depth == 0:
                    right = (x, 2 * y), (x + 1, y + 1), (x + 2, y + 1), (x + 3, 2 * y)
                    left = (x + 3, 2 * y - 1), (x + 2, y), (x + 1, y), (x, 2 * y - 1)
                    shade(*right, *left)
                if dark and depth > 1:
                    shade((x, 2 * y - 1), (x + 1, y), (x, 2 * y - 2), (x - 1, y))
        return outline


def _follow(outline: dict[Place, set[Place]], start: Place) -> list[Place]:
    cycle = [start, min(outline[start])]
    while (onward := min(outline[cycle[-1]] - {cycle[-2]})) != start:
        cycle.append(onward)
    return cycle
