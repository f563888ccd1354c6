"""Commands that start, use and stop a lab."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Option, Typer

from cellring.cli.arguments import Json, LabName, Options, Spec, print_notes, takes_options
from cellring.cli.output import note, print_facts, print_json, progress
from cellring.errors import escape_controls
from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.lab.client import Client, NoSuchLabError
from cellring.lab.options import LabOptions
from cellring.lab.status import Status
from cellring.options import declared
from cellring.topologies.model.cable_settings import in_words

commands = Typer()

Components = Annotated[
    list[str],
    Argument(
        metavar="X...", help="Cables (h0-h4), servers, switches, patterns (01**), or controller."
    ),
]


@commands.command()
@takes_options(declared(LabOptions))
def up(
    spec: Spec,
    cli: Annotated[bool, Option("--cli", help="Stay at Mininet's prompt; leave to stop.")] = False,
    *,
    options: Options,
    name: LabName = "default",
    as_json: Json = False,
) -> None:
    """Start a lab, and return once every bridge has confirmed its rules.

    \b
    Example:
      cellring up dcell,4,1
    """
    began = time.monotonic()
    lab = Lab(spec, name=name, **options)
    print_notes(spec, lab.fabric)
    with progress() as show:
        report = lab.up(show, terminal=cli)
    if as_json:
        print_json(report)
    else:
        took = time.monotonic() - began
        with_rules = f" with {report['rules']:,} rules" if report["rules"] else ""
        print(f"lab {name} is up: {lab.fabric.spec}{with_rules}, in {took:.1f} s")
    if lab.options.controller:
        for problem in report["problems"]:
            note(f"it has not converged: {problem}")
    if cli:
        sys.stdout.flush()
        with _terminal_kept():
            lab.prompt()
        lab.down()
    else:
        lab.detach()


@contextmanager
def _terminal_kept() -> Iterator[None]:
    """A prompt that is ended from elsewhere has no chance to turn echo back on."""
    import termios

    settings = termios.tcgetattr(sys.stdin) if sys.stdin.isatty() else None
    yield
    if settings:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, settings)


@commands.command()
def status(
    wait: Annotated[bool, Option("--wait", help="First wait until the lab converges.")] = False,
    name: LabName = "default",
    as_json: Json = False,
) -> None:
    """Show a lab's faults, ring, rules and controller.

    \b
    Example:
      cellring status --wait
    """
    lab = Lab.attach(name)
    report = lab.wait_converged() if wait else lab.status()
    if as_json:
        print_json(report)
    else:
        print_facts(_facts(report))


def _facts(report: Status) -> dict[str, str]:
    facts = {
        "lab": f"{report['lab']}: {report['spec']}, process {report['pid']}",
        "datapath": report["datapath"],
        "controller": report["controller"],
        "converged": "yes" if report["converged"] else "no",
        "faults": " ".join(report["faults"]) or "none",
    }
    if report["one_way"]:
        facts["failed one way"] = " ".join(report["one_way"])
    if report["degraded"]:
        facts["degraded"] = "\n".join(
            f"{name}: {in_words(settings)}" for name, settings in report["degraded"].items()
        )
    if report["controlled_by"] != "cellring":
        facts["controller"] += f" ({report['controlled_by']})"
    if report["problems"]:
        facts["problems"] = "\n".join(report["problems"])
    if report["rules"] is not None:
        facts["rules"] = f"{report['rules']:,}"
    if ring := report["ring"]:
        parts = (ring, *ring["other_parts"])
        facts["ring"] = ", ".join(f"{each['kind']} of {each['hops']:,} hops" for each in parts)
    if repair := report["last_repair"]:
        facts["last repair"] = "{took_ms:g} ms, {rules_sent:,} rules sent, at {at}".format(**repair)
    if report["errors"]:
        facts["last error"] = report["errors"][-1]
    return facts


@commands.command()
def logs(
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the lab ends.")] = False,
    name: LabName = "default",
) -> None:
    """Show what a lab's controller or app has logged and printed.

    \b
    Example:
      cellring logs --follow
    """
    lab = Lab.attach(name)
    for text in lab.follow_log() if follow else [lab.log()]:
        print(escape_controls(text), end="", flush=True)


@commands.command("exec")
def execute(
    node: Annotated[str, Argument(metavar="NODE", help="A host (h0), bridge (s0) or controller.")],
    command: Annotated[list[str], Argument(metavar="-- CMD...", help="What to run there.")],
    name: LabName = "default",
) -> None:
    """Run a command on a host, or beside a bridge with the ovs- tools pointed at it.

    \b
    Example:
      cellring exec h0 -- ping -c1 10.0.19.1
      cellring exec s0 -- ovs-ofctl -O OpenFlow13 dump-flows s0
    """
    line = Lab.attach(name).command(node, *command)
    os.execvpe(line[0], line, machine.environment())


@commands.command()
def fail(
    components: Components,
    silent: Annotated[bool, Option("--silent", help="Drop frames, but keep the carrier.")] = False,
    name: LabName = "default",
) -> None:
    """Cut cables, or kill servers, switches or the controller.

    The controller is not told: it learns from the bridges. 'A>B', in quotes, silently drops
    only the frames from A to B.

    \b
    Example:
      cellring fail h0-h4 h7
      cellring fail 'h3>h16'
    """
    Lab.attach(name).fail(*components, silent=silent)


@commands.command()
def degrade(
    cables: Annotated[
        list[str],
        Argument(
            metavar="X...",
            help="Cables (h0-h4), directions ('h0>h4'), or servers, switches and patterns.",
        ),
    ],
    loss: Annotated[str | None, Option(metavar="SHARE", help="Such as 5%.")] = None,
    bandwidth: Annotated[str | None, Option(metavar="RATE", help="Such as 1Mbit.")] = None,
    delay: Annotated[str | None, Option(metavar="TIME", help="Such as 20ms.")] = None,
    name: LabName = "default",
) -> None:
    """Make cables lossy or slow, until they are restored.

    They keep their carrier, so the controller does not route round them.

    \b
    Example:
      cellring degrade h0-h4 --loss 5% --bandwidth 1Mbit
    """
    Lab.attach(name).degrade(*cables, loss=loss, bandwidth=bandwidth, delay=delay)


@commands.command()
def restore(components: Components, name: LabName = "default") -> None:
    """Undo `fail` and `degrade`. `all` also undoes what was done by hand to the bridges.

    \b
    Example:
      cellring restore h0-h4 h7
      cellring restore all
    """
    Lab.attach(name).restore(*components)


@commands.command()
def down(name: LabName = "default") -> None:
    """Stop a lab, with every process, interface and namespace in it.

    \b
    Example:
      cellring down
    """
    try:
        Client(name).end_lab()  # asking the lab nothing, since it may be past answering
    except NoSuchLabError:
        note(f"no lab called {name} was up")
