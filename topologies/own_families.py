"""Families that a user's file or an installed package defines."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from cellring.errors import InputError
from cellring.topologies.custom import CustomFabric
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.model.soundness import require_sound
from cellring.user_code import NamedCode, blaming

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "cellring.families"

_IN_A_FILE = re.compile(r"(?P<code>.+?\.py:[^,/]*)(,(?P<arguments>.*))?")


def names_code(spec: str) -> bool:
    """Whether a spec is of the form `FILE.py:NAME,ARGS...`."""
    return bool(_IN_A_FILE.fullmatch(spec))


def installed_families() -> dict[str, "EntryPoint"]:
    """By name. None is loaded."""
    from importlib.metadata import entry_points  # it is slow, and seldom needed

    return {each.name.lower(): each for each in entry_points(group=ENTRY_POINTS)}


def own_fabric(spec: str) -> Fabric | None:
    """Run the code that a spec names, or return None if it names no file's or package's family.

    Raises:
        InputError: The code cannot be loaded, raises, or does not give a sound fabric.
    """
    name, _, arguments = spec.partition(",")
    with redirect_stdout(sys.stderr):  # what the code prints must not spoil a command's JSON
        if in_a_file := _IN_A_FILE.fullmatch(spec):
            build = NamedCode.read(in_a_file["code"].strip()).load()
            return _built(spec, build, in_a_file["arguments"] or "")
        if installed := installed_families().get(name.strip().lower()):
            with blaming(f"loading {installed.value}"):
                return _built(spec, installed.load(), arguments)
    return None


def _built(spec: str, build: Callable[..., Any], arguments: str) -> Fabric:
    by_position, by_name = _values(arguments.split(",") if arguments.strip() else [])
    with blaming(spec):
        built = build(*by_position, **by_name)
        if not isinstance(built, Fabric):
            return _from_graph(built, spec)
        if not hasattr(built, "spec"):
            built.spec = spec
        require_sound(built)
    return built


def _from_graph(graph: object, spec: str) -> Fabric:
    import networkx as nx

    if not isinstance(graph, nx.Graph):
        raise InputError(f"{spec} returned {graph!r:.60}: it must return a graph or a Fabric")
    return CustomFabric(graph, spec)


def _values(arguments: Sequence[str]) -> tuple[list[object], dict[str, object]]:
    by_position, by_name = [], {}
    for argument in arguments:
        name, _, text = (part.strip() for part in argument.rpartition("="))
        if name in by_name:
            raise InputError(f"{name} is given twice")
        if name:
            by_name[name] = _value(text)
        else:
            by_position.append(_value(text))
    return by_position, by_name


def _value(text: str) -> object:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)
