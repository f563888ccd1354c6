"""A drill's result as a table for the terminal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cellring.reports.ranking import worst_first
from cellring.reports.result import DrillResult, Figures, WorkloadResult

MAX_STREAMS, MAX_EVENTS = 4, 12

_Count = Literal["sent", "lost", "duplicates", "partitioned", "excused", "background"]

_COLUMNS = ["event", "stream", "sent", "lost", "outage", "duplicates", "p99 latency", "repair"]
_OCCASIONAL_COLUMNS: dict[str, _Count] = {
    "no path": "partitioned",
    "end failed": "excused",
    "background": "background",
}


class Table(NamedTuple):
    caption: str | None
    header: list[str]
    rows: list[list[str]]


def summary_table(result: DrillResult) -> Table:
    """A row for each stream after each event, or after the worst events if there are many."""
    occasional = {
        title: key for title, key in _OCCASIONAL_COLUMNS.items() if _total(result["traffic"], key)
    }
    extra = list(occasional.values())
    caption, events = None, result["events"]
    if result["sweep"] or len(events) > MAX_EVENTS:
        caption = f"the longest outages of {len(events):,} events"
        events = worst_first(result)[:MAX_EVENTS]

    rows = []
    before = [figures for each in result.get("before_events", []) for figures in each["traffic"]]
    if events and (_total(before, "lost") or _total(before, "background")):
        rows += _rows("before any event", before, None, extra)
    for event in events:
        rows += _rows(event["name"], event["traffic"], event["repair_ms"], extra)
    rows += _rows("whole drill", result["traffic"], None, extra)
    return Table(caption, [*_COLUMNS, *occasional], rows)


def _rows(
    title: str, traffic: Sequence[Figures], repair_ms: float | None, extra: list[_Count]
) -> list[list[str]]:
    by_name: dict[str, list[Figures]] = {}
    for figures in traffic:
        by_name.setdefault(figures["name"], []).append(figures)
    if len(by_name) > MAX_STREAMS:
        by_name = {f"{len(by_name):,} streams": list(traffic)}

    rows = []
    repair = "" if repair_ms is None else f"{repair_ms:,.0f} ms"
    for name, group in by_name.items():
        outage = max(each["outage_ms"] for each in group)
        rows.append(
            [
                title,
                name,
                f"{_total(group, 'sent'):,}",
                f"{_total(group, 'lost'):,}",
                f"{outage:,.0f} ms",
                f"{_total(group, 'duplicates'):,}",
                _worst_latency(group),
                repair,
                *(f"{_total(group, key):,}" for key in extra),
            ]
        )
        title = repair = ""  # these belong to the event, and are shown once
    return rows


def _worst_latency(traffic: Sequence[Figures]) -> str:
    worst = [latency["p99"] for each in traffic if (latency := each.get("latency_ms"))]
    return f"{max(worst):,.1f} ms" if worst else "-"


def workload_table(result: DrillResult) -> Table:
    """A row for each workload in each round."""
    workloads = result.get("workloads", [])
    has_rounds = any(each["round"] > 1 for each in workloads)
    rows = []
    for workload in workloads:
        spread = workload.get("flow_s")
        megabits = workload.get("megabits")
        rows.append(
            [
                workload["name"] + (f", round {workload['round']}" if has_rounds else ""),
                _outcome(workload),
                _seconds(workload["completion_s"]),
                _seconds(spread["p50"] if spread else None),
                _seconds(spread["p99"] if spread else None),
                "-" if megabits is None else f"{megabits:,.1f}",
            ]
        )
    return Table(
        None, ["workload", "outcome", "completion", "p50 flow", "p99 flow", "Mbit/s"], rows
    )


def machine_warning(result: DrillResult) -> str | None:
    """What must be said beside the figures, if the machine may have set them."""
    machine = result.get("machine")
    if not machine or not machine["limited"]:
        return None
    return f"machine-limited: {'; '.join(machine['reasons'])}. {remedy(machine['safe_megabits'])}"


def remedy(safe_megabits: float | None) -> str:
    if safe_megabits is None:
        return "Use a quieter machine, or less traffic."
    return f"A safe cable rate is {safe_megabits:g}Mbit."


def _outcome(workload: WorkloadResult) -> str:
    if "program" not in workload:
        checked = {True: ", data correct", False: ", data WRONG", None: ""}[workload.get("correct")]
        return "{finished:,} of {count:,} flows".format(**workload["flows"]) + checked
    program = workload["program"]
    if program["exit_status"] is not None:
        return f"exit status {program['exit_status']}"
    return "ran to the end" if program["started"] else "not started"


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:,.3f} s"


def _total(traffic: Sequence[Figures], key: _Count) -> int:
    return sum(figures.get(key, 0) for figures in traffic)
