"""A drill's result as a table for the terminal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cellring.reports.ranking import cables_by_harm, troubled_streams, worst_first
from cellring.reports.result import DrillResult, Figures, WorkloadResult
from cellring.reports.wording import counted, no_path_ms, resolution_ms

MAX_STREAMS, MAX_EVENTS, MAX_WORST = 4, 12, 10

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
        title: key for title, key in _OCCASIONAL_COLUMNS.items() if total(result["traffic"], key)
    }
    extra = list(occasional.values())
    caption, events = None, result["events"]
    if result["sweep"]:
        cables = cables_by_harm(result)
        caption = f"the longest outages of {counted(len(cables), 'cable')}"
        if len(events) > len(cables):
            caption += f", in {len(events):,} cuts"
    elif len(events) > MAX_EVENTS:
        caption = f"the longest outages of {len(events):,} events"
        events = worst_first(result)[:MAX_EVENTS]

    rows = []
    before = [figures for each in result.get("before_events", []) for figures in each["traffic"]]
    if events and (total(before, "lost") or total(before, "background")):
        rows += _rows("before any event", before, None, extra)
    if result["sweep"]:
        for cable in cables[:MAX_EVENTS]:
            rows += _rows(f"fail {cable.name}", cable.traffic, cable.repair_ms, extra)
    else:
        for event in events:
            rows += _rows(event["name"], event["traffic"], event["repair_ms"], extra)
    rows += _rows("whole drill", result["traffic"], None, extra)
    return Table(caption, [*_COLUMNS, *occasional], rows)


def worst_streams_table(result: DrillResult) -> Table:
    """The streams that were harmed, where `summary_table` has too many to name. Worst first."""
    streams = troubled_streams(result) if len(result["traffic"]) > MAX_STREAMS else []
    caption = (
        f"the worst {min(len(streams), MAX_WORST)} of {counted(len(streams), 'stream')} harmed"
    )
    rows = [
        [
            stream["name"],
            f"{stream['sent']:,}",
            f"{stream['lost']:,}",
            f"{stream['outage_ms']:,.0f} ms",
            f"{resolution_ms(stream):,g} ms",
            f"{no_path_ms(stream, stream) or 0:,.0f} ms",
            f"{stream['duplicates']:,}",
        ]
        for stream in streams[:MAX_WORST]
    ]
    header = ["stream", "sent", "lost", "outage", "resolution", "time with no path", "duplicates"]
    return Table(caption, header, rows)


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
                f"{total(group, 'sent'):,}",
                f"{total(group, 'lost'):,}",
                f"{outage:,.0f} ms",
                f"{total(group, 'duplicates'):,}",
                _worst_latency(group),
                repair,
                *(f"{total(group, key):,}" for key in extra),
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


def machine_mark(result: DrillResult) -> str:
    """For a title or a chart's label, so that the warning goes wherever that is copied."""
    machine = result.get("machine")
    if not machine or not machine["limited"]:
        return ""
    safe = machine["safe_megabits"]
    return f" (machine-limited; safe at {safe:g}Mbit)" if safe else " (machine-limited)"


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


def total(traffic: Sequence[Figures], key: _Count) -> int:
    return sum(figures.get(key, 0) for figures in traffic)
