"""Draws a grid's summary: a figure for each measure, with a panel for each entry that has it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from textwrap import fill
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cellring import units
from cellring.errors import InputError
from cellring.grids.measures import AXIS_LABELS, NO_PATH
from cellring.grids.result import GridResult
from cellring.grids.table import Row, has_partitions, machine_note, resolution_note
from cellring.pictures import style
from cellring.reports.names import distinct_tails
from cellring.topologies.model.plain_text import plain_text

PANEL_WIDTH, PANEL_HEIGHT = 3.5, 2.5  # inches: one column of a two-column paper
MAX_PANELS, PANELS_ACROSS, MAX_LINES = 12, 2, 24
TEXT_POINTS = 8
MAX_LETTERS = 50
LOGARITHMIC_FROM = 20  # times the least value
SPREAD = 0.06  # of the axis, over which one value's points are set apart


class _Axis(NamedTuple):
    name: str
    positions: dict[str, float]
    is_numeric: bool


def figures(result: GridResult) -> Iterator[tuple[str, Figure]]:
    matrix, all_rows = _without_folders(result)
    axis = _horizontal_axis(matrix)
    line_names = [name for name, values in matrix.items() if len(values) > 1 and name != axis.name]
    for measure in AXIS_LABELS:
        rows = [row for row in all_rows if row["measure"] == measure]
        if rows and (measure != NO_PATH or has_partitions(rows)):
            note = resolution_note(all_rows) if measure in ("outage_ms", NO_PATH) else None
            yield measure, _figure(rows, axis, line_names, note)


def _without_folders(result: GridResult) -> tuple[dict[str, list[str]], list[Row]]:
    """The matrix and the rows, with the absolute paths among their values cut short."""
    given = result["matrix"]
    matrix = {name: distinct_tails(values) for name, values in given.items()}
    return matrix, [
        row | {name: matrix[name][given[name].index(row[name])] for name in matrix}
        for row in result["rows"]
    ]


def _horizontal_axis(matrix: Mapping[str, list[str]]) -> _Axis:
    """The last name whose values are all quantities, or else the first that has several."""
    varied = {name: values for name, values in matrix.items() if len(values) > 1}
    for name, values in reversed(varied.items()):
        if numbers := _quantities(values):
            if min(numbers) > 0 and max(numbers) >= LOGARITHMIC_FROM * min(numbers):
                numbers = [math.log(number) for number in numbers]
            least, span = min(numbers), max(numbers) - min(numbers)
            shares = [(number - least) / span for number in numbers]
            return _Axis(name, dict(zip(values, shares, strict=True)), is_numeric=True)
    name, values = next(iter((varied or matrix).items()), ("", [""]))
    shares = [(place + 0.5) / len(values) for place in range(len(values))]
    return _Axis(name, dict(zip(values, shares, strict=True)), is_numeric=False)


def _quantities(values: Sequence[str]) -> list[float] | None:
    readers: list[Callable[[str], float]] = [
        _number,
        units.seconds,
        units.megabits,
        units.byte_count,
    ]
    for read in readers:
        with suppress(InputError):
            numbers = [read(value) for value in values]
            return numbers if len(set(numbers)) == len(numbers) else None
    return None


def _number(text: str) -> float:
    if not re.fullmatch(r"[0-9]{0,18}\.?[0-9]{1,18} *%?", text):
        raise InputError(f"{text!r} is not a number")
    return float(text.removesuffix("%"))


def _figure(
    rows: Sequence[Row], axis: _Axis, line_names: Sequence[str], note: str | None
) -> Figure:
    def line_of(row: Row) -> str:
        return ", ".join(_line_label(name, row[name]) for name in line_names)

    all_panels = list(dict.fromkeys(row["series"] for row in rows))
    all_lines = list(dict.fromkeys(map(line_of, rows)))
    panels, lines = all_panels[:MAX_PANELS], all_lines[:MAX_LINES]
    notes = _notes(rows, is_cut_short=(panels, lines) != (all_panels, all_lines))
    if note:
        notes.append(note)
    across = min(len(panels), PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    legend_columns = 2 * across if max(map(len, lines)) <= MAX_LETTERS / 2 else across
    caption = fill(" ".join(notes), 62 * across)
    text_lines = math.ceil(len(lines) / legend_columns) + len(caption.splitlines())
    figure = style.new_figure(PANEL_WIDTH * across, PANEL_HEIGHT * down + 0.16 * text_lines)

    looks: list[dict[str, Any]] = [
        {**look, "marker": marker, "markersize": 4, "linewidth": 1.1}
        for _, look, marker in zip(lines, style.series_styles(), cycle(style.MARKERS), strict=False)
    ]
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        for place, (line, look) in enumerate(zip(lines, looks, strict=True)):
            points = [row for row in rows if row["series"] == panel and line_of(row) == line]
            offset = SPREAD * ((place + 0.5) / len(lines) - 0.5)
            _draw_line(axes, points, axis, offset, look)
        _label(axes, axis, AXIS_LABELS[rows[0]["measure"]], panel if len(panels) > 1 else None)
    if line_names:
        handles = [Line2D([], [], **look) for look in looks]
        figure.legend(
            handles,
            [_short(line) for line in lines],
            loc="outside upper center",
            ncols=legend_columns,
            frameon=False,
            fontsize=TEXT_POINTS,
        )
    if caption:
        figure.supxlabel(caption, size=TEXT_POINTS - 1)
    return figure


def _notes(rows: Sequence[Row], is_cut_short: bool) -> list[str]:
    notes = []
    if warning := machine_note(rows):
        notes.append(f"Hollow points are {warning}")
    if any(row["failed_runs"] for row in rows):
        notes.append("An asterisk marks a point at which some runs failed.")
    if is_cut_short:
        notes.append("Only the first lines and panels fit: summary.csv has them all.")
    return notes


def _draw_line(
    axes: Axes, points: Sequence[Row], axis: _Axis, offset: float, look: dict[str, Any]
) -> None:
    placed = [(axis.positions[row.get(axis.name, "")] + offset, row) for row in points]
    placed.sort(key=lambda each: each[0])
    if axis.is_numeric:
        line_only: dict[str, Any] = look | {"marker": ""}
        axes.plot([x for x, _ in placed], [row["mean"] for _, row in placed], **line_only)
    for x, row in placed:
        axes.errorbar(
            x,
            row["mean"],
            None if row["low"] is None else (row["high"] - row["low"]) / 2,
            capsize=2,
            elinewidth=0.8,
            markerfacecolor="white" if row["machine_limited_runs"] else look["color"],
            **look,
        )
        if row["failed_runs"]:
            axes.annotate("*", (x, row["mean"]), (3, 0), textcoords="offset points")


def _label(axes: Axes, axis: _Axis, quantity: str, title: str | None) -> None:
    style.tidy_axes(axes, quantity)
    ticks = [_short(value) for value in axis.positions]
    slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if len("".join(ticks)) > 36 else {}
    axes.set_xticks(list(axis.positions.values()), ticks, **slant)
    axes.set_xlim(-SPREAD, 1 + SPREAD)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.set_xlabel(plain_text(axis.name).replace("_", " "), size=TEXT_POINTS + 1)
    axes.tick_params(labelsize=TEXT_POINTS)
    axes.grid(axis="y", linewidth=0.3, color=style.GREY)
    if title:
        axes.set_title(_short(title), size=TEXT_POINTS + 1)


def _line_label(name: str, value: str) -> str:
    """A word explains itself, and a number or `true` does not."""
    is_word = value[:1].isalpha() and value.lower() not in ("true", "false", "on", "off")
    return value if is_word else f"{name} {value}"


def _short(text: str) -> str:
    return style.shortened(text, MAX_LETTERS)
