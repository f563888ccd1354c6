"""The charts of a report's page, each as an SVG file's bytes."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matplotlib.figure import Figure

from cellring.pictures import charts
from cellring.pictures.charts import Bar
from cellring.pictures.style import svg_for_a_page
from cellring.reports.comparison import (
    completion_s,
    has_recovered,
    may_understate_outage,
    why_not_comparable,
)
from cellring.reports.ranking import cables_by_harm, streams_by_harm
from cellring.reports.result import DrillResult
from cellring.reports.story import Story
from cellring.reports.summary import machine_mark
from cellring.reports.wording import milliseconds, resolution_ms, why_incomplete

MAX_ROUNDS, MAX_BARS = 10, 20


class Chart(NamedTuple):
    title: str
    svg: bytes
    note: str


def comparison_charts(results: Mapping[str, DrillResult]) -> Iterator[Chart]:
    streams = [stream for result in results.values() for stream in result["traffic"]]
    if streams:
        outages = [_outage_bar(title, result) for title, result in results.items()]
        label = f"worst outage, ms, to within {milliseconds(max(map(resolution_ms, streams)))}"
        yield _chart("The worst outage of each run", charts.bars(outages, label))
    if any(completion_s(result) for result in results.values()):
        times = [_completion_bar(title, result) for title, result in results.items()]
        yield _chart("The slowest workload of each run", charts.bars(times, "completion, s"))


def _outage_bar(title: str, result: DrillResult) -> Bar:
    if why := why_not_comparable(result):
        return Bar(title + machine_mark(result), None, f"no figure: {why}")
    if not has_recovered(result):
        return Bar(title + machine_mark(result), math.inf, "never recovered")
    worst = max(stream["outage_ms"] for stream in result["traffic"])
    note = f"at least {worst:,g}" if may_understate_outage(result) else ""
    return Bar(title + machine_mark(result), worst, note)


def _completion_bar(title: str, result: DrillResult) -> Bar:
    seconds = completion_s(result)
    why = why_incomplete(result) or "not all its work was completed"
    if not result.get("workloads"):
        why = "no workloads"
    return Bar(
        title + machine_mark(result), seconds, f"no figure: {why}" if seconds is None else ""
    )


def sweep_chart(result: DrillResult) -> Chart:
    cables = cables_by_harm(result)
    bars = [
        Bar(cable.name, math.inf, "leaves no path")
        if cable.partitions
        else Bar(cable.name, cable.outage_ms)
        for cable in cables[:MAX_BARS]
    ]
    figure = charts.bars(bars, "worst outage, ms" + machine_mark(result))
    return _chart("Outage by cable", figure, _of_all(len(cables), "worst", "cables"))


def busiest_chart(story: Story, megabytes: Mapping[str, float]) -> Chart:
    cables = sorted(megabytes, key=megabytes.__getitem__, reverse=True)
    bars = [Bar(story.names.shown(name), round(megabytes[name], 3)) for name in cables[:MAX_BARS]]
    figure = charts.bars(bars, "MB carried, both ways" + machine_mark(story.result))
    return _chart("The busiest cables", figure, _of_all(len(cables), "busiest", "cables"))


def timeline_charts(result: DrillResult) -> Iterator[Chart]:
    rank = {stream["name"]: place for place, stream in enumerate(streams_by_harm(result))}
    rounds = result["rounds"]
    for number, each_round in enumerate(rounds[:MAX_ROUNDS], 1):
        if not each_round["timelines"]:
            continue
        timelines = sorted(each_round["timelines"], key=lambda each: rank[each["name"]])
        events = [event for event in result["events"] if event["round"] == number]
        figure = charts.timeline({**each_round, "timelines": timelines}, events)
        figure.axes[-1].set_xlabel("seconds" + machine_mark(result))
        note = "Events are numbered as in their table." if events else ""
        if number == MAX_ROUNDS < len(rounds):
            note += f" Of {len(rounds):,} rounds, the rest are only in timeline.csv."
        title = "Delivery and loss" + (f", round {number}" if len(rounds) > 1 else "")
        yield _chart(title, figure, note)


def _of_all(count: int, which: str, things: str) -> str:
    return f"The {MAX_BARS} {which} of {count:,} {things}." if count > MAX_BARS else ""


def _chart(title: str, figure: Figure, note: str = "") -> Chart:
    return Chart(title, svg_for_a_page(figure), note)
