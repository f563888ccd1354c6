"""A SPEC that names a graph file, and says how to read it: `ring.txt,format=matrix`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cellring.errors import InputError, unknown
from cellring.topologies.model.cable_settings import CableSettings

FORMATS = {
    "edges": "edge lists",
    "adjacency": "adjacency lists",
    "matrix": "adjacency matrices",
    "graphml": "GraphML",
    "gml": "GML",
    "dot": "DOT",
    "json": "node-link JSON",
    "mininet": "the output of Mininet's `net`",
}
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "space": " "}

_CHOICES = {"format": list(FORMATS), "part": ["largest"], "separator": list(SEPARATORS)}
_CABLE_OPTIONS = list(CableSettings._fields)
_OPTIONS = [*_CHOICES, "skip", "source", "target", *_CABLE_OPTIONS]
_LAST_OPTION = re.compile(r"(.+),\s*([A-Za-z]+)\s*=([^,]*)", re.DOTALL)


@dataclass(frozen=True)
class FileSpec:
    """The path of a graph file, and the options that follow it.

    >>> FileSpec.parse("ring.txt,format=matrix").options
    {'format': 'matrix'}
    """

    path: Path
    options: Mapping[str, str]

    @classmethod
    def parse(cls, spec: str) -> "FileSpec":
        """Raises `InputError` for an option that is unknown, repeated or has a bad value."""
        path, given = split_options(spec)
        options: dict[str, str] = {}
        for name, value in given:
            if name in options:
                raise InputError(f"{spec}: {name} is given twice")
            options[name] = _checked(name, value)
        return cls(Path(path), options)

    def __str__(self) -> str:
        """The SPEC, as it can be used from any folder."""
        options = (f",{name}={value}" for name, value in self.options.items())
        return f"{self.path.absolute()}{''.join(options)}"

    @property
    def columns(self) -> dict[str, str]:
        """The options that say which column holds which of the cables' settings."""
        return {name: self.options[name] for name in _CABLE_OPTIONS if name in self.options}

    def adding(self, option: str) -> str:
        """The SPEC as it was typed, with an option such as `skip=1` added or replaced."""
        replaced = option.partition("=")[0]
        kept = (f"{name}={value}" for name, value in self.options.items() if name != replaced)
        return ",".join([str(self.path), *kept, option])

    def error(self, problem: str, line: int | None = None) -> InputError:
        place = self.path if line is None else f"{self.path}:{line}"
        return InputError(f"{place}: {problem}")


def split_options(spec: str) -> tuple[str, list[tuple[str, str]]]:
    """The path, and each option's name and value. A file's own name may have commas too."""
    options: list[tuple[str, str]] = []
    # Path.is_file would raise on a name that is too long.
    while not os.path.isfile(spec) and (last := _LAST_OPTION.fullmatch(spec)):  # noqa: PTH113
        spec = last[1]
        options.insert(0, (last[2].lower(), last[3].strip()))
    return spec, options


def formats_read() -> str:
    """For errors: every format, with the word that asks for it."""
    listed = ", ".join(f"{title} (format={name})" for name, title in FORMATS.items())
    return f"cellring reads {listed}"


def _checked(name: str, value: str) -> str:
    if name not in _OPTIONS:
        raise unknown("option for a graph file", name, _OPTIONS)
    if name in _CHOICES:
        if value.lower() not in _CHOICES[name]:
            raise InputError(f"unknown {name} {value!r}: choose from {', '.join(_CHOICES[name])}")
        return value.lower()
    if name == "skip" and not re.fullmatch("[0-9]{1,9}", value):
        raise InputError(f"skip is a number of lines, as in skip=1, and not {value!r}")
    if not value:
        raise InputError(f"{name}= needs the name of a column")
    return value
