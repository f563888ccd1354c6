"""One self-contained HTML page, for one result or several side by side."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from cellring.pictures import charts
from cellring.pictures.fabric import draw_fabric
from cellring.pictures.scene import Route, State, failures, scene_of
from cellring.reports.ranking import worst_first
from cellring.reports.result import DrillResult, EventResult, Timeline
from cellring.reports.summary import machine_warning, workload_table
from cellring.topologies.model.plain_text import plain_text

MAX_ROUNDS, MAX_VIEWS, MAX_BARS, MAX_ROWS = 10, 12, 20, 200
FABRIC_INCHES = 10


def page(results: Mapping[str, DrillResult]) -> str:
    """The page for these results, each under its title."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["figure"] = _figure
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    runs = [_run(title, result) for title, result in results.items()]
    comparison = _comparison(results) if len(results) > 1 else None
    return environment.from_string(source).render(
        runs=runs, comparison=comparison, most_rows=MAX_ROWS
    )


def _run(title: str, stored: DrillResult) -> dict[str, object]:
    """All that the template shows of one result."""
    result: DrillResult = _printable(stored)
    load = {name: each["bytes"] / 1e6 for name, each in result["load"].items()}
    return {
        **result,
        "title": plain_text(title),
        "file": stored["file"],  # with its lines; YAML allows it no control characters
        "controlled_by": _controlled_by(result),
        "shown_options": _shown_options(result),
        "machine_warning": machine_warning(result),
        "mark": _mark(result),
        "workload_table": workload_table(result),
        "programs": [each for each in stored.get("workloads", []) if "program" in each][:MAX_BARS],
        "before_events": result.get("before_events", []),
        "captures": result.get("captures", []),
        "events": worst_first(result) if result["sweep"] else result["events"],
        "ranking": _ranking(result) if result["sweep"] and result["events"] else None,
        "timelines": list(_timelines(result)),
        "views": list(_views(result)),
        "load_map": _fabric(result, State(load=load)) if load else None,
        "busiest": _busiest(load, _mark(result)) if load else None,
    }


def _controlled_by(result: DrillResult) -> str:
    """A result from 0.1.0 has this only among its options."""
    options = result["options"]
    return result.get("controlled_by") or options.get("app") or options.get("rules") or "cellring"


def _shown_options(result: DrillResult) -> dict[str, str]:
    """Those that had an effect: routing and the like belong to cellring's controller alone."""
    unused = () if _controlled_by(result) == "cellring" else ("routing", "broadcast", "protection")
    return {
        name: ", ".join(value) if isinstance(value, list) else str(value)
        for name, value in result["options"].items()
        if value is not None and name not in unused
    }


def _printable(value: Any) -> Any:
    """A copy without control characters, which would make the pictures malformed."""
    if isinstance(value, str):
        return plain_text(value)
    if isinstance(value, list):
        return [_printable(each) for each in value]
    if isinstance(value, dict):
        return {_printable(key): _printable(each) for key, each in value.items()}
    return value


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.10g}"


def _mark(result: DrillResult) -> str:
    """For a chart's label, so that the warning goes wherever the chart is copied."""
    machine = result.get("machine")
    if not machine or not machine["limited"]:
        return ""
    safe = machine["safe_megabits"]
    return f" (machine-limited; safe at {safe:g}Mbit)" if safe else " (machine-limited)"


def _comparison(results: Mapping[str, DrillResult]) -> str:
    worst = {
        plain_text(title) + _mark(result): max(
            (stream["outage_ms"] for stream in result["traffic"]), default=0
        )
        for title, result in results.items()
    }
    return _embedded(charts.bars(worst, "worst outage, ms"))


def _ranking(result: DrillResult) -> str:
    worst: dict[str, float] = {}
    for event in worst_first(result)[:MAX_BARS]:
        worst.setdefault(event["name"], event["outage_ms"])  # repeats cut the same cable again
    return _embedded(charts.bars(worst, "outage, ms" + _mark(result)))


def _busiest(load: Mapping[str, float], mark: str) -> str:
    cables = sorted(load, key=load.__getitem__, reverse=True)[:MAX_BARS]
    megabytes = {cable: round(load[cable], 2) for cable in cables}
    return _embedded(charts.bars(megabytes, "MB carried, both ways" + mark))


def _timelines(result: DrillResult) -> Iterator[str]:
    for number, each_round in enumerate(result["rounds"][:MAX_ROUNDS], 1):
        if each_round["timelines"]:
            lines = [{**line, "lost": _all_losses(line)} for line in each_round["timelines"]]
            events = [dict(event) for event in _events_of(result, number)]
            figure = charts.timeline({**each_round, "timelines": lines}, events)
            figure.axes[-1].set_xlabel("seconds" + _mark(result))
            yield _embedded(figure)


def _all_losses(timeline: Timeline) -> list[int]:
    if "partitioned" not in timeline:
        return timeline["lost"]
    return [a + b for a, b in zip(timeline["lost"], timeline["partitioned"], strict=True)]


def _views(result: DrillResult) -> Iterator[dict[str, object]]:
    if not result["rounds"]:
        return
    events = _events_of(result, 1)
    for view in result["rounds"][0]["views"][:MAX_VIEWS]:
        title = "At the start"
        if view["after_events"]:
            latest = events[view["after_events"] - 1]
            title = f"After {latest['name']}, at {latest['at']:g} s"
        paths = [Route(name=name, nodes=nodes) for name, nodes in view["paths"].items()]
        state = State(faults=failures(view["faults"]), rings=view["rings"], paths=paths)
        picture = _fabric(result, state)
        yield {"title": title, "picture": picture, "paths": view["paths"]}


def _events_of(result: DrillResult, round_number: int) -> list[EventResult]:
    return [event for event in result["events"] if event["round"] == round_number]


def _fabric(result: DrillResult, state: State) -> str:
    return _embedded(draw_fabric(scene_of(result["layout"]), state, FABRIC_INCHES))


def _embedded(figure: Figure) -> str:
    """As an image's address, so that nothing in it can be taken for part of the page."""
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
