"""A drill's result as a table for the terminal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cellring.reports.ranking import worst_first
from cellring.reports.result import DrillResult, Figures

MAX_STREAMS, MAX_EVENTS = 4, 12

_Count = Literal["sent", "lost", "duplicates", "partitioned", "excused", "background"]

_COLUMNS = ["event", "stream", "sent", "lost", "outage", "duplicates", "repair"]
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
                repair,
                *(f"{_total(group, key):,}" for key in extra),
            ]
        )
        title = repair = ""  # these belong to the event, and are shown once
    return rows


def _total(traffic: Sequence[Figures], key: _Count) -> int:
    return sum(figures.get(key, 0) for figures in traffic)
