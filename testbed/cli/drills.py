"""Commands that run drills."""

from typing import Any

from typer import Exit, Typer

from testbed import units
from testbed.cli.arguments import Bfd, Framework, Json, Spec
from testbed.cli.output import print_facts, print_json, print_table, progress
from testbed.lab.options import LabOptions

commands = Typer()


@commands.command()
def drill(
    spec: Spec, framework: Framework = "os-ken", bfd: Bfd = None, as_json: Json = False
) -> None:
    """Build a lab, break it under traffic, report, and remove it. Exits 1 if the drill fails.

    \b
    Example:
      cellring drill dcell,4,1
    """
    from testbed.drill.default import default_drill
    from testbed.drill.results import result_of
    from testbed.drill.runner import Runner

    scenario = default_drill(LabOptions(spec, framework, bfd and units.seconds(bfd)))
    with progress() as show:
        result = result_of(scenario, Runner(scenario, show).run())
    print_json(result) if as_json else _print_result(result)
    raise Exit(0 if result["passed"] else 1)


def _print_result(result: dict[str, Any]) -> None:
    if result["checks"]:
        print_facts({check["name"]: check["summary"] for check in result["checks"]})
        print()
    rows = []
    for event in result["events"]:
        repair = "-" if event["repair_ms"] is None else f"{event['repair_ms']:.0f} ms"
        for number, (stream, tally) in enumerate(
            zip(result["traffic"], event["traffic"], strict=True)
        ):
            name, took = ("", "") if number else (event["name"], repair)
            rows.append([name, stream["name"], *_figures(tally), took])
    for number, stream in enumerate(result["traffic"]):
        rows.append(["" if number else "whole drill", stream["name"], *_figures(stream), ""])
    print_table(["event", "stream", "sent", "lost", "outage", "duplicates", "repair"], rows, left=2)
    print(f"\n{result['topology']}: {'passed' if result['passed'] else 'FAILED'}")
    for failure in result["failures"]:
        print(f"  {failure}")


def _figures(tally: dict[str, Any]) -> list[str]:
    return [
        f"{tally['sent']:,}",
        f"{tally['lost']:,}",
        f"{tally['outage_ms']:.0f} ms",
        f"{tally['duplicates']:,}",
    ]
