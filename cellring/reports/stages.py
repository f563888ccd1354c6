"""A drill as a series of stages: the start of each round, and the time after each event."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from cellring.reports.inferred_faults import FaultReader, only_failed
from cellring.reports.result import DrillResult, EventResult, Faults, Figures, View


@dataclass(eq=False)
class Stage:
    round: int
    number: int
    """How many of the round's events have happened."""
    event: EventResult | None
    figures: dict[str, Figures]
    """By the stream's name, like `paths`."""
    faults: Faults
    paths: dict[str, list[str]]
    rings: list[list[str]] | None
    """None if the drill had no time to look."""
    before: "Stage | None" = field(repr=False)

    @property
    def down(self) -> list[str]:
        """What carried nothing, or nothing one way."""
        return [*self.faults["failed"], *self.faults["silent"], *self.faults["one_way"]]


def stages_of(result: DrillResult, stored: DrillResult) -> Iterator[Stage]:
    """`result` is `stored` as it is shown."""
    reader = FaultReader(result["layout"])
    baselines = {each["round"]: each for each in result.get("before_events", [])}
    with_titles = zip(result["events"], (each["name"] for each in stored["events"]), strict=True)
    events = {
        number: list(group) for number, group in groupby(with_titles, lambda e: e[0]["round"])
    }
    views = {
        (number, view["after_events"]): view
        for number, each_round in enumerate(result["rounds"], 1)
        for view in each_round["views"]
    }
    for number in sorted({*baselines, *events, *(number for number, _ in views)}):
        view, baseline = views.get((number, 0)), baselines.get(number)
        at_start = only_failed(view["faults"] if view else [])
        stage = Stage(number, 0, None, {}, at_start, {}, None, None)
        if baseline:
            stage.faults = at_start = baseline.get("faults", at_start)
            stage.figures = {each["name"]: each for each in baseline["traffic"]}
            stage.paths = baseline.get("routes", {})
        yield _with_view(stage, view)
        for count, (event, title) in enumerate(events.get(number, []), 1):
            faults = event.get("faults") or reader.after(title, stage.faults, at_start)
            figures = {each["name"]: each for each in event["traffic"]}
            routes = event.get("routes", {})
            stage = Stage(number, count, event, figures, faults, routes, None, stage)
            yield _with_view(stage, views.get((number, count)))


def _with_view(stage: Stage, view: View | None) -> Stage:
    """A path that was traced is better evidence than one that was planned."""
    if view:
        stage.paths, stage.rings = stage.paths | view["paths"], view["rings"]
    return stage
