"""Moves labels aside where a map's places lie too close for them."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import count

LETTER_WIDTH, LINE_HEIGHT = 0.62, 1.8  # of the font's size, with the label's frame


def label_offsets(places: Sequence[complex], labels: Sequence[str], font: float) -> list[complex]:
    """For each label, the shortest move that clears those before it. Everything is in points."""
    height = LINE_HEIGHT * font
    taken: list[tuple[complex, float]] = []
    for place, label in zip(places, labels, strict=True):
        width = LETTER_WIDTH * font * (len(label) + 1)
        free = (
            spot
            for spot in _outwards_from(place, height)
            if all(
                abs((spot - other).imag) >= height or abs((spot - other).real) >= (width + its) / 2
                for other, its in taken
            )
        )
        taken.append((next(free), width))
    return [spot - place for (spot, _), place in zip(taken, places, strict=True)]


def _outwards_from(place: complex, step: float) -> Iterator[complex]:
    yield place
    for ring in count(1):
        for eighth in (2, 6, 1, 3, 5, 7, 0, 4):  # above and below first: labels are wide
            yield place + cmath.rect(ring * step * 1.05, eighth * math.pi / 4)
