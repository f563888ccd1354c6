"""Commands for a network that stock Mininet starts, rather than a lab."""

import socket
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cellring import units
from cellring.cli.arguments import Options, Spec, load, takes_options
from cellring.cli.output import note
from cellring.controller.pipeline.size import require_few_enough_rules
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError, LabError
from cellring.lab import machine, needs
from cellring.lab.options import LabOptions
from cellring.options import declared

commands = Typer()


@commands.command()
@takes_options([*declared(Policy), "framework"])
def controller(
    spec: Spec,
    listen: Annotated[
        str, Option(metavar="ADDR:PORT", help="Where bridges connect.")
    ] = "127.0.0.1:6653",
    hop_time: Annotated[
        str, Option(metavar="TIME", help="On shaped links, the most that one hop can take.")
    ] = "0",
    *,
    options: Options,
) -> None:
    """Run the controller alone, for a network that `mn` or your own script starts.

    \b
    Example:
      cellring controller dcell,4,1
    """
    from cellring.controller.openflow.launch import CELLRING_APP, launch

    chosen = LabOptions(**options)
    fabric = load(spec)
    chosen.require_fit(fabric)
    require_few_enough_rules(fabric, chosen.policy)
    settings = {"topology": spec, "hop_time": units.seconds(hop_time), **asdict(chosen.policy)}
    if chosen.framework == "ryu" and (lack := needs.ryu()):
        raise LabError(lack)
    address = _free_address(listen)
    machine.raise_open_file_limit()
    note(f"waiting for the bridges of {spec} on {address[0]}:{address[1]}")
    launch([CELLRING_APP], settings, framework=chosen.framework or "os-ken", listen=address)


def _free_address(text: str) -> tuple[str, int]:
    """Checked here, because Ryu would silently share a port with another controller."""
    host, port = units.address(text)
    try:
        with socket.create_server((host, port)) as trial:
            return trial.getsockname()[0], port
    except OSError as error:
        raise InputError(f"cannot listen on {text}: {error.strerror}; choose another") from None


@commands.command("mn-custom")
def mn_custom() -> None:
    """Print the path of the file for `mn --custom`.

    \b
    Example:
      sudo mn --custom "$(cellring mn-custom)" --topo dcell,4,1 --controller remote
    """
    print(Path(__file__).parents[1] / "mn_custom.py")
