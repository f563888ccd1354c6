"""Moves labels aside where a map's places lie too close for them."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

LETTER_WIDTH, LINE_HEIGHT = 0.62, 1.8  # of the font's size, with the label's frame


class _Box(NamedTuple):
    centre: complex
    width: float
    height: float

    def overlaps(self, other: "_Box") -> bool:
        apart = self.centre - other.centre
        return (
            abs(apart.imag) < (self.height + other.height) / 2
            and abs(apart.real) < (self.width + other.width) / 2
        )


def label_offsets(places: Sequence[complex], labels: Sequence[str], font: float) -> list[complex]:
    """For each label, the shortest move that clears those before it. Everything is in points."""
    height = LINE_HEIGHT * font
    placed: list[_Box] = []
    for place, label in zip(places, labels, strict=True):
        width = LETTER_WIDTH * font * (len(label) + 1)
        for centre in _outwards_from(place, height):
            box = _Box(centre, width, height)
            if not any(box.overlaps(other) for other in placed):
                placed.append(box)
                break
    return [box.centre - place for box, place in zip(placed, places, strict=True)]


def _outwards_from(place: complex, step: float) -> Iterator[complex]:
    yield place
    for steps_out in count(1):
        for eighth in (2, 6, 1, 3, 5, 7, 0, 4):  # above and below first: labels are wide
            yield place + cmath.rect(steps_out * step * 1.05, eighth * math.pi / 4)
