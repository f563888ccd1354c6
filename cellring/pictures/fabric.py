"""Draws a fabric, with its rings, paths, faults or load."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cellring.pictures import style
from cellring.pictures.labels import label_offsets
from cellring.pictures.layout import Layout
from cellring.topologies.model.fabric import Point
from cellring.topologies.model.plain_text import plain_text

Step = tuple[str, str]
"""The names of two nodes that are cabled together."""

MIN_INCHES, MAX_INCHES = 6.0, 20.0
LABEL_ROOM = 0.5  # inches between neighbouring servers that their labels would like
POINTS_PER_INCH = 72
MIN_FONT, MAP_FONT = 4.0, 7.0
MAX_MAP_LABELS = 300
PATH_COLOURS = (style.INK, style.ORANGE, style.GREEN, style.PINK)


@dataclass
class Scene:
    """Rings and paths are the names of the servers and switches that they pass."""

    faults: Sequence[str] = ()
    rings: Sequence[Sequence[str]] = ()
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    load: Mapping[str, float] | None = None
    """A figure for each cable, shown by its width."""


def draw_fabric(layout: Layout, scene: Scene, most_inches: float = MAX_INCHES) -> Figure:
    return _Drawing(layout, most_inches).draw(scene)


class _Drawing:
    def __init__(self, layout: Layout, most_inches: float) -> None:
        self._nodes = layout["nodes"]
        self._switches_are_buses = layout["bars"]
        self._cables = {name: _ends_of(name) for name in layout["cables"]}
        self._servers = [name for name in self._nodes if not self._is_switch(name)]
        self._legend: list[tuple[Artist, str]] = []

        # The picture grows until neighbouring servers have room for their labels.
        points = np.array([self._at(name) for name in self._nodes])
        gap = _usual_gap([self._at(name) for name in self._servers])
        extent = np.ptp(points, axis=0) + 2 * gap
        inches = np.clip(extent.max() / gap * LABEL_ROOM, MIN_INCHES, most_inches)
        width, height = extent / extent.max() * inches
        self._points_per_unit = inches * POINTS_PER_INCH / extent.max()
        self._gap_in_points = gap * self._points_per_unit
        self._line_width = float(np.clip(self._gap_in_points / 36, 0.45, 1.2))

        self._figure = style.new_figure(max(width, 4), height + 0.5)
        self._axes: Axes = self._figure.add_subplot(aspect="equal")
        self._axes.set_axis_off()
        self._axes.update_datalim([points.min(axis=0) - gap / 2, points.max(axis=0) + gap / 2])

    def draw(self, scene: Scene) -> Figure:
        dead = [name for name in scene.faults if name in self._nodes]
        intact, down, cut = [], [], []
        for name, ends in self._cables.items():
            if ends[0] in dead or ends[1] in dead:
                down.append(ends)
            elif name in scene.faults:
                down.append(ends)
                cut.append(ends)
            else:
                intact.append(ends)

        self._draw_lines(intact, self._line_width, color=style.GREY)
        if scene.load:
            self._draw_load(scene.load)
        ring_steps = [step for ring in scene.rings for step in pairwise(ring)]
        self._draw_lines(
            ring_steps, 5 * self._line_width, "broadcast ring", color=style.SKY, alpha=0.6
        )
        looks = zip(PATH_COLOURS, style.DASHES, strict=True)
        for (name, path), (colour, dash) in zip(scene.paths.items(), looks, strict=False):
            self._draw_lines(pairwise(path), 2.4, name, color=colour, linestyle=dash)
        self._draw_lines(down, 1.2 * self._line_width, color=style.RED, linestyle=":")
        node_size = min(self._gap_in_points * 0.45, 11) ** 2
        self._draw_switches(node_size)
        self._name_routing_switches()
        self._draw_servers(node_size)
        self._draw_crosses(dead, cut)

        self._axes.autoscale_view()
        if self._legend:
            handles, labels = zip(*self._legend, strict=True)
            style.add_legend(self._figure, handles, labels)
        return self._figure

    def _draw_load(self, load: Mapping[str, float]) -> None:
        most = max(load.values()) or 1
        widths = [6 * self._line_width * load.get(name, 0) / most for name in self._cables]
        segments = [self._segment(*ends) for ends in self._cables.values()]
        self._axes.add_collection(LineCollection(segments, linewidths=widths, color=style.BLUE))

    def _draw_crosses(self, dead: list[str], cut: list[Step]) -> None:
        crosses = [self._at(name) for name in dead]
        crosses += [np.mean(self._segment(*ends), axis=0) for ends in cut]
        if crosses:
            size = max(60, min(self._gap_in_points, 24) ** 2 / 2)
            marks = self._draw_marks(crosses, size, color=style.RED, marker="x", zorder=6)
            self._legend.append((marks, "failed"))

    def _draw_switches(self, size: float) -> None:
        places = [self._at(name) for name in self._nodes if self._is_switch(name)]
        if self._switches_are_buses:
            right = max(node["x"] for node in self._nodes.values()) + 0.5
            for x, y in places:
                self._axes.plot(
                    [x, right], [y, y], color=style.INK, linewidth=1.5 * self._line_width, zorder=1
                )
            taps = [self._segment(server, bus)[1] for server, bus in self._cables.values()]
            self._draw_marks(taps, size / 4, color=style.INK, zorder=4)
        self._draw_marks(places, size, color=style.INK, marker="s", zorder=4)

    def _name_routing_switches(self) -> None:
        """Routes and faults name them. They are the switches that are cabled to other switches."""
        between_switches = (
            ends for ends in self._cables.values() if all(map(self._is_switch, ends))
        )
        names = sorted({name for ends in between_switches for name in ends})
        if not names:
            return
        gap = _usual_gap([self._at(name) for name in names]) * self._points_per_unit
        font = min(8.0, gap / (max(map(len, names)) + 1))
        if font < MIN_FONT:
            return
        box = {"boxstyle": "square,pad=0.3", "color": style.INK}
        look: dict[str, Any] = {"color": "white", "ha": "center", "va": "center", "bbox": box}
        for name in names:
            self._axes.text(*self._at(name), name, size=font, zorder=5, **look)

    def _draw_servers(self, size: float) -> None:
        """Labels that are digits sit in their places or are left out. A map's names move aside."""
        scale = self._points_per_unit
        places = [self._at(name) for name in self._servers]
        labels = [self._label(name) for name in self._servers]
        longest = max(len(label) for label in labels)
        font = min(9.0, self._gap_in_points * 1.15 / min(longest + 1, 10))
        offsets = [0j] * len(labels)
        has_words = any(letter.isalpha() for label in labels for letter in label)
        if has_words and len(labels) <= MAX_MAP_LABELS:
            font = max(font, MAP_FONT)
            offsets = label_offsets([complex(*place) * scale for place in places], labels, font)
        outlined: dict[str, Any] = {"facecolor": "white", "edgecolor": style.INK, "linewidth": 0.6}
        if font < MIN_FONT:
            self._draw_marks(places, size, zorder=5, **outlined)
            return
        box = {"boxstyle": "round,pad=0.25", **outlined}
        for (x, y), label, offset in zip(places, labels, offsets, strict=True):
            moved = x + offset.real / scale, y + offset.imag / scale
            self._axes.text(*moved, label, size=font, ha="center", va="center", bbox=box, zorder=5)
            if offset:
                self._axes.plot([x, moved[0]], [y, moved[1]], ".-", color=style.INK, linewidth=0.5)

    def _label(self, server: str) -> str:
        """Its label, or its name if the font lacks some of the label's letters."""
        label = plain_text(self._nodes[server]["label"] or "")
        return label if label and style.is_printable(label) else server

    def _draw_marks(self, points: Sequence[Point], size: float, **look: Any) -> Artist:
        return self._axes.scatter([x for x, _ in points], [y for _, y in points], size, **look)

    def _draw_lines(
        self, steps: Iterable[Step], width: float, legend: str | None = None, **look: Any
    ) -> None:
        segments = self._segments(steps)
        if not segments:
            return
        lines = LineCollection(segments, linewidths=width, **look)
        self._axes.add_collection(lines)
        if legend is not None:
            self._legend.append((lines, legend))

    def _segments(self, steps: Iterable[Step]) -> list[list[Point]]:
        """Each step's cable, and for a route through a bus, the stretch of bus between two."""
        segments = []
        previous: Step | None = None
        for step in steps:
            cable = self._segment(*step)
            segments.append(cable)
            leaves_a_bus = self._switches_are_buses and self._is_switch(step[0])
            if leaves_a_bus and previous and previous[1] == step[0]:
                joined_bus_at = self._segment(*previous)[1]
                segments.append([joined_bus_at, cable[0]])
            previous = step
        return segments

    def _segment(self, one: str, other: str) -> list[Point]:
        ends = [self._at(one), self._at(other)]
        if self._switches_are_buses:  # straight down from the processor to the bus
            processor = other if self._is_switch(one) else one
            x, _ = self._at(processor)
            return [(x, y) for _, y in ends]
        return ends

    def _at(self, name: str) -> Point:
        return self._nodes[name]["x"], self._nodes[name]["y"]

    def _is_switch(self, name: str) -> bool:
        return self._nodes[name]["label"] is None


def _ends_of(cable: str) -> Step:
    one, other = cable.split("-")
    return one, other


def _usual_gap(points: Sequence[Point]) -> float:
    """The median distance from one place to the nearest other."""
    places = np.unique([complex(x, y) for x, y in points])
    if len(places) < 2:
        return 1.0
    nearest = [np.abs(places[places != place] - place).min() for place in places]
    return float(np.median(nearest))
