"""What every picture of a fabric draws: the `Scene`, which is fixed, and a `State` shown on it.

Both are plain JSON. `fabric.py` draws them for print, and `web/picture.js` in a browser.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

import numpy as np

from cellring.pictures.layout import Layout, PlacedNode
from cellring.topologies.model.plain_text import plain_text

NodeKind = Literal["server", "switch", "bus"]
FaultKind = Literal["failed", "silent", "one-way", "degraded"]

_FAULT_WORDS: dict[FaultKind, str] = {
    "failed": "failed",
    "silent": "silently failed",
    "one-way": "failed one way",
    "degraded": "degraded",
}


class SceneNode(TypedDict):
    name: str
    """As commands and tables write it."""
    label: str
    """What the paper or the user's graph calls it. Empty if that is just its name."""
    kind: NodeKind
    x: float
    y: float
    """Upwards."""
    facts: dict[str, str]
    """Its bridge and addresses."""
    ports: dict[str, int]
    """By the name of the node at the far end."""


class SceneCable(TypedDict):
    name: str
    ends: list[str]


class Scene(TypedDict):
    nodes: list[SceneNode]
    cables: list[SceneCable]
    gaps: dict[NodeKind, float]
    """For each kind of node, the usual distance from one to the nearest other."""


class Fault(TypedDict):
    name: str
    """A node, a cable such as `h3-h16`, or a direction such as `h3>h16`."""
    kind: FaultKind
    note: str
    """Such as `loss 5%`. It may be empty."""


class Route(TypedDict):
    name: str
    nodes: list[str]
    """Every server and switch that it passes."""


class State(TypedDict, total=False):
    faults: list[Fault]
    """What was itself failed. A server is not among them just because its cables are."""
    rings: list[list[str]]
    """The servers and switches that each passes, in order."""
    paths: list[Route]
    load: dict[str, float]
    """A figure for each cable, shown by its width. Only a browser draws it."""
    load_unit: str


def scene_of(layout: Layout) -> Scene:
    """The scene of a fabric's layout, or of the one that a drill's result holds.

    >>> import cellring
    >>> from cellring.pictures.layout import layout_of
    >>> scene = scene_of(layout_of(cellring.fabric("dcell,4,1")))
    >>> server = scene["nodes"][19]
    >>> server["name"], server["label"], server["facts"]["IP"], server["ports"]
    ('h19', '4.3', '10.0.19.1', {'w4': 2, 'h15': 3})
    """
    nodes = [_node(name, placed, layout["bars"]) for name, placed in layout["nodes"].items()]
    cables = [SceneCable(name=name, ends=name.split("-")) for name in layout["cables"]]
    kinds = dict.fromkeys(node["kind"] for node in nodes)
    gaps = {kind: _usual_gap([node for node in nodes if node["kind"] == kind]) for kind in kinds}
    return Scene(nodes=nodes, cables=cables, gaps=gaps)


def failures(names: Iterable[str]) -> list[Fault]:
    """Plain failures of these nodes and cables, each once."""
    return [Fault(name=name, kind="failed", note="") for name in dict.fromkeys(names)]


def fault_in_words(fault: Fault) -> str:
    """What follows its name, such as `degraded: loss 5%`."""
    words = _FAULT_WORDS[fault["kind"]]
    return f"{words}: {fault['note']}" if fault["note"] else words


def _node(name: str, placed: PlacedNode, has_buses: bool) -> SceneNode:
    kind: NodeKind = "server"
    if placed["label"] is None:
        kind = "bus" if has_buses else "switch"
    label = plain_text(placed["label"] or placed.get("switch_label", ""))
    facts = {"bridge": placed.get("bridge"), "IP": placed.get("ip"), "MAC": placed.get("mac")}
    return SceneNode(
        name=name,
        label="" if label == name else label,
        kind=kind,
        x=placed["x"],
        y=placed["y"],
        facts={title: fact for title, fact in facts.items() if fact},
        ports=placed.get("ports", {}),
    )


def _usual_gap(nodes: Sequence[SceneNode]) -> float:
    places = np.unique([complex(node["x"], node["y"]) for node in nodes])
    if len(places) < 2:
        return 1.0
    nearest = [np.abs(places[places != place] - place).min() for place in places]
    return round(float(np.median(nearest)), 4)
