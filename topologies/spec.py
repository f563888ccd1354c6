"""Reads a SPEC, written as for `mn --topo`: `dcell,4,1` or `dcell,n=4,k=1`."""

import inspect
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from cellring.collector import collector_paused
from cellring.errors import InputError, unknown
from cellring.topologies.bcube import BCube
from cellring.topologies.buscube import BusCube
from cellring.topologies.custom import CustomFabric
from cellring.topologies.dcell import DCell, dcell
from cellring.topologies.fattree import FatTree
from cellring.topologies.ficonn import FiConn
from cellring.topologies.formats.file_spec import FileSpec, split_options
from cellring.topologies.hypercube import Hypercube
from cellring.topologies.leafspine import LeafSpine
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.octagon import Octagon
from cellring.topologies.own_families import installed_families, names_code, own_fabric

if TYPE_CHECKING:
    import networkx as nx

Spec: TypeAlias = "str | Path | Fabric | nx.Graph"
"""Every way to give a fabric: `"dcell,4,1"`, a graph file, the fabric itself, or a graph."""


class Family(NamedTuple):
    build: Callable[..., Fabric]
    """Its parameters are the spec's arguments: whole numbers, unless their default is a string."""
    example: str


FAMILIES = {
    "dcell": Family(dcell, DCell.example),
    "hypercube": Family(Hypercube, Hypercube.example),
    "octagon": Family(Octagon, Octagon.example),
    "buscube": Family(BusCube, BusCube.example),
    "bcube": Family(BCube, BCube.example),
    "ficonn": Family(FiConn, FiConn.example),
    "fattree": Family(FatTree, FatTree.example),
    "leafspine": Family(LeafSpine, LeafSpine.example),
}


def as_fabric(spec: Spec) -> Fabric:
    """The fabric that a spec stands for.

    Args:
        spec: A family and its sizes such as `"dcell,4,1"`, the path of a graph file, a NetworkX
            graph, or a `Fabric`, which is returned as it is.

    Raises:
        InputError: The family or its sizes are unknown, the file cannot be read, or the graph is
            disconnected or has fewer than two servers.

    >>> as_fabric("hypercube,3").servers
    8
    """
    if isinstance(spec, Fabric):
        return spec
    if isinstance(spec, str | Path):
        return parse_spec(str(spec))
    return CustomFabric(spec)


def shared_fabric(spec: Spec) -> Fabric:
    """Like `as_fabric`, for a caller that neither changes the fabric nor hands it out.

    The last built-in family that was named is kept, with its cabling and ring, for the next
    question about it. A file or a user's code may have changed, so those are read each time.
    """
    if isinstance(spec, str) and _family_name(spec) in FAMILIES:
        return _last_family(spec)
    return as_fabric(spec)


@lru_cache(maxsize=1)
def _last_family(spec: str) -> Fabric:
    return parse_family(spec)


def _family_name(spec: str) -> str:
    return spec.partition(",")[0].strip().lower()


def names_a_file(spec: str) -> bool:
    """Whether a spec is the path of a graph file rather than a family and its sizes."""
    name = _family_name(spec)
    if name in FAMILIES or names_code(spec):
        return False
    # Path.is_file would raise on a name that is too long.
    return "." in name or "/" in name or os.path.isfile(split_options(spec)[0])  # noqa: PTH113


def parse_spec(spec: str) -> Fabric:
    """Build the fabric that a spec describes, or that a graph file holds.

    Args:
        spec: A family and its sizes, by position or by name, or the path of a graph file, with
            any options after it, as in `ring.txt,format=matrix`. `FILE.py:NAME,ARGS...`, or the
            name of a family that a package has installed, runs that code.

    Raises:
        InputError: The family or its sizes are unknown, or the file holds no usable graph.

    >>> parse_spec("dcell,4,1").servers
    20
    """
    if not names_a_file(spec):
        return _any_family(spec)
    with collector_paused(), suppress(MemoryError):  # leaving the block frees what had been read
        return _read_fabric(FileSpec.parse(spec))
    raise InputError(f"{spec} needs more memory than this process may have: use a smaller graph")


def _any_family(spec: str) -> Fabric:
    name = _family_name(spec)
    if name in FAMILIES:
        return parse_family(spec)
    if fabric := own_fabric(spec):
        return fabric
    raise unknown("topology", name, [*FAMILIES, *installed_families()])


def _read_fabric(file: FileSpec) -> Fabric:
    """A file from `cellring export` is its family again, unless it was edited."""
    # These load NetworkX, which is slow.
    from cellring.topologies.custom.tidying import DisconnectedError
    from cellring.topologies.formats.export import is_export_of
    from cellring.topologies.formats.graph_files import read_graph

    reading = read_graph(file)
    try:
        fabric = CustomFabric(reading.graph, str(file), "part" in file.options, file.columns)
    except DisconnectedError as error:
        advice = [f"{error}, or say {file.adding('part=largest')}", reading.if_disconnected]
        raise InputError("; ".join(filter(None, advice))) from None
    fabric.notes = [*reading.notes, *fabric.notes]
    with suppress(InputError):
        family = parse_family(str(reading.graph.graph.get("name", "")))
        if not fabric.cable_settings and is_export_of(reading.graph, family):
            family.notes = fabric.notes
            return family
    return fabric


def parse_family(spec: str) -> Fabric:
    """Like `parse_spec`, but only for cellring's own families, so it reads and runs nothing."""
    name, *arguments = (part.strip() for part in spec.lower().split(","))
    if name not in FAMILIES:
        raise unknown("topology", name, FAMILIES)
    build, example = FAMILIES[name]
    try:
        return build(**_bind(inspect.signature(build), arguments))
    except _BadArgumentsError as problem:
        raise InputError(f"{spec}: {problem}; write it like {example}") from None


class _BadArgumentsError(Exception):
    pass


def _bind(signature: inspect.Signature, arguments: list[str]) -> dict[str, int | str]:
    """Give each argument, such as `4` or `k=1`, to its parameter."""
    parameters = signature.parameters
    values: dict[str, int | str] = {}
    if len(arguments) > len(parameters):
        raise _BadArgumentsError("too many arguments")
    for by_position, argument in zip(parameters, arguments, strict=False):
        keyword, _, text = (part.strip() for part in argument.rpartition("="))
        name = keyword or by_position
        if name not in parameters:
            raise _BadArgumentsError(f"{name} is not one of {', '.join(parameters)}")
        if name in values:
            raise _BadArgumentsError(f"{name} is given twice")
        if isinstance(parameters[name].default, str):
            values[name] = text
        elif re.fullmatch(r"[-+]?[0-9]{1,18}", text):
            values[name] = int(text)
        else:
            raise _BadArgumentsError(f"{name} must be a whole number of at most 18 digits")
    for name, parameter in parameters.items():
        if name not in values and parameter.default is parameter.empty:
            raise _BadArgumentsError(f"{name} is missing")
    return values
