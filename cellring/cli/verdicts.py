"""Prints verdicts, comparisons and traces."""

from collections.abc import Sequence

from cellring.cli.output import print_facts
from cellring.errors import escape_controls
from cellring.listing import some_of
from cellring.verifier.results import Change, Comparison, Fate, Step, Verdict, Violation

SHOWN_STEPS = 8  # of a violation's trace; a broadcast's can be hundreds long
SHOWN_LINES = 20
SHOWN_NAMES = 6
_FAULTS = {
    "cables": "cut(s)",
    "servers": "dead server(s)",
    "switches": "dead switch(es)",
    "any": "fault(s)",
}
_AGREEMENT = {True: "the bridges agree", False: "the bridges DISAGREE", None: "no answer"}


def print_verdict(result: Verdict, differences: list[str]) -> None:
    for violation in result["violations"] + result["to_controller"]:
        _print_violation(violation, result["of"])
    _print_some([f"differs from the controller's plan: {each}" for each in differences])
    _print_some([f"warning: {each}" for each in result["warnings"]])
    kinds = {violation["kind"] for violation in result["violations"]}
    if result["ok"]:
        verdict = f"ok{_under(result)}"
    else:
        verdict = (
            "UNDECIDED for those packets; the rest are ok" if kinds == {"undecided"} else "FAILED"
        )
    if result["ok"] and result["to_controller"]:
        verdict += ", apart from the packets that are left to the controller"
    facts = {
        "verdict": verdict if result["covered"] or kinds != {"undecided"} else "UNDECIDED",
        "rules": "{total:,}, at most {most_on_a_bridge:,} on a bridge".format(**result["rules"]),
    }
    if unmodelled := result["not_modelled"]:
        facts["not modelled"] = f"{len(unmodelled):,} rule(s), such as {unmodelled[0]}"
    if stretch := result["stretch"]:
        facts["stretch"] = "mean {mean:.3f}, worst {max:.2f}".format(**stretch)
    if partitions := result["partitions"]:
        verb = "cutting" if result["of"] == "cables" else "losing"
        facts["partition"] = f"{verb} {' '.join(partitions[0])} leaves no path, whatever the rules"
    print_facts({**facts, "covered": "\n".join(result["covered"]) or "nothing"})


def print_comparison(result: Comparison) -> None:
    changes, undecided = result["changes"], result["undecided"]
    for change in changes[:SHOWN_LINES]:
        _say(f"changed: {_packets_of(change, result['of'])}")
        _say(f"  before  {_fates(change['before'])}\n  after   {_fates(change['after'])}")
    _print_some([f"undecided: {_packets_of(each, result['of'])}" for each in undecided])
    if changes:
        shown = (
            f"; --json lists those after the first {SHOWN_LINES}" if changes[SHOWN_LINES:] else ""
        )
        verdict = f"{len(changes):,} change(s){shown}"
    else:
        verdict = "UNDECIDED" if undecided else f"no packet fares differently{_under(result)}"
    print_facts({"verdict": verdict, "covered": "\n".join(result["covered"])})


def print_steps(steps: list[Step]) -> None:
    for step in steps:
        fields = " ".join(f"{name}={value}" for name, value in step.get("tag", {}).items())
        _say(f"  {step['bridge']}, in by port {step['in_port']}" + (fields and f", tag {fields}"))
        for line in step["rules"]:
            _say(f"      {line}")


def _print_violation(violation: Violation, of: str) -> None:
    for reason in [violation["reason"], *violation.get("others", ())]:
        _say(f"{violation['kind']}: {reason}")
    if "packet" in violation:
        to = f" to {violation['to']}" if violation["to"] else ""
        where = " ".join(violation["bridges"][:SHOWN_STEPS])
        _say(f"  {violation['cases']:,} case(s) found, ending at {where}")
        affected = [
            f"  {each['from']} to {_few(each['to'])}{_with(each['failures'], of)}: "
            + _few(each["packets"], " or ")
            for each in violation["affected"]
        ]
        _print_some(affected, SHOWN_NAMES)
        faults = _with(violation["failures"], of)
        entry = f", against {violation['intent']}" if "intent" in violation else ""
        _say(f"  one of them: {violation['packet']}, from {violation['from']}{to}{faults}{entry}")
        steps = violation["trace"]
        if len(steps) > SHOWN_STEPS:
            print(f"  after {len(steps) - SHOWN_STEPS:,} bridges:")
        print_steps(steps[-SHOWN_STEPS:])
    if replay := violation.get("replay"):
        _say(f"  replayed: {_AGREEMENT[replay['agreed']]}: {replay['seen']}")
    print()


def _packets_of(change: Change, of: str) -> str:
    ends = f"{change['from']} to {change['to']}{_with(change['failures'], of)}"
    return f"{ends}: {_few(change['packets'], ' or ')}"


def _fates(fates: list[Fate]) -> str:
    ways = [f"{each['fate']} ({' '.join(each['path'])})".removesuffix(" ()") for each in fates]
    return _few(ways, "; ")


def _under(result: Verdict | Comparison) -> str:
    return f" under any {result['failures']} {_FAULTS[result['of']]}" if result["failures"] else ""


def _with(failures: list[str], of: str) -> str:
    return f" with {' '.join(failures)} {'cut' if of == 'cables' else 'down'}" if failures else ""


def _few(items: Sequence[str], joiner: str = " ") -> str:
    return some_of(items, SHOWN_NAMES, joiner)


def _print_some(lines: list[str], most: int = SHOWN_LINES) -> None:
    for line in lines[:most]:
        _say(line)
    if len(lines) > most:
        print(f"  and {len(lines) - most:,} more lines, which --json gives")


def _say(text: str) -> None:
    print(escape_controls(text))
