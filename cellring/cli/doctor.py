"""The command that checks the machine."""

from typer import Exit, Typer

from cellring.cli.arguments import Json
from cellring.cli.output import print_facts, print_json
from cellring.lab import needs
from cellring.lab.datapath import chosen_datapath

commands = Typer()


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
        "--loss": needs.nftables(),
    }
    ready = not any(required.values())
    datapath = chosen_datapath()
    if as_json:
        print_json({"ok": ready, "required": required, "optional": optional, "datapath": datapath})
    else:
        print_facts({name: lack or "ok" for name, lack in (required | optional).items()})
        print("\nLabs can run here." if ready else "\nLabs cannot run here yet.")
        if ready:
            print(f"By default they use --datapath {datapath}.")
    raise Exit(0 if ready else 2)
