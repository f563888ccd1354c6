"""One set of names for a report: `h7`, as pictures and commands have it.

A label follows in brackets where the reader may know only that: where the graph's labels are
words, and where an event was written with labels.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from cellring.pictures.layout import Layout
from cellring.reports.result import DrillResult, StreamResult
from cellring.topologies.model.plain_text import plain_text

_EVENT = re.compile(
    r"(?P<action>\S+) (?P<targets>.*?)(?P<how> \((?:silent|(?:bandwidth|delay|loss) [^()]*)\))?"
)
_FOLDERS_IN_A_RUNS_NAME = re.compile(r"(?<=: )/[^;]*/")  # as in `grid (app: /home/me/app.py)`


class Names:
    def __init__(self, layout: Layout) -> None:
        self.labels = {
            name: plain_text(node["label"] or node.get("switch_label") or name)
            for name, node in layout["nodes"].items()
        }
        self._name_of = {label: name for name, label in self.labels.items()}
        self._name_of |= {name: name for name in self.labels}
        self._has_words = any(
            label != name and any(map(str.isalpha, label)) for name, label in self.labels.items()
        )
        # The longest goes first, since a label may hold spaces, dashes, and other labels.
        spellings = "|".join(map(re.escape, sorted(self._name_of, key=len, reverse=True)))
        self._node = re.compile(rf"(?<![^ >-])(?:{spellings})(?![^ >-])")

    def by_name(self, targets: str) -> str:
        """Nodes, cables and directions, with a name in place of each label."""
        return self._node.sub(lambda found: self._name_of[found[0]], targets)

    def by_label(self, targets: str) -> str:
        return self._node.sub(lambda found: self.labels[self._name_of[found[0]]], targets)

    def shown(self, targets: str) -> str:
        """Such as `h3-h16`, or `h3-h7 (Graz-Wien)`."""
        names, labels = self.by_name(targets), self.by_label(targets)
        needs_labels = self._has_words or names != targets
        return f"{names} ({labels})" if needs_labels and labels != names else names

    def event(self, title: str) -> str:
        action, targets, how = parts_of_event(title)
        return f"{action} {self.shown(targets)}{how}" if targets else title

    def stream(self, stream: StreamResult) -> str:
        """A name that the user chose stays as it is."""
        ends = " to ".join(filter(None, (stream["from"], stream["to"])))
        name = stream["name"]
        return name.removesuffix(ends) + self.shown(ends) if name.endswith(f" {ends}") else name


def parts_of_event(title: str) -> tuple[str, str, str]:
    """
    >>> parts_of_event("fail h3-h16 h2 (silent)")
    ('fail', 'h3-h16 h2', ' (silent)')
    """
    parts = _EVENT.fullmatch(title)
    return (parts["action"], parts["targets"], parts["how"] or "") if parts else (title, "", "")


def as_shown(stored: DrillResult) -> DrillResult:
    """A copy for people to read: in one set of names, with no folders or control characters."""
    result: DrillResult = _printable(stored)
    names = Names(result["layout"])
    streams = {stream["name"]: names.stream(stream) for stream in result["traffic"]}

    def renamed(name: str) -> str:
        return streams.get(name, name)

    periods = [*result.get("before_events", []), *result["events"]]
    for figures in (*result["traffic"], *(each for one in periods for each in one["traffic"])):
        figures["name"] = renamed(figures["name"])
    for period in periods:
        period["routes"] = _with_keys(period.get("routes", {}), renamed)
    for event in result["events"]:
        event["name"] = names.event(event["name"])
    for each_round in result["rounds"]:
        for timeline in each_round["timelines"]:
            timeline["name"] = renamed(timeline["name"])
        for view in each_round["views"]:
            view["paths"] = _with_keys(view["paths"], renamed)
    tests = {f"stream {old}": f"stream {new}" for old, new in streams.items()}
    result["tests"] = _with_keys(result["tests"], lambda test: tests.get(test, test))
    result["failures"] = [f"{test} {why}" for test, whys in result["tests"].items() for why in whys]
    result["name"] = _FOLDERS_IN_A_RUNS_NAME.sub("", result["name"])
    result["topology"] = without_folders(result["topology"])
    return result


def controlled_by(result: DrillResult) -> str:
    """A result from 0.1.0 has this only among its options."""
    options = result["options"]
    if "controlled_by" in result:
        return result["controlled_by"]
    if options.get("app") or options.get("rules"):
        return without_folders(options.get("app") or options["rules"])
    return "cellring" if options.get("controller", True) else "no controller"


def without_folders(path: str) -> str:
    """
    >>> without_folders("/home/me/maps/europe.gml,part=largest")
    'europe.gml,part=largest'
    """
    return PurePath(path).name or path


def distinct_tails(paths: Sequence[str]) -> list[str]:
    """Of each absolute path, as little of its end as tells it from the others.

    >>> distinct_tails(["/home/me/a/out", "/home/me/b/out", "/home/me/c", "runs/d"])
    ['a/out', 'b/out', 'c', 'runs/d']
    """
    return [_tail(path, set(paths) - {path}) if path.startswith("/") else path for path in paths]


def _tail(path: str, others: Iterable[str]) -> str:
    parts = PurePath(path).parts
    for length in range(1, len(parts)):
        if all(PurePath(other).parts[-length:] != parts[-length:] for other in others):
            return "/".join(parts[-length:])
    return path


def _with_keys(values: Mapping[str, Any], renamed: Callable[[str], str]) -> dict[str, Any]:
    return {renamed(key): value for key, value in values.items()}


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, list):
        if value and isinstance(value[0], int | float):
            return value  # a timeline, which may be long
        return [_printable(each) for each in value]
    if isinstance(value, dict):
        return {_printable(key): _printable(each) for key, each in value.items()}
    return value
