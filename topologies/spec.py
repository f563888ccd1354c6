"""Reads a SPEC, written as for `mn --topo`: `dcell,4,1` or `dcell,n=4,k=1`."""

import inspect
import re

from topologies.dcell import DCell
from topologies.errors import InputError, unknown
from topologies.fabric import Fabric
from topologies.hypercube import Hypercube
from topologies.octagon import Octagon

FAMILIES: dict[str, type[Fabric]] = {
    "dcell": DCell,
    "hypercube": Hypercube,
    "octagon": Octagon,
}


def parse_spec(spec: str) -> Fabric:
    """Build the fabric that a spec describes.

    >>> parse_spec("dcell,4,1").servers
    20
    """
    name, *arguments = (part.strip() for part in spec.lower().split(","))
    if name not in FAMILIES:
        raise unknown("topology", name, FAMILIES)
    family = FAMILIES[name]
    try:
        return family(**_bind(inspect.signature(family), arguments))
    except _BadArgumentsError as problem:
        raise InputError(f"{spec}: {problem}; write it like {family.example}") from None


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
