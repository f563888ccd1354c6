"""The `cellring` command. Commands import what they need as they run, so start-up stays quick."""

import io
import sys

import typer

from cellring.cli import (
    checking,
    cubes,
    doctor,
    drills,
    examples,
    fabrics,
    labs,
    stock_mininet,
    studies,
    view,
)
from cellring.cli.output import note
from cellring.errors import CellringError

app = typer.Typer(
    name="cellring",
    help="""An OpenFlow testbed for networks in which the servers forward.

    \b
    Example:
      cellring drill dcell,4,1
    """,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    drills,
    labs,
    view,
    checking,
    fabrics,
    studies,
    cubes,
    stock_mininet,
    examples,
    doctor,
):
    app.add_typer(group.commands)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may not suit the terminal
    try:
        app()
    except CellringError as error:
        problem = str(error)
    except MemoryError:
        problem = "this needs more memory than the process may have: choose a smaller size"
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    note(f"cellring: {problem}")
    sys.exit(2)
