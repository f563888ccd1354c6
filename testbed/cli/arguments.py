"""The arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

Spec = Annotated[
    str, Argument(metavar="SPEC", help="The fabric: dcell,4,1, hypercube,4, octagon,2 and so on.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Failed = Annotated[
    list[str] | None,
    Option("--fail", metavar="X", help="A cable, server or switch that has failed. May repeat."),
]
LabName = Annotated[str, Option("--lab", metavar="NAME", help="Which lab.")]
Framework = Annotated[
    str, Option("--framework", metavar="os-ken|ryu", help="What the controller runs on.")
]
Bfd = Annotated[
    str | None,
    Option("--bfd", metavar="INTERVAL", help="Detect silent failures with BFD; 100ms is safe."),
]
