"""Commands that write, verify and trace rules, and check them with real packets."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from cellring import queries
from cellring.cli.arguments import (
    Failed,
    Json,
    LabName,
    Options,
    Overwrite,
    RulesFolder,
    Source,
    Spec,
    Target,
    load,
    takes_options,
)
from cellring.cli.completion import among
from cellring.cli.output import note, print_facts, print_json, progress
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError
from cellring.lab.api import Lab
from cellring.options import declared
from cellring.verifier.faults import FAULT_KINDS

if TYPE_CHECKING:
    from cellring.traffic.checks import CheckResult
    from cellring.verifier.results import Step, Verdict, Violation

commands = Typer()

SHOWN_STEPS = 8  # of a violation's trace; a broadcast's can be hundreds long
SHOWN_DIFFERENCES = 20
_FAULTS = {
    "cables": "cut(s)",
    "servers": "dead server(s)",
    "switches": "dead switch(es)",
    "any": "fault(s)",
}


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
    lab: Annotated[str | None, Option(metavar="NAME", help="Check this lab's bridges.")] = None,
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
    """Prove that rules deliver every packet exactly once, or show how not. Exits 1 if not.

    \b
    Example:
      cellring verify dcell,4,1 --failures 1 --of any
      cellring verify dcell,4,1 --rules my-rules
      cellring verify --lab default
    """
    result: Verdict
    differences: list[str] = []
    if spec and not lab:
        fabric = load(spec)
        result = queries.verify(
            fabric, folder, failures=failures, of=of, fail=failed or (), only=only or (), **options
        )
    elif spec or folder or failed or options:
        raise InputError("give either a SPEC and its options, or --lab: a lab has its own rules")
    else:
        result = of_lab = Lab.attach(lab or "default").verify(failures, only or (), of=of)
        differences = of_lab["differences"] or []
    if as_json:
        print_json(result)
    else:
        _print_verdict(result, differences)
    own_rules_failed = spec and not folder and not result["ok"]
    if own_rules_failed and failures >= fabric.connectivity:
        most = fabric.connectivity - 1
        promised = f"{most} cut(s)" if of == "cables" else f"at most {most} fault(s)"
        note(
            f"{spec} has connectivity {fabric.connectivity}, so with no controller cellring's "
            f"rules are promised to survive {promised}, not {failures}"
        )
    raise Exit(0 if result["ok"] else 1)


def _print_verdict(result: "Verdict", differences: list[str]) -> None:
    for violation in result["violations"]:
        _print_violation(violation, "cut" if result["of"] == "cables" else "down")
    for difference in differences[:SHOWN_DIFFERENCES]:
        print(f"differs from the controller's plan: {difference}")
    failures, kind = result["failures"], _FAULTS[result["of"]]
    under = f" under any {failures} {kind}" if failures else ""
    facts = {
        "verdict": f"ok{under}" if result["ok"] else "FAILED",
        "rules": "{total:,}, at most {most_on_a_bridge:,} on a bridge".format(**result["rules"]),
    }
    if stretch := result["stretch"]:
        facts["stretch"] = "mean {mean:.3f}, worst {max:.2f}".format(**stretch)
    if partitions := result["partitions"]:
        verb = "cutting" if result["of"] == "cables" else "losing"
        facts["partition"] = f"{verb} {' '.join(partitions[0])} leaves no path, whatever the rules"
    print_facts({**facts, "covered": "\n".join(result["covered"]) or "nothing"})


def _print_violation(violation: "Violation", failed: str) -> None:
    print(f"{violation['kind']}: {violation['reason']}")
    for other in violation.get("others", ()):
        print(f"{violation['kind']}: {other}")
    if steps := violation["trace"]:
        to = f" to {violation['to']}" if violation["to"] else ""
        faults = (
            f" with {' '.join(violation['failures'])} {failed}" if violation["failures"] else ""
        )
        where = " ".join(violation["bridges"][:SHOWN_STEPS])
        print(f"  {violation['cases']:,} case(s) found, ending at {where}")
        print(f"  one of them: {violation['packet']}, from {violation['from']}{to}{faults}")
        if len(steps) > SHOWN_STEPS:
            print(f"  after {len(steps) - SHOWN_STEPS:,} bridges:")
        _print_steps(steps[-SHOWN_STEPS:])
    print()


def _print_steps(steps: "list[Step]") -> None:
    for step in steps:
        print(f"  {step['bridge']}, in by port {step['in_port']}")
        for line in step["rules"]:
            print(f"      {line}")


@commands.command()
def trace(source: Source, target: Target, name: LabName = "default", as_json: Json = False) -> None:
    """Follow a packet through a lab's bridges, rule by rule. Exits 1 if it does not arrive.

    \b
    Example:
      cellring trace 0.0 4.3
    """
    result = Lab.attach(name).trace(source, target)
    if as_json:
        print_json(result)
    else:
        _print_steps(result["steps"])
        print(f"{' '.join(result['path'])}: {result['ending']}")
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
