"""The command that shows a running lab in a browser."""

import sys
from typing import Annotated

from typer import Option, Typer

from cellring import units
from cellring.cli.arguments import Json, LabName
from cellring.cli.output import note, print_json
from cellring.lab.api import Lab

commands = Typer()


@commands.command()
def view(
    port: Annotated[
        str | None, Option(metavar="N", help="On 127.0.0.1. By default any free one.")
    ] = None,
    name: LabName = "default",
    as_json: Json = False,
) -> None:
    """Watch a lab in a browser, and fail or restore things by clicking.

    It prints the page's address, and serves it until Ctrl-C. The address holds a secret:
    whoever has it can cut this lab's cables.

    \b
    Example:
      cellring view --port 8800
    """
    number = 0 if port is None else units.port(port)
    lab = Lab.attach(name)

    from cellring.view.server import serve

    def announce(url: str) -> None:
        if as_json:
            print_json({"url": url})
        else:
            print(url)
        sys.stdout.flush()
        note("open that address in a browser; Ctrl-C stops the view and leaves the lab up")

    serve(lab, number, announce, lambda: note(f"lab {name} has ended; Ctrl-C stops the view"))
