"""Charts of what drills measured.

Matplotlib copies text into SVG as it is, so users' names go through `plain_text`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cellring.pictures import style
from cellring.topologies.model.plain_text import plain_text

Record = Mapping[str, Any]
"""A round, timeline or event, as a drill's result stores it."""

MAX_LINES = 6  # more streams than this are added together
ALL_STREAMS = "all streams"
MAX_LABELLED_EVENTS = 8
MAX_EVENT_LETTERS = 40


def timeline(story: Record, events: Sequence[Record]) -> Figure:
    """Throughput, delivery and loss over one round, with its events marked."""
    step, timelines = story["step"], story["timelines"]
    panels = {
        "TCP, Mbit/s": _series(timelines, "megabits", 1),
        "delivered, packets/s": _series(timelines, "delivered", 1 / step),
        f"lost, per {step:g} s": _series(timelines, "lost", 1),
    }
    panels = {label: series for label, series in panels.items() if series}
    figure = style.new_figure(9, 0.9 + 1.6 * len(panels))
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    names = [*(each["name"] for each in timelines), ALL_STREAMS]
    looks = dict(zip(names, style.series_styles(), strict=False))
    lines = {}
    for axes, (label, series) in zip(all_axes, panels.items(), strict=True):
        for name, values in series.items():
            times = step * (np.arange(len(values)) + 0.5)
            (lines[name],) = axes.plot(times, values, linewidth=1.2, **looks[name])
        for event in events:
            axes.axvline(event["at"], color=style.GREY, linewidth=0.8, zorder=0)
        style.tidy_axes(axes, label)
        axes.set_ylim(0, max(1.0, axes.get_ylim()[1] * 1.05))
    if len(events) <= MAX_LABELLED_EVENTS:
        _label_events(all_axes[0], events)
    all_axes[-1].set_xlabel("seconds")
    style.add_legend(figure, lines.values(), lines.keys())
    return figure


def _series(timelines: Sequence[Record], key: str, scale: float) -> dict[str, NDArray[np.float64]]:
    series = {
        each["name"]: scale * np.array(each[key], dtype=float) for each in timelines if key in each
    }
    if len(series) > MAX_LINES:
        return {ALL_STREAMS: np.sum(list(series.values()), axis=0)}
    return series


def _label_events(axes: Axes, events: Sequence[Record]) -> None:
    """Above the axes, on two rows in turn so that close events do not collide."""
    for number, event in enumerate(events):
        height = 1.03 if number % 2 == 0 else 1.16
        name = plain_text(event["name"])[:MAX_EVENT_LETTERS]
        axes.text(
            event["at"], height, name, transform=axes.get_xaxis_transform(), ha="center", size=8
        )


def bars(values: Mapping[str, float], label: str) -> Figure:
    """A horizontal bar for each name, from the top down."""
    figure = style.new_figure(9, 0.8 + 0.24 * len(values))
    axes = figure.add_subplot()
    names = [plain_text(name) for name in values]
    drawn = axes.barh(range(len(values)), list(values.values()), color=style.BLUE, tick_label=names)
    axes.bar_label(drawn, fmt="{:,g}", padding=3, size=8)
    axes.invert_yaxis()
    axes.set_xlabel(plain_text(label))
    style.tidy_axes(axes, "")
    return figure
