"""Finds places for names and tags, so that none covers another. Everything is in points."""

import cmath
import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

LETTER_WIDTH, LINE_HEIGHT, FRAME = 0.62, 1.15, 0.65  # of the font's size


class Box(NamedTuple):
    centre: complex
    width: float
    height: float

    @classmethod
    def around(cls, text: str, centre: complex, font: float) -> "Box":
        lines = text.split("\n")
        width = LETTER_WIDTH * font * (max(map(len, lines)) + 1)
        return cls(centre, width, font * (LINE_HEIGHT * len(lines) + FRAME))

    def overlaps(self, other: "Box") -> bool:
        apart = self.centre - other.centre
        return (
            abs(apart.imag) < (self.height + other.height) / 2
            and abs(apart.real) < (self.width + other.width) / 2
        )


class Space:
    def __init__(self) -> None:
        self.taken: list[Box] = []

    def is_free(self, box: Box) -> bool:
        return not any(box.overlaps(other) for other in self.taken)

    def take_nearest(self, box: Box) -> complex:
        """Take the free place that is nearest the box's own, and return its centre."""
        moved = (box._replace(centre=each) for each in _outwards_from(box.centre, box.height))
        self.taken.append(next(filter(self.is_free, moved)))
        return self.taken[-1].centre


def _outwards_from(place: complex, step: float) -> Iterator[complex]:
    yield place
    for steps_out in count(1):
        for eighth in (2, 6, 1, 3, 5, 7, 0, 4):  # above and below first: labels are wide
            yield place + cmath.rect(steps_out * step * 1.05, eighth * math.pi / 4)
