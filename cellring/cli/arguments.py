"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cellring.cli.completion import among, specs
from cellring.cli.output import note
from cellring.controller.planning.policy import BROADCASTS, ROUTINGS
from cellring.lab.options import DATAPATHS, FRAMEWORKS
from cellring.topologies import Fabric, parse_spec

Spec = Annotated[
    str,
    Argument(
        metavar="SPEC",
        help="A fabric such as dcell,4,1 or hypercube,4, or a graph file.",
        autocompletion=specs,
    ),
]
Source = Annotated[str, Argument(metavar="A", help="A server, by name or label.")]
Target = Annotated[str, Argument(metavar="B", help="Another.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Failed = Annotated[
    list[str] | None,
    Option("--fail", metavar="X", help="A failed cable, server, switch or pattern. May repeat."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what an earlier run wrote.")]
LabName = Annotated[str, Option("--lab", metavar="NAME", help="Which lab.")]

Routing = Annotated[
    str | None,
    Option(
        metavar="R", help="shortest (default), native or multipath.", autocompletion=among(ROUTINGS)
    ),
]
Broadcast = Annotated[
    str | None,
    Option(
        metavar="B",
        help="ring (default), rings=K, hierarchical or tree.",
        autocompletion=among(mode.replace("K", "2") for mode in BROADCASTS),
    ),
]
NoProtection = Annotated[bool, Option("--no-protection", help="Install no detours.")]
Framework = Annotated[
    str | None,
    Option(
        metavar="F",
        help="What the controller runs on: os-ken (default) or ryu.",
        autocompletion=among(FRAMEWORKS),
    ),
]
Bfd = Annotated[
    str | None, Option(metavar="INTERVAL", help="Detect silent failures with BFD; 100ms is safe.")
]
Datapath = Annotated[
    str | None,
    Option(metavar="D", help="user (default) or kernel.", autocompletion=among(DATAPATHS)),
]
Bandwidth = Annotated[str | None, Option(metavar="RATE", help="For each cable, such as 100Mbit.")]
Delay = Annotated[str | None, Option(metavar="TIME", help="For each cable, such as 1ms.")]
RulesFolder = Annotated[
    Path | None, Option("--rules", metavar="DIR", help="Your own <bridge>.flows and .groups files.")
]
App = Annotated[str | None, Option("--app", metavar="MODULE", help="Run your own Ryu app instead.")]


def given(no_protection: bool = False, **options: Any) -> dict[str, Any]:
    """The options that were typed, as keywords for `Policy` or `LabOptions`."""
    typed = {name: value for name, value in options.items() if value is not None}
    return typed | ({"protection": False} if no_protection else {})


def load(spec: str) -> Fabric:
    """The fabric, after saying what was done to a graph file to make it one."""
    fabric = parse_spec(spec)
    for change in fabric.notes:
        note(f"{spec}: {change}")
    return fabric
