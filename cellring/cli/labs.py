"""Commands that start, use and stop a lab."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from typer import Argument, Option, Typer

from cellring.cli.arguments import (
    App,
    Bandwidth,
    Bfd,
    Broadcast,
    Datapath,
    Delay,
    Framework,
    Json,
    LabName,
    NoProtection,
    Routing,
    RulesFolder,
    Spec,
    given,
    load,
)
from cellring.cli.output import note, print_facts, print_json, progress
from cellring.lab import machine
from cellring.lab.channel import Message
from cellring.lab.client import Lab, NoSuchLabError

commands = Typer()

Components = Annotated[
    list[str],
    Argument(
        metavar="X...", help="Cables (h0-h4), servers, switches, patterns (01**), or controller."
    ),
]


@commands.command()
def up(
    spec: Spec,
    cli: Annotated[bool, Option("--cli", help="Stay at Mininet's prompt; leave to stop.")] = False,
    routing: Routing = None,
    broadcast: Broadcast = None,
    no_protection: NoProtection = False,
    framework: Framework = None,
    bfd: Bfd = None,
    datapath: Datapath = None,
    bandwidth: Bandwidth = None,
    delay: Delay = None,
    no_controller: Annotated[bool, Option("--no-controller", help="Start with no rules.")] = False,
    rules: RulesFolder = None,
    app: App = None,
    name: LabName = "default",
    as_json: Json = False,
) -> None:
    """Start a lab, and return once every bridge has confirmed its rules.

    \b
    Example:
      cellring up dcell,4,1
    """
    began = time.monotonic()
    forwarding = given(
        no_protection,
        routing=routing,
        broadcast=broadcast,
        framework=framework,
        rules=rules,
        app=app,
    )
    cabling = given(bfd=bfd, datapath=datapath, bandwidth=bandwidth, delay=delay)
    lab = Lab(spec, name=name, controller=not no_controller, **forwarding, **cabling)
    lab.fabric = load(spec)
    with progress() as show:
        lab.up(show, terminal=cli)
    if as_json:
        print_json(lab.status())
    else:
        took, count = time.monotonic() - began, lab.status()["rules"]
        with_rules = f" with {count:,} rules" if count else ""
        print(f"lab {name} is up: {lab.fabric.spec}{with_rules}, in {took:.1f} s")
    if not cli:
        return lab.detach()
    sys.stdout.flush()
    with _terminal_kept():
        lab.prompt()
    return lab.down()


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
    print_json(report) if as_json else print_facts(_facts(report))


def _facts(report: Message) -> dict[str, str]:
    facts = {
        "lab": f"{report['lab']}: {report['spec']}, process {report['pid']}",
        "controller": report["controller"],
        "converged": "yes" if report["converged"] else "no",
        "faults": " ".join(report["faults"]) or "none",
    }
    if report["rules"] is not None:
        facts["rules"] = f"{report['rules']:,}"
    if ring := report["ring"]:
        parts = (ring, *ring["other_parts"])
        facts["ring"] = ", ".join(f"{each['kind']} of {each['hops']:,} hops" for each in parts)
    if repair := report["last_repair"]:
        facts["last repair"] = "{took_ms:g} ms, {rules_sent:,} rules sent, at {at}".format(**repair)
    if report["unreachable"]:
        facts["unreachable"] = " ".join(report["unreachable"])
    if report["errors"]:
        facts["last error"] = report["errors"][-1]
    return facts


@commands.command("exec")
def execute(
    node: Annotated[str, Argument(metavar="NODE", help="A host (h0) or a bridge (s0, w0).")],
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

    The controller is not told: it learns from the bridges.

    \b
    Example:
      cellring fail h0-h4 h7
    """
    Lab.attach(name).fail(*components, silent=silent)


@commands.command()
def restore(components: Components, name: LabName = "default") -> None:
    """Mend what has failed.

    \b
    Example:
      cellring restore h0-h4 h7
    """
    Lab.attach(name).restore(*components)


@commands.command()
def down(name: LabName = "default") -> None:
    """Stop a lab, with every process, interface and namespace in it.

    \b
    Example:
      cellring down
    """
    with suppress(NoSuchLabError):
        return Lab.attach(name).down()
    return note(f"no lab called {name} was up")
