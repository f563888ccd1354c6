"""Places the labels of events along a time axis, so that none overlaps and none is left out.

Places and widths are in letters.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cellring.topologies.model.plain_text import plain_text

MAX_ROWS = 3


class Label(NamedTuple):
    text: str
    start: float
    row: int

    @property
    def end(self) -> float:
        return self.start + len(self.text) + 1  # with a space after it


def event_labels(events: Sequence[tuple[float, str]], width: float) -> list[Label]:
    """Numbers and names if they all fit. Otherwise numbers, with a range for those that crowd.

    Args:
        events: the place and name of each, in order.

    >>> [label.text for label in event_labels([(10, "fail h1"), (11, "restore h1")], 100)]
    ['1 fail h1', '2 restore h1']
    >>> [label.text for label in event_labels([(10, "flap")] * 9 + [(50, "fail h1")], 100)]
    ['1-9', '10']
    """
    return _with_names(events, width) or _numbers([place for place, _ in events])


def _with_names(events: Sequence[tuple[float, str]], width: float) -> list[Label] | None:
    labels = []
    row_ends = [0.0] * MAX_ROWS
    for number, (place, name) in enumerate(events, 1):
        text = f"{number} {plain_text(name)}"
        start = min(place, width - len(text))
        free_rows = [row for row, end in enumerate(row_ends) if end <= start]
        if not free_rows:
            return None
        labels.append(Label(text, start, free_rows[0]))
        row_ends[free_rows[0]] = labels[-1].end
    return labels


def _numbers(places: Sequence[float]) -> list[Label]:
    labels: list[Label] = []
    first = 1
    for number, place in enumerate(places, 1):
        if labels and place < labels[-1].end:
            labels[-1] = labels[-1]._replace(text=f"{first}-{number}")
        else:
            first = number
            labels.append(Label(str(number), place, 0))
    return labels
