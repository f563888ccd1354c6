"""Charts of what drills and studies measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellring.pictures import style

Data = dict[str, Any]

MAX_LINES = 6  # more streams than this are added together
MAX_LABELLED_EVENTS = 8


def timeline(story: Data, events: Sequence[Data]) -> Figure:
    """Throughput, delivery and loss over one round, with its events marked."""
    step, lines = story["step"], story["timelines"]
    panels = {
        "TCP, Mbit/s": _series(lines, "megabits", 1),
        "delivered, packets/s": _series(lines, "delivered", 1 / step),
        f"lost, per {step:g} s": _series(lines, "lost", 1),
    }
    panels = {label: series for label, series in panels.items() if series}
    figure = style.new_figure(9, 0.9 + 1.6 * len(panels))
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    looks = dict(
        zip([*(line["name"] for line in lines), "all streams"], style.series_styles(), strict=False)
    )
    handles = {}
    for axes, (label, series) in zip(all_axes, panels.items(), strict=True):
        for name, values in series.items():
            times = step * (np.arange(len(values)) + 0.5)
            (handles[name],) = axes.plot(times, values, linewidth=1.2, **looks[name])
        for event in events:
            axes.axvline(event["at"], color=style.GREY, linewidth=0.8, zorder=0)
        _tidy(axes, label)
        axes.set_ylim(0, max(1.0, axes.get_ylim()[1] * 1.05))
    if len(events) <= MAX_LABELLED_EVENTS:
        for number, event in enumerate(events):
            above = all_axes[0].get_xaxis_transform()
            height = 1.03 + 0.13 * (number % 2)
            all_axes[0].text(
                event["at"], height, event["name"][:40], transform=above, ha="center", size=8
            )
    all_axes[-1].set_xlabel("seconds")
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _series(lines: Sequence[Data], key: str, scale: float) -> dict[str, Any]:
    series = {
        line["name"]: scale * np.array(line[key], dtype=float) for line in lines if key in line
    }
    return {"all streams": sum(series.values())} if len(series) > MAX_LINES else series


def bars(values: Mapping[str, float], label: str) -> Figure:
    figure = style.new_figure(9, 0.8 + 0.24 * len(values))
    axes = figure.add_subplot()
    drawn = axes.barh(
        range(len(values)), list(values.values()), color=style.BLUE, tick_label=list(values)
    )
    axes.bar_label(drawn, fmt="{:,g}", padding=3, size=8)
    axes.invert_yaxis()
    axes.set_xlabel(label)
    _tidy(axes, "")
    return figure


def study_curves(rows: Sequence[Data], title: str, x_label: str) -> Figure:
    """A panel for each measure and a line for each series, within its confidence band."""
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    names = list(dict.fromkeys(row["series"] for row in rows))
    figure = style.new_figure(3 + 3 * len(measures), 3.8)
    figure.suptitle(title, size=11)
    all_axes = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, measure in zip(all_axes, measures, strict=True):
        for name, look, marker in zip(names, style.series_styles(), style.MARKERS, strict=False):
            chosen = [row for row in rows if (row["measure"], row["series"]) == (measure, name)]
            rate, mean, low, high = (
                np.array([row[key] for row in chosen], dtype=float)
                for key in ("rate", "mean", "low", "high")
            )
            axes.plot(100 * rate, mean, marker=marker, markersize=4, label=name, **look)
            axes.fill_between(100 * rate, low, high, color=look["color"], alpha=0.15, linewidth=0)
        axes.set_xlabel(x_label)
        _tidy(axes, measure)
    figure.legend(
        *all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure


def _tidy(axes: Axes, y_label: str) -> None:
    axes.set_ylabel(y_label, size=9)
    axes.spines[["top", "right"]].set_visible(False)
