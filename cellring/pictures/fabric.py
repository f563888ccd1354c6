"""Draws a scene for print, with its rings, paths and faults."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cellring.pictures import style
from cellring.pictures.labels import Box, Space
from cellring.pictures.scene import Fault, Scene, SceneNode, State, fault_in_words
from cellring.topologies.model.fabric import Point

MIN_INCHES, MAX_INCHES = 6.0, 20.0
LABEL_ROOM = 0.5  # inches between neighbouring servers that their labels would like
POINTS_PER_INCH = 72
MIN_FONT, MAP_FONT, MAX_FONT = 4.0, 7.0, 8.5
MAX_MAP_LABELS = 300
MAX_TAGS = 24  # more would hide the fabric
MARK_PLACES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)  # along a cable
PATH_COLOURS = (style.INK, style.ORANGE, style.GREEN, style.PINK)
_MARKS, _NODES, _NAMES = 3, 4, 5  # layers


def draw_fabric(scene: Scene, state: State) -> Figure:
    return _Drawing(scene).draw(state)


class _Drawing:
    """Places are complex numbers of points, so that text and the fabric share one scale."""

    def __init__(self, scene: Scene) -> None:
        self._nodes = {node["name"]: node for node in scene["nodes"]}
        self._cables = {cable["name"]: cable["ends"] for cable in scene["cables"]}
        self._legend: list[tuple[Artist, str]] = []
        self._space = Space()

        # The picture grows until neighbouring servers have room for their labels.
        points = np.array([(node["x"], node["y"]) for node in scene["nodes"]])
        gap = scene["gaps"]["server"]
        extent = np.ptp(points, axis=0) + 2 * gap
        inches = np.clip(extent.max() / gap * LABEL_ROOM, MIN_INCHES, MAX_INCHES)
        width, height = extent / extent.max() * inches
        self._scale = float(inches * POINTS_PER_INCH / extent.max())
        self._room = {kind: each * self._scale for kind, each in scene["gaps"].items()}
        self._line_width = float(np.clip(self._room["server"] / 36, 0.45, 1.2))
        self._dot = min(self._room["server"] * 0.45, 11)
        self._tag_font = max(MAX_FONT, float(inches))  # a large picture is seen from further away

        self._figure = style.new_figure(max(width, 4), height + 0.5)
        self._axes: Axes = self._figure.add_subplot(aspect="equal")
        self._axes.set_axis_off()
        corners = np.array([points.min(axis=0) - gap / 2, points.max(axis=0) + gap / 2])
        self._axes.update_datalim(corners * self._scale)

    def draw(self, state: State) -> Figure:
        faults = state.get("faults", [])
        failed = {fault["name"] for fault in faults}
        down = [name for name, ends in self._cables.items() if failed & {name, *ends}]
        intact = [ends for name, ends in self._cables.items() if not failed & {name, *ends}]

        self._draw_ways(intact, self._line_width, color=style.GREY)
        self._draw_rings(state.get("rings", []))
        looks = zip(PATH_COLOURS, style.DASHES, strict=True)
        for path, (colour, dash) in zip(state.get("paths", []), looks, strict=False):
            self._draw_ways([path["nodes"]], 2.4, path["name"], color=colour, linestyle=dash)
        self._draw_ways([self._cables[name] for name in down], 2, color=style.RED, linestyle=":")
        self._draw_buses()
        for kind, room in self._room.items():
            nodes = [node for node in self._nodes.values() if node["kind"] == kind]
            self._draw_nodes(nodes, room, failed)
        self._mark(faults)

        self._axes.autoscale_view()
        if self._legend:
            handles, labels = zip(*self._legend, strict=True)
            style.add_legend(self._figure, handles, labels)
        return self._figure

    # Lines

    def _draw_rings(self, rings: Sequence[Sequence[str]]) -> None:
        width = 5 * self._line_width
        self._draw_ways(rings, width, "broadcast ring", color=style.SKY, alpha=0.6)
        arrowheads = []
        for ring in rings:
            for start, end in pairwise(self._course(ring)):
                if abs(end - start) > 4 * width:
                    tip = start + 0.42 * (end - start)
                    back = 0.7 * width * (start - end) / abs(end - start)
                    corners = [tip + back * (1 + 0.6j), tip, tip + back * (1 - 0.6j)]
                    arrowheads.append(_as_points(corners))
        look: dict[str, Any] = {"linewidths": self._line_width, "color": style.BLUE}
        self._axes.add_collection(LineCollection(arrowheads, **look))

    def _draw_buses(self) -> None:
        buses = [name for name, node in self._nodes.items() if node["kind"] == "bus"]
        if not buses:
            return
        right = max(self._at(name).real for name in self._nodes) + self._scale / 2
        for place in map(self._at, buses):
            self._draw_line(place, complex(right, place.imag), style.INK, 1.5 * self._line_width)
        taps = [self._course(ends)[1] for ends in self._cables.values()]
        self._draw_marks(taps, self._dot / 2, color=style.INK, zorder=_MARKS)

    def _draw_ways(
        self, ways: Iterable[Sequence[str]], width: float, legend: str | None = None, **look: Any
    ) -> None:
        courses = [_as_points(self._course(way)) for way in ways if len(way) > 1]
        if not courses:
            return
        lines = LineCollection(courses, linewidths=width, **look)
        self._axes.add_collection(lines)
        if legend is not None:
            self._legend.append((lines, legend))

    def _draw_line(self, start: complex, end: complex, colour: str, width: float) -> None:
        xs, ys = [start.real, end.real], [start.imag, end.imag]
        self._axes.plot(xs, ys, color=colour, linewidth=width, zorder=1)

    # Nodes

    def _draw_nodes(self, nodes: list[SceneNode], room: float, failed: set[str]) -> None:
        """Names sit in their places or are left out. Only a map's names move aside."""
        is_server = nodes[0]["kind"] == "server"
        texts = [_name_and_label(node) for node in nodes]
        largest = max(max(Box.around(text, 0, 1)[1:]) for text in texts)
        font = min(MAX_FONT, 0.7 * room / largest)
        has_words = any(letter.isalpha() for node in nodes for letter in node["label"])
        is_map = has_words and len(nodes) <= MAX_MAP_LABELS
        if is_map:
            font = max(font, MAP_FONT)

        usual_fill = "white" if is_server else style.INK
        fills = [style.RED if node["name"] in failed else usual_fill for node in nodes]
        places = [self._at(node["name"]) for node in nodes]
        outline: dict[str, Any] = {"edgecolor": style.INK, "linewidth": 0.6}
        marker = "o" if is_server else "s"
        size = self._dot if font < MIN_FONT else min(self._dot, font)
        self._draw_marks(places, size, marker=marker, facecolor=fills, zorder=_NODES, **outline)
        if font < MIN_FONT:
            return
        shape = "round,pad=0.25" if is_server else "square,pad=0.25"
        for place, text, fill in zip(places, texts, fills, strict=True):
            box = Box.around(text, place, font)
            if is_map:
                centre = self._space.take_nearest(box)
            else:
                centre = place
                self._space.taken.append(box)
            if centre != place:
                self._draw_line(place, centre, style.INK, 0.5)
            frame = {"boxstyle": shape, "facecolor": fill, **outline}
            self._write(text, centre, font, style.INK if fill == "white" else "white", frame)

    # Faults

    def _mark(self, faults: Sequence[Fault]) -> None:
        """A cross on each cable, clear of the names, and a tag beside each fault."""
        if not faults:
            return
        size = self._tag_font
        places = [self._place_of(fault["name"], size) for fault in faults]
        named = zip(faults, places, strict=True)
        crosses = [place for fault, place in named if fault["name"] in self._cables]
        look: dict[str, Any] = {"color": style.RED, "zorder": _MARKS}
        marks = self._draw_marks(crosses, size, marker="x", linewidth=size / 4, **look)
        self._legend.append((marks, "failed"))
        self._draw_marks(places, 2.4 * size, alpha=0.2, linewidth=0, **look)
        self._space.taken += [Box(place, 2 * size, 2 * size) for place in places]

        frame = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": style.RED}
        for fault, place in zip(faults[:MAX_TAGS], places, strict=False):
            text = f"{fault['name']} {fault_in_words(fault)}"
            centre = self._space.take_nearest(Box.around(text, place, size))
            self._draw_line(place, centre, style.RED, 0.8)
            self._write(text, centre, size, style.RED, frame)

    def _place_of(self, name: str, size: float) -> complex:
        if name in self._nodes:
            return self._at(name)
        ends = self._cables[name]
        start, end = self._course(ends)
        if self._nodes[ends[1]]["kind"] == "bus":  # such cables differ only in where they end
            return end
        places = [start + share * (end - start) for share in MARK_PLACES]
        free = (place for place in places if self._space.is_free(Box(place, size, size)))
        return next(free, places[0])

    # Shared

    def _write(
        self, text: str, centre: complex, font: float, colour: str, frame: dict[str, Any]
    ) -> None:
        look: dict[str, Any] = {"ha": "center", "va": "center", "zorder": _NAMES, "bbox": frame}
        self._axes.text(centre.real, centre.imag, text, size=font, color=colour, **look)

    def _draw_marks(self, places: Sequence[complex], width: float, **look: Any) -> Artist:
        xs, ys = [place.real for place in places], [place.imag for place in places]
        return self._axes.scatter(xs, ys, width**2, **look)

    def _course(self, names: Sequence[str]) -> list[complex]:
        """The corners of a way through these nodes. A cable to a bus runs straight down to it."""
        corners = []
        for step in pairwise(names):
            ends = [self._at(name) for name in step]
            servers = [name for name in step if self._nodes[name]["kind"] != "bus"]
            if len(servers) == 1:
                ends = [complex(self._at(servers[0]).real, end.imag) for end in ends]
            corners += ends
        return corners

    def _at(self, name: str) -> complex:
        return self._scale * complex(self._nodes[name]["x"], self._nodes[name]["y"])


def _name_and_label(node: SceneNode) -> str:
    """The label is left out if the font lacks some of its letters."""
    if node["label"] and style.is_printable(node["label"]):
        return f"{node['name']}\n{node['label']}"
    return node["name"]


def _as_points(places: Iterable[complex]) -> list[Point]:
    return [(place.real, place.imag) for place in places]
