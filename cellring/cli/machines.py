"""Commands that fit cellring to a machine, and to Mininet and Ryu as they ship."""

import shutil
import socket
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cellring.cli.arguments import (
    Broadcast,
    Framework,
    Json,
    NoProtection,
    Routing,
    Spec,
    given,
    load,
)
from cellring.cli.output import note, print_facts, print_json
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError
from cellring.lab import machine, needs
from cellring.lab.options import LabError, LabOptions

commands = Typer()

ENOUGH_NEIGHBOURS = 4_096  # all pairs of 64 servers


@commands.command()
def controller(
    spec: Spec,
    listen: Annotated[
        str, Option(metavar="ADDR:PORT", help="Where bridges connect.")
    ] = "127.0.0.1:6653",
    routing: Routing = None,
    broadcast: Broadcast = None,
    no_protection: NoProtection = False,
    framework: Framework = None,
) -> None:
    """Run the controller alone, for a network that `mn` or your own script starts.

    \b
    Example:
      cellring controller dcell,4,1
    """
    from cellring.controller.openflow.launch import CELLRING_APP, launch

    options = LabOptions(
        spec, **given(no_protection, routing=routing, broadcast=broadcast, framework=framework)
    )
    options.policy.require_fit(load(spec))
    if options.framework == "ryu" and (lack := needs.ryu()):
        raise LabError(lack)
    address = _free_address(listen)
    machine.raise_open_file_limit()
    note(f"waiting for the bridges of {spec} on {address[0]}:{address[1]}")
    settings = {"topology": spec, **{key: str(getattr(options, key)) for key in vars(Policy())}}
    launch([CELLRING_APP], settings, framework=options.framework, listen=address)


def _free_address(text: str) -> tuple[str, int]:
    """Checked here, because Ryu would silently share a port with another controller."""
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 65_536):
        raise InputError(f"cannot listen on {text!r}: write it like 127.0.0.1:6653")
    try:
        with socket.create_server((host or "127.0.0.1", int(port))) as trial:
            return trial.getsockname()[0], int(port)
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


@commands.command()
def examples(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put them.")],
) -> None:
    """Copy the example drills to a folder. Files that are already there are kept.

    \b
    Example:
      cellring examples drills
    """
    source = Path(__file__).parents[1] / "examples"
    folder.mkdir(parents=True, exist_ok=True)
    for file in sorted(filter(Path.is_file, source.iterdir())):
        copy = folder / file.name
        note(f"kept {copy}" if copy.exists() else f"wrote {shutil.copyfile(file, copy)}")


@commands.command()
def doctor(as_json: Json = False) -> None:
    """Check that this machine can run labs, and say how to mend each lack. Exits 2 if it cannot.

    \b
    Example:
      cellring doctor
    """
    required = {"programs": needs.programs(needs.PACKAGES), "privilege": needs.privilege()}
    optional = {
        "ping": needs.programs({"ping": "iputils-ping"}),
        "TCP in drills": needs.programs({"iperf3": "iperf3"}),
        "--framework ryu": needs.ryu(),
        "--datapath kernel": needs.kernel_datapath(),
        "--delay": needs.netem(),
        "pingall in large labs": _small_neighbour_table(),
    }
    ready = not any(required.values())
    if as_json:
        print_json({"ok": ready, "required": required, "optional": optional})
    else:
        print_facts({name: lack or "ok" for name, lack in (required | optional).items()})
        print("\nLabs can run here." if ready else "\nLabs cannot run here yet.")
    raise Exit(0 if ready else 2)


def _small_neighbour_table() -> str | None:
    setting = Path("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
    if not setting.exists() or (entries := int(setting.read_text())) >= ENOUGH_NEIGHBOURS:
        return None
    return (
        f"all hosts share {entries:,} ARP entries, and each pair that talks takes two (drills take "
        "none): run `sudo sysctl net.ipv4.neigh.default.gc_thresh3=262144`"
    )
