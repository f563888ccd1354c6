"""The arguments that several commands share."""

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cellring.cli.completion import among, specs
from cellring.cli.output import note
from cellring.errors import InputError, escape_controls
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.topologies import Fabric, parse_spec

Command = Callable[..., None]
Options = dict[str, Any]
"""The options that were typed, as keywords for `Policy` or `LabOptions`."""

Spec = Annotated[
    str,
    Argument(
        metavar="SPEC",
        help="A fabric such as dcell,4,1 or fattree,4, a graph file, or FILE.py:NAME,ARGS.",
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
RulesFolder = Annotated[
    Path | None, Option("--rules", metavar="DIR", help="Your own <bridge>.flows and .groups files.")
]


def takes_options(names: Collection[str]) -> Callable[[Command], Command]:
    """Put these fields of `LabOptions` in place of a command's `options` parameter."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options: Options = {}
            for name in names:
                typed = arguments.pop(name, None)
                if typed or typed == "":
                    options[name] = typed
                if arguments.pop(f"no_{name}", False):
                    if typed:
                        raise InputError(f"give --{name} or --no-{name}, not both")
                    options[name] = False
            command(**arguments, options=options)

        parameters: list[inspect.Parameter] = []
        for each in inspect.signature(command).parameters.values():
            if each.name == "options":
                parameters += (parameter for name in names for parameter in _parameters(name))
            else:
                parameters.append(each)
        # Typer reads a command's options from these two.
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parameters(name: str) -> Iterator[inspect.Parameter]:
    option, flag = declared(LabOptions)[name], name.replace("_", "-")
    if option.help:
        offer = among(option.completions) if option.completions else None
        details = Option(
            f"--{flag}", metavar=option.metavar, help=option.help, autocompletion=offer
        )
        if option.repeats:
            yield _keyword(name, Annotated[list[str] | None, details], None)
        elif option.metavar:
            yield _keyword(name, Annotated[str | None, details], None)
        else:
            yield _keyword(name, Annotated[bool, details], False)
    if option.help_for_no:
        details = Option(f"--no-{flag}", help=option.help_for_no)
        yield _keyword(f"no_{name}", Annotated[bool, details], False)


def _keyword(name: str, annotation: object, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def load(spec: str) -> Fabric:
    """The fabric, after saying what was done to a graph file to make it one."""
    fabric = parse_spec(spec)
    print_notes(spec, fabric)
    return fabric


def print_notes(spec: str, fabric: Fabric) -> None:
    for change in fabric.notes:
        note(escape_controls(f"{spec}: {change}"))
