"""Places in an octagon-cell, and the moves between them."""

from dataclasses import dataclass
from itertools import product

Place = tuple[int, int]
"""A node as the paper names it: its line and its index on that line, both from 1."""


def is_long(line: int) -> bool:
    """Long lines hold the octagons' horizontal sides, and the short lines their vertical ones."""
    return line % 3 == 1


@dataclass(frozen=True)
class Grid:
    side: int
    """Octagons along each edge."""

    @property
    def lines(self) -> int:
        return 3 * self.side + 1

    def length(self, line: int) -> int:
        return 2 * self.side if is_long(line) else self.side + 1

    def contains(self, place: Place) -> bool:
        return 1 <= place[0] <= self.lines and 1 <= place[1] <= self.length(place[0])

    def neighbours(self, place: Place) -> list[Place]:
        line, index = place
        if is_long(line):
            along = index + 1 if index % 2 else index - 1
            near = [(line - 1, index // 2 + 1), (line, along), (line + 1, index // 2 + 1)]
        else:
            long = self.side_line(line)
            near = [(long, 2 * index - 2), (long, 2 * index - 1), (2 * line - long, index)]
        return sorted(filter(self.contains, near))

    def mirrored(self, place: Place) -> Place:
        return place[0], self.length(place[0]) + 1 - place[1]

    def side_line(self, line: int) -> int:
        """No line is a path by itself: travel along it zigzags through this one."""
        return line - 1 if line % 3 == 2 or line == self.lines else line + 1

    def step_along(self, line: int, place: Place, index: int) -> Place:
        """The next place from one on `line`'s zigzag, on the way to that line's `index`."""
        step = 1 if hops_from_left((line, index)) > hops_from_left(place) else -1
        cell, phase = divmod(hops_from_left(place) + step, 3)
        side_line = self.side_line(line)
        long, short = (line, side_line) if is_long(line) else (side_line, line)
        # The zigzag repeats: one place on the short line, then two on the long one.
        if phase == 0:
            return short, cell + 1
        return long, 2 * cell + phase

    def along(self, start: Place, index: int) -> list[Place]:
        """The paper's horizontal move, from `start` to `index` on the same line.

        >>> Grid(side=3).along((1, 1), 4)
        [(1, 1), (1, 2), (2, 2), (1, 3), (1, 4)]
        """
        path = [start]
        while path[-1] != (start[0], index):
            path.append(self.step_along(start[0], path[-1], index))
        return path


def hops_from_left(place: Place) -> int:
    """Hops from the left edge, along any zigzag that passes the place."""
    line, index = place
    return index + (index - 1) // 2 if is_long(line) else 3 * (index - 1)


def distance(one: Place, other: Place) -> int:
    """The fewest hops between two places, in closed form.

    Every place is a corner of a diamond, and the diamonds stand in a square grid.

    A step to the next diamond takes one hop, going straight through it two, and turning in it
    one. So the best routes are staircases, and only their first and last steps need choosing.

    >>> distance((1, 1), (10, 6))
    12
    """
    (start, leaving), (end, arriving) = _diamond(one), _diamond(other)
    offset = end - start
    if offset == 0:
        return _round_diamond(leaving, arriving)
    across, down = int(abs(offset.real)), int(abs(offset.imag))
    steps: dict[complex, int] = {}  # how many there are in each direction
    if across:
        steps[offset.real / across] = across
    if down:
        steps[1j * offset.imag / down] = down
    with_no_turns = 3 * (across + down) - 2

    lengths = []
    for first, last in product(steps, repeat=2):
        sideways = across + down - steps[first]
        if first == last:
            side_steps = min(steps[first] - 1, sideways)
            turns = 2 * side_steps
        else:
            turns = 2 * min(across, down) - 1
        if sideways and not turns:
            continue  # no staircase both begins and ends with this step
        at_the_ends = _round_diamond(leaving, first) + _round_diamond(-last, arriving)
        lengths.append(with_no_turns - turns + at_the_ends)
    return min(lengths)


def _diamond(place: Place) -> tuple[complex, complex]:
    """The place's diamond, and the direction in which it lies from that diamond's middle."""
    across, down = hops_from_left(place), place[0] - 1
    middle = complex(round(across / 3), round(down / 3))
    return middle, complex(across, down) - 3 * middle


def _round_diamond(corner: complex, other: complex) -> int:
    """Hops between two corners of one diamond."""
    if corner == other:
        return 0
    return 2 if corner == -other else 1
