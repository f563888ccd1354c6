"""Draws a study's curves."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from cellring.pictures import style
from cellring.studies.sampling import StudyRow
from cellring.topologies.model.plain_text import plain_text


def study_curves(rows: Sequence[StudyRow], title: str, x_label: str) -> Figure:
    """A panel for each measure and a line for each series, within its confidence band."""
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    names = list(dict.fromkeys(row["series"] for row in rows))
    figure = style.new_figure(3 + 3 * len(measures), 3.8)
    figure.suptitle(plain_text(title), size=11)
    all_axes = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, measure in zip(all_axes, measures, strict=True):
        for name, look, marker in zip(names, style.series_styles(), style.MARKERS, strict=False):
            curve = [row for row in rows if row["measure"] == measure and row["series"] == name]
            percents = [100 * row["rate"] for row in curve]
            means = [row["mean"] for row in curve]
            lows, highs = [row["low"] for row in curve], [row["high"] for row in curve]
            axes.plot(percents, means, marker=marker, markersize=4, label=name, **look)
            axes.fill_between(percents, lows, highs, color=look["color"], alpha=0.15, linewidth=0)
        axes.set_xlabel(x_label)
        style.tidy_axes(axes, measure)
    handles, labels = all_axes[0].get_legend_handles_labels()
    style.add_legend(figure, handles, labels, columns=5)
    return figure
