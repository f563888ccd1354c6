"""What a drill ran with, as a user would write it: its options, its file's keys and its limits."""

from collections.abc import Callable
from typing import Any

import yaml

from cellring import units
from cellring.controller.planning.policy import Policy
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.reports.names import controlled_by
from cellring.reports.result import DrillResult, Limits

_UNITS: dict[Callable[[str], object] | None, tuple[int, str]] = {
    units.seconds: (1000, "ms"),
    units.megabits: (1, "Mbit"),
    units.percent: (1, "%"),
}


def lab_options(result: DrillResult) -> dict[str, Any]:
    """Those that had an effect. One that the result is too old to hold has its default."""
    unused = () if controlled_by(result) == "cellring" else declared(Policy)
    return {
        name: result["options"].get(name, default_of(name))
        for name in declared(LabOptions)
        if name not in unused
    }


def default_of(name: str) -> object:
    """In the form that a result stores."""
    default = getattr(LabOptions, name)
    return None if default == () else default


def as_typed(name: str, value: object) -> list[str]:
    """An option's values as text. There are several only if it repeats.

    >>> as_typed("bfd", 0.1), as_typed("protection", False), as_typed("bandwidth", None)
    (['100ms'], ['off'], [])
    """
    if value is None:
        return []
    if isinstance(value, bool):
        return ["on" if value else "off"]
    if isinstance(value, int | float):
        scale, unit = _UNITS.get(declared(LabOptions)[name].parse, (1, ""))
        return [f"{value * scale:.9f}".rstrip("0").removesuffix(".") + unit]
    return [str(each) for each in value] if isinstance(value, list) else [str(value)]


def file_text(result: DrillResult) -> str | None:
    """The drill file. For one run of a grid, a file that holds that run alone."""
    origin = result.get("origin")
    return (origin["run_file"] if origin else None) or result["file"]


def file_keys(result: DrillResult) -> dict[str, Any]:
    """The drill file's keys, with every scalar as text. Empty if there is none to read."""
    try:
        content = yaml.load(file_text(result) or "", yaml.BaseLoader)
    except yaml.YAMLError:  # a grid's placeholders are not YAML
        return {}
    return content if isinstance(content, dict) else {}


def limits_of(result: DrillResult) -> tuple[Limits, dict[str, Limits]] | None:
    """The drill's, and those of the entries that have their own. None if they are not known."""
    if "expect" in result:
        return result["expect"], result.get("expect_of_entry", {})
    keys = file_keys(result)
    if result["file"] and (not keys or "matrix" in keys):
        return None
    limits = {"duplicates": "0", **(keys.get("expect") or {})}
    traffic = keys.get("traffic") or []
    return limits, {
        entry.get("name") or entry["kind"]: limits | entry["expect"]
        for entry in (traffic if isinstance(traffic, list) else [traffic])
        if entry.get("expect")
    }
