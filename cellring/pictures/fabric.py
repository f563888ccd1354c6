"""Draws a fabric, with its rings, paths, faults or load."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from cellring.pictures import style
from cellring.pictures.labels import label_offsets
from cellring.pictures.layout import Layout

Point = tuple[float, float]

MIN_INCHES, MAX_INCHES = 6.0, 20.0
LABEL_ROOM = 0.5  # inches between neighbouring servers that their labels would like
POINTS = 72
MIN_FONT, MAP_FONT = 4.0, 7.0
MAX_MAP_LABELS = 300


@dataclass
class Scene:
    """Rings and paths are the names of the servers and switches that they pass."""

    faults: Sequence[str] = ()
    rings: Sequence[Sequence[str]] = ()
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    load: Mapping[str, float] | None = None
    """A figure for each cable, shown by its width."""


def draw_fabric(layout: Layout, scene: Scene, most_inches: float = MAX_INCHES) -> Figure:
    return _Drawing(layout, most_inches).of(scene)


class _Drawing:
    def __init__(self, layout: Layout, most_inches: float) -> None:
        self._layout, self._nodes = layout, layout["nodes"]
        self._servers = [name for name, node in self._nodes.items() if node["label"] is not None]
        points = np.array([self._at(name) for name in self._nodes])
        places = np.unique(points[: len(self._servers)], axis=0)
        gap = float(np.median(KDTree(places).query(places, 2)[0][:, 1])) if len(places) > 1 else 1.0
        extent = np.ptp(points, axis=0) + 2 * gap
        inches = np.clip(extent.max() / gap * LABEL_ROOM, MIN_INCHES, most_inches)
        width, height = extent / extent.max() * inches
        self._scale = inches * POINTS / extent.max()
        self._room = gap * self._scale
        self._stroke = float(np.clip(self._room / 36, 0.45, 1.2))
        self._figure = style.new_figure(max(width, 4), height + 0.5)
        self._axes: Axes = self._figure.add_subplot(aspect="equal")
        self._axes.set_axis_off()
        self._axes.update_datalim([points.min(axis=0) - gap / 2, points.max(axis=0) + gap / 2])

    def of(self, scene: Scene) -> Figure:
        cables = [cable.split("-") for cable in self._layout["cables"]]
        dead = [name for name in scene.faults if name in self._nodes]
        cut = [ends for ends in cables if "-".join(ends) in scene.faults or {*ends} & {*dead}]
        self._lines((ends for ends in cables if ends not in cut), 1, color=style.GREY)
        if scene.load:
            most = max(scene.load.values()) or 1
            widths = [
                6 * self._stroke * scene.load.get("-".join(ends), 0) / most for ends in cables
            ]
            lines = LineCollection([self._segment(*ends) for ends in cables], linewidths=widths)
            lines.set(color=style.BLUE)
            self._axes.add_collection(lines)
        ring_steps = [step for ring in scene.rings for step in pairwise(ring)]
        self._lines(ring_steps, 5, color=style.SKY, alpha=0.6, label="broadcast ring")
        for (name, path), look in zip(scene.paths.items(), _path_styles(), strict=False):
            self._lines(pairwise(path), 2.4 / self._stroke, label=name, **look)
        self._lines(cut, 1.2, color=style.RED, linestyle=":")
        self._draw_nodes()
        crosses = [self._at(name) for name in dead]
        crosses += [np.mean(self._segment(*ends), axis=0) for ends in cut if not {*ends} & {*dead}]
        if crosses:
            size = max(60, min(self._room, 24) ** 2 / 2)
            self._marks(crosses, size, color=style.RED, marker="x", zorder=6, label="failed")
        self._axes.autoscale_view()
        handles = [
            each
            for each in self._axes.collections
            if not str(each.get_label()).startswith("_child")
        ]
        if handles:
            labels = [str(each.get_label()) for each in handles]
            self._figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
        return self._figure

    def _draw_nodes(self) -> None:
        switches = list(self._nodes)[len(self._servers) :]
        size = min(self._room * 0.45, 11) ** 2
        if self._layout["bars"]:
            right = max(node["x"] for node in self._nodes.values()) + 0.5
            for name in switches:
                x, y = self._at(name)
                self._axes.plot(
                    [x, right], [y, y], color=style.INK, linewidth=1.5 * self._stroke, zorder=1
                )
            taps = [self._segment(*cable.split("-"))[1] for cable in self._layout["cables"]]
            self._marks(taps, size / 4, color=style.INK, zorder=4)
        self._marks([*map(self._at, switches)], size, color=style.INK, marker="s", zorder=4)
        self._draw_servers(size)

    def _draw_servers(self, size: float) -> None:
        """Labels that are digits sit in their places or are left out. A map's names move aside."""
        places = [*map(self._at, self._servers)]
        labels = [self._label(name) for name in self._servers]
        font = min(9.0, self._room * 1.15 / min(max(map(len, labels)) + 1, 10))
        offsets = [0j] * len(labels)
        if len(labels) <= MAX_MAP_LABELS and any(map(str.isalpha, "".join(labels))):
            font = max(font, MAP_FONT)
            offsets = label_offsets([complex(*at) * self._scale for at in places], labels, font)
        outlined: dict[str, Any] = {"facecolor": "white", "edgecolor": style.INK, "linewidth": 0.6}
        if font < MIN_FONT:
            self._marks(places, size, zorder=5, **outlined)
            return
        box = {"boxstyle": "round,pad=0.25", **outlined}
        for (x, y), label, offset in zip(places, labels, offsets, strict=True):
            moved = x + offset.real / self._scale, y + offset.imag / self._scale
            self._axes.text(*moved, label, size=font, ha="center", va="center", bbox=box, zorder=5)
            if offset:
                self._axes.plot([x, moved[0]], [y, moved[1]], ".-", color=style.INK, linewidth=0.5)

    def _label(self, server: str) -> str:
        """Its label, or its name if the font lacks some of the label's letters."""
        label = self._nodes[server]["label"]
        return label if label and style.is_printable(label) else server

    def _marks(self, points: Sequence[Point], size: float, **look: Any) -> None:
        self._axes.scatter([x for x, _ in points], [y for _, y in points], size, **look)

    def _lines(self, steps: Iterable[Sequence[str]], width: float, **look: Any) -> None:
        if segments := [segment for step in self._legs(steps) for segment in step]:
            self._axes.add_collection(
                LineCollection(segments, linewidths=width * self._stroke, **look)
            )

    def _legs(self, steps: Iterable[Sequence[str]]) -> Iterable[list[list[Point]]]:
        """Each step's cable, and for a route through a bus, the stretch of bus between two."""
        previous: Sequence[str] = ("", "")
        for step in steps:
            legs = [self._segment(*step)]
            if (
                self._layout["bars"]
                and step[0] == previous[1]
                and self._nodes[step[0]]["label"] is None
            ):
                legs.append([self._segment(*previous)[1], legs[0][0]])
            yield legs
            previous = step

    def _segment(self, one: str, other: str) -> list[Point]:
        ends = [self._at(one), self._at(other)]
        if self._layout["bars"]:  # straight down from the processor to the bus
            x = ends[self._nodes[one]["label"] is None][0]
            return [(x, y) for _, y in ends]
        return ends

    def _at(self, name: str) -> Point:
        return self._nodes[name]["x"], self._nodes[name]["y"]


def _path_styles() -> Iterable[dict[str, str]]:
    colours = (style.INK, style.ORANGE, style.GREEN, style.PINK)
    return ({"color": c, "linestyle": d} for c, d in zip(colours, style.DASHES, strict=True))
