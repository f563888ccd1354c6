"""The tables of a report's page. Each holds all its rows, for the download, and shows the worst."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from cellring.reports.causes import worst_stage
from cellring.reports.comparison import (
    completion_s,
    differing_settings,
    has_recovered,
    may_understate_outage,
    why_not_comparable,
)
from cellring.reports.ranking import (
    cables_by_harm,
    failures_of,
    streams_by_harm,
    unexplained,
    worst_first,
    worst_of,
)
from cellring.reports.result import DrillResult, StreamResult
from cellring.reports.stages import Stage
from cellring.reports.story import Story
from cellring.reports.summary import machine_mark, total, workload_table
from cellring.reports.wording import counted, no_path_ms, resolution_ms, why_incomplete

MAX_ROWS, USUAL_ROWS = 200, 20
ALWAYS_SHOWN = ("sent", "lost", "outage, ms", "duplicates")

Cell = str | float | None
Row = dict[str, Cell]


@dataclass
class PageTable:
    title: str
    rows: Sequence[Mapping[str, Cell]]
    """Each has the same keys, which head the columns."""
    shown: Sequence[int] = range(MAX_ROWS)
    marked: Collection[int] = field(default_factory=set)
    """The rows that tell of harm."""
    note: str = ""

    def __post_init__(self) -> None:
        self.shown = [number for number in self.shown if number < len(self.rows)]
        if len(self.shown) < len(self.rows) and not self.note:
            self.note = f"The first {len(self.shown)} of {len(self.rows):,} rows."

    @property
    def header(self) -> list[str]:
        return list(self.rows[0])

    @property
    def columns(self) -> dict[str, bool]:
        """Those that have something to show, and whether each holds text."""
        return {
            key: any(isinstance(row[key], str) for row in self.rows)
            for key in self.header
            if key in ALWAYS_SHOWN or any(row[key] for row in self.rows)
        }


def stream_table(story: Story) -> PageTable:
    streams, troubled = streams_by_harm(story.result), len(story.troubled)
    shown = min(max(troubled, USUAL_ROWS), MAX_ROWS)
    note = "Worst first. An outage is timed no more finely than its resolution."
    if left_out := max(0, len(streams) - shown):
        harmed = f"{troubled - shown:,} were also harmed" if troubled > shown else "none was harmed"
        note += f" Of {counted(left_out, 'stream')} left out, {harmed}."
    rows = [_stream_row(stream, story) for stream in streams]
    return PageTable("Streams", rows, range(shown), range(troubled), note)


def _stream_row(stream: StreamResult, story: Story) -> Row:
    stage, latency = worst_stage(stream, story.stages), stream.get("latency_ms")
    return {
        "stream": stream["name"],
        "verdict": "failed" if failures_of(stream, story.result) else None,
        "sent": stream["sent"],
        "lost": stream["lost"],
        "of that, background": stream.get("background"),
        "no path": stream.get("partitioned"),
        "end failed": stream.get("excused"),
        "no path or end failed": unexplained(stream),
        "outage, ms": stream["outage_ms"],
        "resolution, ms": resolution_ms(stream),
        "time with no path, ms": no_path_ms(stream, stream),
        "hurt most by": story.title_of(stage) if stage and stage.event else None,
        "why": story.causes.of(stream, stage).kind if stage else None,
        "duplicates": stream["duplicates"],
        "reordered": stream["reordered"],
        "TCP, Mbit/s": stream.get("megabits"),
        "TCP stall, ms": stream.get("stall_ms"),
        "p50 latency, ms": latency["p50"] if latency else None,
        "p99 latency, ms": latency["p99"] if latency else None,
    }


def event_table(story: Story) -> PageTable:
    """In order of time. If there are too many, the worst."""
    stages = [stage for stage in story.stages if stage.event or stage.figures]
    shown = worst_stages(stages, story.result, MAX_ROWS)
    harmful = {number for number in shown if worst_of(stages[number].figures.values())}
    note = "Each row covers the time until the next event."
    if len(shown) < len(stages):
        note += f" These are the {len(shown)} worst of {len(story.result['events']):,} events."
    return PageTable("Events", [_event_row(each, story) for each in stages], shown, harmful, note)


def worst_stages(stages: Sequence[Stage], result: DrillResult, most: int) -> list[int]:
    """The places of that many stages, in order: the first, and those after the worst events."""
    rank = {id(event): place for place, event in enumerate(worst_first(result))}

    def importance(place: int) -> int:
        return rank.get(id(stages[place].event), len(rank)) if place else -1

    return sorted(sorted(range(len(stages)), key=importance)[:most])


def _event_row(stage: Stage, story: Story) -> Row:
    event, traffic = stage.event, list(stage.figures.values())
    worst = worst_of(traffic)
    stream = story.streams[worst["name"]] if worst else None
    without_path = (no_path_ms(each, story.streams[each["name"]]) or 0 for each in traffic)
    return {
        "event": f"{stage.number} {event['name']}" if event else "before any event",
        "round": stage.round if story.has_rounds else None,
        "at, s": event["at"] if event else None,
        "lost": total(traffic, "lost"),
        "no path": total(traffic, "partitioned"),
        "background": total(traffic, "background"),
        "outage, ms": max((each["outage_ms"] for each in traffic), default=None),
        "resolution, ms": resolution_ms(stream) if stream else None,
        "time with no path, ms": max(without_path, default=None),
        "worst stream": stream["name"] if stream else None,
        "why": story.causes.of(stream, stage).kind if stream else None,
        "detection, ms": event["detection_ms"] if event else None,
        "repair, ms": event["repair_ms"] if event else None,
        "rules changed": event["rules_changed"] if event else None,
    }


def cable_table(story: Story) -> PageTable:
    cables = cables_by_harm(story.result)
    has_repeats = any(len(cable.cuts) > 1 for cable in cables)
    rows: list[Row] = []
    for cable in cables:
        worst = worst_of(cable.traffic) or next(iter(cable.traffic), None)
        rows.append(
            {
                "cable": cable.name,
                "outcome": "leaves no path" if cable.partitions else None,
                "cuts": len(cable.cuts) if has_repeats else None,
                "outage, ms": cable.outage_ms,
                "median outage, ms": round(cable.median_outage_ms, 1) if has_repeats else None,
                "resolution, ms": resolution_ms(story.streams[worst["name"]]) if worst else None,
                "lost": total(cable.traffic, "lost"),
                "no path": total(cable.traffic, "partitioned"),
                "detection, ms": _longest([cut["detection_ms"] for cut in cable.cuts]),
                "repair, ms": cable.repair_ms,
                "rules changed": max(cut["rules_changed"] for cut in cable.cuts),
            }
        )
    note = "Worst first. Times are those of a cable's worst cut, and packets add up."
    if len(rows) > MAX_ROWS:
        note += f" These are the {MAX_ROWS} worst of {len(rows):,} cables."
    vital = {place for place, cable in enumerate(cables) if cable.partitions}
    return PageTable("Cables", rows, marked=vital, note=note)


def _longest(times: Sequence[float | None]) -> float | None:
    return max((time for time in times if time is not None), default=None)


def work_table(result: DrillResult) -> PageTable:
    table = workload_table(result)
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    workloads = result.get("workloads", [])
    reasons = (result["tests"].get(f"workload {each['name']}") for each in workloads)
    failed = {number for number, why in enumerate(reasons) if why}
    failed_first = sorted(range(len(rows)), key=lambda number: number not in failed)
    return PageTable("Workloads", rows, failed_first[:MAX_ROWS], failed)


def run_table(results: Mapping[str, DrillResult]) -> PageTable:
    rows = [_run_row(title, result) for title, result in results.items()]
    failed = {number for number, result in enumerate(results.values()) if not result["passed"]}
    return PageTable("Runs", rows, range(len(rows)), failed)


def _run_row(title: str, result: DrillResult) -> Row:
    streams = result["traffic"]
    why_not = why_not_comparable(result) if streams else why_incomplete(result)

    def worst(figure: Callable[[StreamResult], float | None]) -> float | None:
        return None if why_not else _longest([figure(stream) for stream in streams])

    verdict = "passed" if result["passed"] else "failed"
    remark = why_not or (None if has_recovered(result) else "never recovered")
    if not remark and may_understate_outage(result):
        remark = "its outage leaves out any time with no path"
    return {
        "run": title + machine_mark(result),
        "verdict": f"{verdict}: {remark}" if remark else verdict,
        "outage, ms": worst(lambda stream: stream["outage_ms"]),
        "resolution, ms": worst(resolution_ms),
        "time with no path, ms": worst(lambda stream: no_path_ms(stream, stream)),
        "sent": total(streams, "sent"),
        "lost": total(streams, "lost"),
        "no path": total(streams, "partitioned"),
        "no path or end failed": sum(map(unexplained, streams)),
        "duplicates": total(streams, "duplicates"),
        "completion, s": completion_s(result),
        "warm-up, s": result.get("warm_up_s"),
    }


def settings_table(results: Mapping[str, DrillResult]) -> PageTable:
    """With a column for each run or for each setting, whichever makes it narrower."""
    settings = differing_settings(list(results.values()))
    # The corner has no word in it, since a run might have that title.
    rows = [{"": name, **dict(zip(results, each, strict=True))} for name, each in settings.items()]
    if 0 < len(settings) < len(results):
        rows = [
            {"run": title, **{name: values[place] for name, values in settings.items()}}
            for place, title in enumerate(results)
        ]
    return PageTable("Settings that differ", rows, range(len(rows)))
