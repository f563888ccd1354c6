"""Draws a study's curves."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure

from cellring.pictures import style
from cellring.studies.sampling import StudyRow
from cellring.topologies.model.plain_text import plain_text


def study_curves(rows: Sequence[StudyRow], title: str, x_label: str) -> Figure:
    """A panel for each measure and a line for each series, within its confidence band.

    Several fabrics are what is being compared, so then they are the lines, and each series has a
    row of panels.
    """
    compares_fabrics = len({row["spec"] for row in rows}) > 1
    curves: dict[tuple[str, str, str], list[StudyRow]] = {}
    for row in rows:
        group, line = (row["series"], row["spec"]) if compares_fabrics else ("", row["series"])
        curves.setdefault((group, row["measure"], line), []).append(row)
    groups, measures, lines = (list(dict.fromkeys(each)) for each in zip(*curves, strict=True))
    looks = {
        line: {**look, "marker": marker}
        for line, look, marker in zip(lines, style.series_styles(), cycle(style.MARKERS))
    }

    figure = style.new_figure(3 + 3 * len(measures), 1.2 + 2.6 * len(groups))
    figure.suptitle(plain_text(title), size=11)
    panels = figure.subplots(len(groups), len(measures), squeeze=False)
    handles = {}
    for (group, measure, line), curve in curves.items():
        axes, look = panels[groups.index(group), measures.index(measure)], looks[line]
        percents = [100 * row["rate"] for row in curve]
        lows, highs = [row["low"] for row in curve], [row["high"] for row in curve]
        (handles[line],) = axes.plot(percents, [row["mean"] for row in curve], markersize=4, **look)
        axes.fill_between(percents, lows, highs, color=look["color"], alpha=0.15, linewidth=0)
        axes.set_xlabel(x_label)
        axes.set_title(group, size=9)
        style.tidy_axes(axes, measure)
    style.add_legend(figure, handles.values(), handles.keys(), columns=5)
    return figure
