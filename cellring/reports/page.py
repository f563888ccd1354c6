"""One self-contained HTML page, for one result or several side by side."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from cellring.pictures import charts
from cellring.pictures.fabric import Scene, draw_fabric

Data = dict[str, Any]

MAX_ROUNDS, MAX_VIEWS, MAX_BARS, MAX_ROWS = 10, 12, 20, 200
FABRIC_INCHES = 10


def page(results: Mapping[str, Data]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["figure"] = lambda value: "-" if value is None else f"{value:,.10g}"
    template = environment.from_string(Path(__file__).with_name("page.html").read_text())
    runs = [{**result, "title": title, **_pictures(result)} for title, result in results.items()]
    worst = {run["title"]: max((s["outage_ms"] for s in run["traffic"]), default=0) for run in runs}
    comparison = _embedded(charts.bars(worst, "worst outage, ms")) if len(runs) > 1 else None
    return template.render(runs=runs, comparison=comparison, most_rows=MAX_ROWS)


def _pictures(result: Data) -> Data:
    load = {name: each["bytes"] / 1e6 for name, each in result["load"].items()}
    busiest = {
        name: round(load[name], 2) for name in sorted(load, key=lambda n: -load[n])[:MAX_BARS]
    }
    ranked = sorted(result["events"], key=lambda event: -event["outage_ms"])
    worst = {event["name"]: event["outage_ms"] for event in ranked[:MAX_BARS][::-1]}
    return {
        "events": ranked if result["sweep"] else result["events"],
        "ranking": result["sweep"]
        and _embedded(charts.bars(dict(reversed(worst.items())), "outage, ms")),
        "timelines": [
            _embedded(charts.timeline(story, _events_of(result, number)))
            for number, story in enumerate(result["rounds"][:MAX_ROUNDS], 1)
            if story["timelines"]
        ],
        "views": list(_views(result)),
        "load_map": load
        and _embedded(draw_fabric(result["layout"], Scene(load=load), FABRIC_INCHES)),
        "busiest": load and _embedded(charts.bars(busiest, "MB carried, both ways")),
    }


def _views(result: Data) -> Iterator[Data]:
    events = _events_of(result, 1)
    for view in (result["rounds"][0]["views"] if result["rounds"] else [])[:MAX_VIEWS]:
        scene = Scene(view["faults"], view["rings"], view["paths"])
        last = view["after_events"] and events[view["after_events"] - 1]
        yield {
            "title": f"After {last['name']}, at {last['at']:g} s" if last else "At the start",
            "picture": _embedded(draw_fabric(result["layout"], scene, FABRIC_INCHES)),
            "paths": view["paths"],
        }


def _events_of(result: Data, number: int) -> list[Data]:
    return [event for event in result["events"] if event["round"] == number]


def _embedded(figure: Figure) -> str:
    """As an image's address, so that nothing in it can be taken for part of the page."""
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
