"""Reads each cable's settings from the attributes of a graph's edges.

A *column* is one attribute of all the edges. It is used only if the user chose it, or if its name
and unit leave no doubt. The notes say which columns were used and which were not.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from cellring import units
from cellring.errors import InputError, unknown
from cellring.topologies.model.cable_settings import LIMITS, CableSettings, whole_packets
from cellring.topologies.model.fabric import Cable

NOT_USED = "none"
MAX_COLUMNS_NAMED = 12

_BOOKKEEPING = {"id", "key", "interfaces"}
_VALUE = re.compile(r"([-+]?(?:[0-9]+[.,]?|[0-9]*[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)\s*([^\s0-9.,]*)")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMAL_COMMA = re.compile(r"[0-9]+,(?![0-9]{3}$)[0-9]+")
_HEADING = re.compile(r"(?:link[ _]?)?([a-z]+)[ _(\[]*([^\s)\]]*)[)\]]?", re.IGNORECASE)

Column = list[tuple[Cable, str]]


def _megabits(number: float, unit: str) -> float:
    if unit in ("bit", "bit/s", "bps", "b/s"):
        return number / 1e6
    return number * units.megabits(f"1{unit}")


def _seconds(number: float, unit: str) -> float:
    return number * units.seconds(f"1{re.sub('[µμ]', 'u', unit)}")


def _percent(number: float, unit: str) -> float:
    return number * units.percent(f"1{re.sub('(?i)^(percent|pct)$', '%', unit)}")


def _packets(number: float, unit: str) -> float:
    if unit.lower() not in ("", "p", "pkts", "packets", "frames"):
        raise InputError(unit)
    return number


class _Kind(NamedTuple):
    headings: tuple[str, ...]
    convert: Callable[[float, str], float]
    usual_unit: str
    best: Callable[[Iterable[float]], float]
    needs_unit: bool = True


_KINDS = {
    "bandwidth": _Kind(("bandwidth", "bw", "capacity"), _megabits, "Mbit", best=max),
    "delay": _Kind(("delay", "latency"), _seconds, "ms", best=min),
    "weight": _Kind(("weight",), lambda number, _unit: number, "", best=min, needs_unit=False),
    "loss": _Kind(("loss",), _percent, "%", best=min),
    "queue": _Kind(("queue",), _packets, "packets", best=max, needs_unit=False),
}


class CableColumns:
    """`settings` for each cable that has any, and `notes` on how they were found.

    Args:
        edges: Each edge's cable and attributes. Parallel edges have the same cable.
        chosen: For any field of `CableSettings`: `COLUMN`, `COLUMN:UNIT` or `none`.
        spec: What to call the graph in errors.

    Raises:
        InputError: A chosen column is missing, or has a value that cannot be used.

    >>> CableColumns([((0, 1), {"delay": "5ms", "km": 80})], {"weight": "km"}, "map").settings
    {(0, 1): CableSettings(bandwidth=None, delay=0.005, weight=80.0, loss=None, queue=None)}
    """

    def __init__(
        self,
        edges: Iterable[tuple[Cable, Mapping[object, object]]],
        chosen: Mapping[str, str],
        spec: str,
    ) -> None:
        self._columns = _columns(edges)
        cells = (text for column in self._columns.values() for _, text in column)
        # Whoever writes 2,5 for two and a half may write 1.200 for twelve hundred.
        self._thousands_marks = ",." if any(map(_DECIMAL_COMMA.match, cells)) else ","
        self._found: dict[Cable, dict[str, Any]] = defaultdict(dict)
        self._used: dict[str, str] = {}
        self._doubts: dict[str, str] = {}
        self.notes: list[str] = []
        for kind, choice in chosen.items():
            try:
                self._use_chosen(kind, choice)
            except InputError as problem:
                raise InputError(f"{spec}: {problem}") from None
        taken = set(self._used.values())
        for kind in _KINDS:
            if kind not in chosen:
                self._use_if_certain(kind, [name for name in self._columns if name not in taken])
        self.settings = {cable: CableSettings(**found) for cable, found in self._found.items()}
        self._note_columns()

    def _use_chosen(self, kind: str, choice: str) -> None:
        if choice.lower() == NOT_USED:
            return
        name, unit = choice, ""
        if choice not in self._columns and ":" in choice:
            name, _, unit = choice.rpartition(":")
        name = self._column_called(name)
        try:
            values = self._values(kind, name, unit or _unit_in(name))
        except InputError as problem:
            raise InputError(f"cannot use {name!r} as the {kind}: {problem}") from None
        if any(len(each) > 1 for each in values.values()):
            self.notes.append(f"where repeated edges differ in {name!r}, took the best {kind}")
        self._use(kind, name, values)

    def _use_if_certain(self, kind: str, columns: list[str]) -> None:
        names = [name for name in columns if _first_word(name) in _KINDS[kind].headings]
        for name in names:
            try:
                values = self._values(kind, name, _unit_in(name))
            except InputError as problem:
                self._doubts[name] = str(problem)
                continue
            if len(names) > 1:
                self._doubts[name] = f"another column may be the {kind} too"
            elif kind == "weight" and not _are_plain_weights(name, self._columns[name]):
                self._doubts[name] = "a routing weight has no unit"
            elif any(len(each) > 1 for each in values.values()):
                self._doubts[name] = "repeated edges differ in it"
            else:
                self._use(kind, name, values)

    def _column_called(self, name: str) -> str:
        for column in self._columns:
            if column.lower() in (name.lower(), f"column {name}"):
                return column
        if not self._columns:
            raise InputError(f"there is no column {name!r}: the cables have only their ends")
        raise unknown("column", name, self._columns)

    def _values(self, kind: str, name: str, unit: str) -> dict[Cable, set[float]]:
        values = defaultdict(set)
        for cable, text in self._columns[name]:
            values[cable].add(_value(text, unit, kind, self._thousands_marks))
        return values

    def _use(self, kind: str, name: str, values: Mapping[Cable, set[float]]) -> None:
        self._used[kind] = name
        for cable, each in values.items():
            self._found[cable][kind] = _KINDS[kind].best(each)

    def _note_columns(self) -> None:
        if self._used:
            uses = (f"{name!r} as the {kind}" for kind, name in self._used.items())
            self.notes.append(f"used the cables' {', '.join(uses)}")
        unused = [name for name in self._columns if name not in self._used.values()]
        if not unused:
            return
        named = [
            f"{name!r} ({self._doubts[name]})" if name in self._doubts else repr(name)
            for name in unused[:MAX_COLUMNS_NAMED]
        ]
        more = "..." if len(unused) > MAX_COLUMNS_NAMED else ""
        self.notes.append(
            f"did not use the cables' {', '.join(named)}{more}; to use a column, put "
            ",weight=COLUMN or ,bandwidth=COLUMN:Mbit or ,delay=COLUMN:ms after the file's name"
        )


def _columns(edges: Iterable[tuple[Cable, Mapping[object, object]]]) -> dict[str, Column]:
    columns = defaultdict(list)
    for cable, attributes in edges:
        for name, value in attributes.items():
            text = "" if value is None else str(value).strip()
            if text and name not in _BOOKKEEPING:
                columns[str(name)].append((cable, text))
    return dict(columns)


def _are_plain_weights(heading: str, column: Column) -> bool:
    return not _unit_in(heading) and all(text[-1] in "0123456789." for _, text in column)


def _first_word(heading: str) -> str:
    parts = _HEADING.fullmatch(heading)
    return parts[1].lower() if parts else ""


def _unit_in(heading: str) -> str:
    """As in `delay (ms)` or `bw_mbps`."""
    parts = _HEADING.fullmatch(heading)
    return parts[2] if parts else ""


def _value(text: str, column_unit: str, setting: str, thousands_marks: str) -> float:
    kind, limits = _KINDS[setting], LIMITS[setting]
    parts = _VALUE.fullmatch(text)
    if parts is None:
        raise InputError(f"{text!r:.40} is not a number")
    grouped = _THOUSANDS.fullmatch(parts[1])
    if grouped and grouped[1] in thousands_marks:
        raise InputError(f"the {grouped[1]!r} in {text!r} may mark thousands or decimals")
    number, unit = float(parts[1].replace(",", ".")), parts[2] or column_unit
    if kind.needs_unit and not unit:
        if number:
            raise InputError(f"{text!r} has no unit, such as {kind.usual_unit}")
        unit = kind.usual_unit
    try:
        value = kind.convert(number, unit)
    except InputError:
        raise InputError(f"{unit!r} is not a unit like {kind.usual_unit}") from None
    if not limits.least <= value <= limits.most:
        raise InputError(f"{text!r} is not {limits.in_words}")
    return whole_packets(value) if setting == "queue" else value
