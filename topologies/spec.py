"""Reads a SPEC, written as for `mn --topo`: `dcell,4,1` or `dcell,n=4,k=1`."""

import inspect
import os
import re
from collections.abc import Callable
from pathlib import Path

from cellring.errors import InputError, unknown
from cellring.topologies.bcube import BCube
from cellring.topologies.buscube import BusCube
from cellring.topologies.dcell import DCell, dcell
from cellring.topologies.ficonn import FiConn
from cellring.topologies.hypercube import Hypercube
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.octagon import Octagon

FAMILIES: dict[str, tuple[Callable[..., Fabric], str]] = {
    "dcell": (dcell, DCell.example),
    "hypercube": (Hypercube, Hypercube.example),
    "octagon": (Octagon, Octagon.example),
    "buscube": (BusCube, BusCube.example),
    "bcube": (BCube, BCube.example),
    "ficonn": (FiConn, FiConn.example),
}
"""For each family's name, what builds one and an example of its spec."""


def names_a_file(spec: str) -> bool:
    name = spec.partition(",")[0].strip().lower()
    return name not in FAMILIES and ("." in name or "/" in name or os.path.isfile(spec))  # noqa: PTH113


def parse_spec(spec: str) -> Fabric:
    """Build the fabric that a spec describes, or that a graph file holds.

    >>> parse_spec("dcell,4,1").servers
    20
    """
    if not names_a_file(spec):
        return parse_family(spec)
    from cellring.topologies.formats.graph_files import read_fabric  # NetworkX is slow to load

    return read_fabric(Path(spec))


def parse_family(spec: str) -> Fabric:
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
