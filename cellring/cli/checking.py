"""Commands that write, verify and trace rules, and check them with real packets."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from cellring import proofs, queries
from cellring.cli.arguments import (
    Failed,
    Json,
    LabName,
    Options,
    Overwrite,
    RulesFolder,
    Source,
    Spec,
    load,
    takes_options,
)
from cellring.cli.completion import among
from cellring.cli.output import note, print_facts, print_json, progress
from cellring.cli.verdicts import print_comparison, print_steps, print_verdict
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError, escape_controls
from cellring.lab.api import Lab
from cellring.options import declared
from cellring.topologies import Fabric
from cellring.verifier.faults import FAULT_KINDS
from cellring.verifier.results import Verdict

if TYPE_CHECKING:
    from cellring.traffic.checks import CheckResult

commands = Typer()


@commands.command()
@takes_options(declared(Policy))
def rules(
    spec: Spec,
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Where to write.")],
    *,
    options: Options,
    failed: Failed = None,
    overwrite: Overwrite = False,
) -> None:
    """Write each bridge's flows and groups for ovs-ofctl.

    \b
    Example:
      cellring rules dcell,4,1 -o rules
    """
    count = queries.write_rules(
        load(spec), folder, fail=failed or (), overwrite=overwrite, **options
    )
    note(f"wrote {count:,} rules to {folder}")


@commands.command()
@takes_options(declared(Policy))
def verify(
    spec: Annotated[
        str | None, Argument(metavar="[SPEC]", help="Leave out to check a lab.")
    ] = None,
    folder: RulesFolder = None,
    intent: Annotated[
        Path | None, Option(metavar="FILE", help="What to allow, deny and ignore.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="OLD", help="List what fares differently than by these rules.")
    ] = None,
    lab: Annotated[str | None, Option(metavar="NAME", help="Check this lab's bridges.")] = None,
    replay: Annotated[
        bool, Option("--replay", help="Send each example through the lab as a real packet.")
    ] = False,
    failures: Annotated[int, Option(metavar="F", min=0, help="Under any F faults.")] = 0,
    of: Annotated[
        str,
        Option(
            metavar="WHAT",
            help="What fails: cables (default), servers, switches or any.",
            autocompletion=among(FAULT_KINDS),
            show_default=False,
        ),
    ] = "cables",
    only: Annotated[
        list[str] | None, Option(metavar="KIND", help="unicast, arp or broadcast. May repeat.")
    ] = None,
    *,
    options: Options,
    failed: Failed = None,
    as_json: Json = False,
) -> None:
    """Prove that rules deliver every packet once, or do as you intend. Exits 1 if not.

    \b
    Example:
      cellring verify dcell,4,1 --failures 1 --of any
      cellring verify dcell,4,1 --rules my-rules --intent intent.yaml
      cellring verify dcell,4,1 --rules my-rules --against old-rules
      cellring verify pasted-from-mininet.txt
      cellring verify --lab default --replay
    """
    if (spec and lab) or (not spec and (folder or failed or options or against)):
        raise InputError("give either a SPEC and its options, or --lab: a lab has its own rules")
    if spec and replay:
        raise InputError("--replay sends real packets, so it needs --lab in place of a SPEC")
    if against and intent:
        raise InputError("--against compares rules whatever they are meant to do: omit --intent")
    scope: Options = {"failures": failures, "of": of, "only": only or ()}
    subject = _subject(spec, folder) if spec else None
    if subject and against:
        changes = proofs.compare(
            subject, folder, against=against, fail=failed or (), **scope, **options
        )
        if as_json:
            print_json(changes)
        else:
            print_comparison(changes)
        raise Exit(0 if changes["ok"] else 1)

    result: Verdict
    differences: list[str] = []
    if subject:
        result = proofs.verify(
            subject, folder, intent=intent, fail=failed or (), **scope, **options
        )
    else:
        result = of_lab = Lab.attach(lab or "default").verify(intent=intent, replay=replay, **scope)
        differences = of_lab["differences"] or []
    if as_json:
        print_json(result)
    else:
        print_verdict(result, differences)
    if isinstance(subject, Fabric) and not folder and not result["ok"]:
        _explain_promise(subject, result)
    raise Exit(0 if result["ok"] else 1)


def _subject(spec: str, rules: Path | None) -> str | Fabric:
    """A file pasted from Mininet is read later, together with its rules."""
    from cellring.models import is_pasted

    return spec if is_pasted(spec, rules) else load(spec)


def _explain_promise(fabric: Fabric, result: Verdict) -> None:
    failures, most = result["failures"], fabric.connectivity - 1
    if any(len(each["failures"]) > most for each in result["violations"]):
        promised = f"{most} cut(s)" if result["of"] == "cables" else f"at most {most} fault(s)"
        note(
            f"{fabric.spec} has connectivity {fabric.connectivity}, so with no controller "
            f"cellring's rules are promised to survive {promised}, not {failures}"
        )


@commands.command()
@takes_options(declared(Policy))
def trace(
    source: Source,
    target: Annotated[str, Argument(metavar="B", help="Another, or the word broadcast.")],
    packet: Annotated[
        str,
        Option(
            metavar="MATCH", help="Such as tcp,tp_dst=22. By default a ping.", show_default=False
        ),
    ] = "icmp",
    spec: Annotated[
        str | None, Option("--spec", metavar="SPEC", help="Trace this fabric, with no lab.")
    ] = None,
    folder: RulesFolder = None,
    lab: Annotated[str | None, Option(metavar="NAME", help="Which lab.")] = None,
    *,
    options: Options,
    failed: Failed = None,
    as_json: Json = False,
) -> None:
    """Follow a packet through the bridges, rule by rule. Exits 1 if it does not arrive.

    \b
    Example:
      cellring trace 0.0 4.3
      cellring trace h0 h3 --spec dcell,4,1 --packet tcp,tp_dst=22
      cellring trace h0 broadcast --spec hypercube,3
    """
    if spec and not lab:
        subject = _subject(spec, folder)
        result = proofs.trace(
            subject, source, target, folder, packet=packet, fail=failed or (), **options
        )
    elif spec or folder or failed or options:
        raise InputError("give either --spec and its options, or --lab: a lab has its own rules")
    else:
        result = Lab.attach(lab or "default").trace(source, target, packet=packet)
    if as_json:
        print_json(result)
    else:
        print_steps(result["steps"])
        print(escape_controls(f"{' '.join(result['path'])}: {result['ending']}"))
    raise Exit(0 if result["delivered"] else 1)


@commands.command()
def check(
    pairs: Annotated[int | None, Option(metavar="N", min=1, help="Only a sample of N.")] = None,
    name: LabName = "default",
    as_json: Json = False,
) -> None:
    """Send real packets between all pairs of a lab, and a broadcast. Exits 1 if any goes astray.

    \b
    Example:
      cellring check
    """
    lab = Lab.attach(name)
    with progress() as show:
        show("checking delivery")
        result = lab.check(pairs)
    if as_json:
        print_json(result)
    else:
        print_facts(dict(_findings(result["checks"])))
    raise Exit(0 if result["ok"] else 1)


def _findings(checks: "list[CheckResult]") -> Iterator[tuple[str, str]]:
    for each in checks:
        wrong = [f"{source} to {target}: missing" for source, target in each["missing"]]
        wrong += [f"{source} to {target}: repeated" for source, target in each["repeated"]]
        yield each["name"], "\n".join([each["summary"], *wrong])
