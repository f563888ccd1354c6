"""Charts of what drills measured.

Matplotlib copies text into SVG as it is, so users' names go through `plain_text`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cellring.pictures import style
from cellring.pictures.event_labels import event_labels

Record = Mapping[str, Any]
"""A round, timeline or event, as a drill's result stores it."""

WIDTH = 9  # inches
MAX_LINES = 5  # beyond this many streams, the last line is the sum of the rest
LABEL_POINTS = 8
LETTERS_ACROSS = 100  # of an event's label, that are sure to fit along the time axis
MAX_BAR_LETTERS = 70


class Bar(NamedTuple):
    name: str
    value: float | None
    """None draws no bar. Infinity draws a hatched one that is longer than any other."""
    note: str = ""
    """Written in place of the value."""


def timeline(story: Record, events: Sequence[Record]) -> Figure:
    """Throughput, delivery and loss over one round, with its events marked.

    The first timelines get lines of their own, so give the worst first.
    """
    step, timelines = story["step"], story["timelines"]
    panels = {
        "TCP,\nMbit/s": _series(timelines, "megabits", 1),
        "delivered,\npackets/s": _series(timelines, "delivered", 1 / step),
        f"lost,\nper {step:g} s": _series(timelines, "lost", 1),
    }
    if any(any(each.get("partitioned", ())) for each in timelines):
        panels[f"no path,\nper {step:g} s"] = _series(timelines, "partitioned", 1)
    panels = {label: series for label, series in panels.items() if series}
    figure = style.new_figure(WIDTH, 1.3 + 1.4 * len(panels))
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    end = max([step * max(1, len(timelines[0]["lost"])), *(event["at"] for event in events)])
    names = dict.fromkeys(name for series in reversed(panels.values()) for name in series)
    looks = dict(zip(names, style.series_styles(), strict=False))
    lines = {}
    for axes, (label, series) in zip(all_axes, panels.items(), strict=True):
        for name, values in reversed(series.items()):  # so that the worst lies on top
            times = step * (np.arange(len(values)) + 0.5)
            (lines[name],) = axes.plot(times, values, linewidth=1.2, **looks[name])
        moments, full_height = [event["at"] for event in events], axes.get_xaxis_transform()
        axes.vlines(moments, 0, 1, style.GREY, linewidth=0.8, zorder=0, transform=full_height)
        style.tidy_axes(axes, "")
        axes.set_ylabel(label, size=9)
        axes.set_xlim(0, end)
        axes.set_ylim(0, max(1.0, axes.get_ylim()[1] * 1.05))
    marks = [(LETTERS_ACROSS * event["at"] / end, event["name"]) for event in events]
    for each in event_labels(marks, LETTERS_ACROSS):
        place, lift = (each.start / LETTERS_ACROSS, 1), (0, 4 + 1.4 * LABEL_POINTS * each.row)
        all_axes[0].annotate(
            each.text, place, lift, "axes fraction", "offset points", size=LABEL_POINTS
        )
    all_axes[-1].set_xlabel("seconds")
    style.add_legend(figure, [lines[name] for name in names], names)
    return figure


def _series(timelines: Sequence[Record], key: str, scale: float) -> dict[str, NDArray[np.float64]]:
    alone = timelines if len(timelines) <= MAX_LINES else timelines[: MAX_LINES - 1]
    rest = timelines[len(alone) :]
    series = {each["name"]: scale * np.array(each[key], float) for each in alone if key in each}
    if others := [np.array(each[key], float) for each in rest if key in each]:
        series[f"the other {len(rest):,} streams, together"] = scale * np.sum(others, axis=0)
    return series


def bars(values: Sequence[Bar], label: str) -> Figure:
    """Horizontal bars, from the top down."""
    figure = style.new_figure(WIDTH, 0.8 + 0.26 * len(values))
    axes = figure.add_subplot()
    names = [style.shortened(bar.name, MAX_BAR_LETTERS) for bar in values]
    longest = max((bar.value for bar in values if bar.value and bar.value < math.inf), default=1)
    lengths = [min(bar.value or 0, 1.1 * longest) for bar in values]
    drawn = axes.barh(range(len(values)), lengths, color=style.BLUE, tick_label=names)
    for bar, patch in zip(values, drawn, strict=True):
        if bar.value == math.inf:
            patch.set(facecolor=style.RED, edgecolor="white", hatch="//")
    texts = [bar.note or f"{bar.value:,g}" for bar in values]
    axes.bar_label(drawn, texts, padding=3, size=LABEL_POINTS)
    axes.set_xlim(0, 1.35 * longest)
    axes.invert_yaxis()
    axes.set_xlabel(style.shortened(label, LETTERS_ACROSS))
    style.tidy_axes(axes, "")
    return figure
