"""From a drill file with a `matrix` to a drill for each combination of its values."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from cellring.document import PLACEHOLDER, Document, Place
from cellring.drills.schema import Drill
from cellring.errors import unknown
from cellring.grids.result import Summary

MAX_RUNS = 10_000

# `$${name}` stands for itself less one `$`, as a shell in a `command` may need.
_PLACEHOLDER_OR_ESCAPE = re.compile(r"(\$?)" + PLACEHOLDER.pattern)
_COLUMNS = {*Summary.__annotations__, "run", "repeat", "passed", "value", "machine_limited"}
_DRILL_KEYS = [key for key in Drill.known_keys() if key != "matrix"]


class Combination(NamedTuple):
    labels: dict[str, str]
    document: Document


class Matrix:
    """A file with no `matrix` has one combination.

    Args:
        overridden: the drill keys that the caller has given.

    Raises:
        InputError: naming the line of what is wrong.
    """

    def __init__(self, document: Document, overridden: Collection[str] = ()) -> None:
        self._document = document
        self._values: dict[str, list[Any]] = {}
        if document.has("matrix"):
            self._values = document.content["matrix"]
            self._check(overridden)
        self.labels = {name: _labels(values) for name, values in self._values.items()}

    def __len__(self) -> int:
        return math.prod(map(len, self._values.values()))

    def __iter__(self) -> Iterator[Combination]:
        """The last name changes fastest."""
        if not self._values:
            yield Combination({}, self._document)
            return
        for indexes in product(*(range(len(values)) for values in self._values.values())):
            yield self._combination(dict(zip(self._values, indexes, strict=True)))

    def _combination(self, indexes: Mapping[str, int]) -> Combination:
        typed = {name: self._values[name][index] for name, index in indexes.items()}
        chosen: dict[str, Any] = {}
        for name, value in typed.items():  # a value may use the names above its own
            chosen[name] = _filled(value, chosen, self._document, ("matrix", name, indexes[name]))
        rest = {key: value for key, value in self._document.content.items() if key != "matrix"}
        content = _filled(rest, chosen, self._document, ())
        moved: dict[Place, Place] = {}
        for name, value in chosen.items():
            if name in _DRILL_KEYS:
                content[name] = None if value == "" else value
                moved[name,] = ("matrix", name, indexes[name])
        document = self._document.with_content(content, moved)
        return Combination(
            {name: self.labels[name][index] for name, index in indexes.items()}, document
        )

    def _check(self, overridden: Collection[str]) -> None:
        document = self._document
        if not isinstance(self._values, dict) or not self._values:
            raise document.error(("matrix",), "matrix must hold `name: [value, ...]` pairs")
        used = set(PLACEHOLDER.findall(label(document.content)))
        for name, values in self._values.items():
            if problem := _problem_with(name, values, used, overridden):
                raise document.error(("matrix", name), problem)
        if math.prod(map(len, self._values.values())) > MAX_RUNS:
            raise document.error(("matrix",), f"a grid takes at most {MAX_RUNS:,} runs")


def label(value: Any) -> str:
    """A value of the file on one line.

    >>> label([{"kind": "udp", "to": ["h1", "h2"]}])
    '[{kind: udp, to: [h1, h2]}]'
    """
    if isinstance(value, list):
        return f"[{', '.join(map(label, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {label(each)}" for key, each in value.items()) + "}"
    return str(value or "")


def _labels(values: list[Any]) -> list[str]:
    """Entries are known by their name or kind, if that tells them apart."""
    if all(isinstance(value, dict) for value in values):
        titles = [label(value.get("name") or value.get("kind")) for value in values]
        if all(titles) and len(set(titles)) == len(titles):
            return titles
    return list(map(label, values))


def _problem_with(
    name: str, values: Any, used: Collection[str], overridden: Collection[str]
) -> str | None:
    if not isinstance(values, list) or not values:
        return f"`{name}` needs a list of values, like [a, b]"
    if name in _COLUMNS:
        return f"`{name}` is a column of the results: choose another name"
    if name in overridden:
        return f"`{name}` is in the matrix, so it cannot also be given as an option"
    if name not in _DRILL_KEYS and name not in used:
        return f"nothing uses ${{{name}}}, and it is an {unknown('key', name, _DRILL_KEYS)}"
    labels = list(map(label, values))
    if name == "topology" and any(each.isdigit() for each in labels):
        return 'inside brackets a comma ends a value, so quote each SPEC: ["dcell,4,1", ...]'
    if len(set(labels)) < len(labels):
        return f"`{name}` has the same value twice"
    return None


def _filled(part: Any, chosen: Mapping[str, Any], document: Document, place: Place) -> Any:
    """A copy of that part of the file, with the chosen values in place of the placeholders."""
    if isinstance(part, list):
        return [_filled(each, chosen, document, (*place, at)) for at, each in enumerate(part)]
    if isinstance(part, dict):
        return {key: _filled(each, chosen, document, (*place, key)) for key, each in part.items()}
    if part is None:
        return None

    def value_of(name: str) -> Any:
        if name not in chosen:
            raise document.error(place, str(unknown("name in the matrix", name, chosen)))
        return chosen[name]

    def text_for(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        value = value_of(found[2])
        if not isinstance(value, str):
            raise document.error(place, f"{found[0]} is not plain text, so it must stand alone")
        return value

    if whole := PLACEHOLDER.fullmatch(part):
        return value_of(whole[1])
    return _PLACEHOLDER_OR_ESCAPE.sub(text_for, part)
