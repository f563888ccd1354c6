"""The steps of a report's slider: for each, what the picture shows and what its caption says."""

from collections.abc import Iterator
from typing import NamedTuple

from cellring.pictures.scene import Fault, Route, State
from cellring.reports.page_tables import worst_stages
from cellring.reports.ranking import MAX_PATHS, cables_by_harm, harm, is_harmed, missed
from cellring.reports.result import Faults, Figures
from cellring.reports.stages import Stage
from cellring.reports.story import Story
from cellring.reports.wording import counted, listing, outage_in_words, uncounted_packets

MAX_STEPS, MAX_SWEPT = 40, 12


class Step(NamedTuple):
    title: str
    lines: list[str]
    state: State


class Steps(NamedTuple):
    steps: list[Step]
    first: int
    """The one to open at: the event that did the most harm to the worst stream."""
    note: str


def steps_of(story: Story) -> Steps:
    result, stages, worst = story.result, story.stages, story.worst_stage
    if result["sweep"]:
        cables = cables_by_harm(result)
        stage_of = {id(stage.event): stage for stage in stages}
        chosen = [stage_of[id(cable.cuts[0])] for cable in cables[:MAX_SWEPT]]
        note = "Worst first."
        if len(chosen) < len(cables):
            note = f"The {len(chosen)} worst of {len(cables):,} cables."
        return Steps([_step(stage, story) for stage in chosen], 0, note)
    places = set(worst_stages(stages, result, MAX_STEPS))
    chosen = [stage for place, stage in enumerate(stages) if place in places or stage is worst]
    note = ""
    if len(chosen) < len(stages):
        shown = sum(1 for stage in chosen if stage.event)
        note = f"The {shown} worst of {len(result['events']):,} events."
    first = chosen.index(worst) if worst else 0
    return Steps([_step(stage, story) for stage in chosen], first, note)


def _step(stage: Stage, story: Story) -> Step:
    harmed = sorted(filter(is_harmed, stage.figures.values()), key=harm, reverse=True)
    if stage is story.worst_stage:  # as in the lead
        harmed.sort(key=lambda each: each["name"] != story.troubled[0]["name"])
    routes = _routes(stage, harmed, story)
    state = State(faults=list(_marks(stage.faults)), rings=stage.rings or [], paths=routes)
    title = f"After {story.title_of(stage)}" if stage.event else f"At {story.title_of(stage)}"
    lines = list(_harm_in_words(stage, harmed, story))
    lines += uncounted_packets(stage.figures.values())
    if stage.faults["controller_is_stopped"]:
        lines.append("The controller was stopped.")
    lines += (f"{route['name']}: {' '.join(route['nodes'])}" for route in routes)
    return Step(title, lines, state)


def _routes(stage: Stage, harmed: list[Figures], story: Story) -> list[Route]:
    """Those that this stage hurt, with the way that they had been taking. Among few, the rest."""
    earlier = stage.before.paths if stage.before else {}
    names = [each["name"] for each in (*harmed, *([] if harmed else story.troubled))]
    if len(story.streams) <= MAX_PATHS or not story.troubled:
        names += stage.paths
    routes = []
    for place, name in enumerate(dict.fromkeys(names)):
        now, before = stage.paths.get(name), earlier.get(name)
        if now and len(now) > 1:
            routes.append(Route(name=name, nodes=now))
        if before and len(before) > 1 and before != now and place == 0 and harmed:
            routes.append(Route(name=f"{name}, before", nodes=before))
    return routes[:MAX_PATHS]


def _harm_in_words(stage: Stage, harmed: list[Figures], story: Story) -> Iterator[str]:
    if not harmed:
        if stage.figures:
            yield "No packet was lost on an intact path."
        return
    worst = harmed[0]
    stream = story.streams[worst["name"]]
    facts = [f"missed {counted(missed(worst) + worst.get('background', 0), 'packet')}"]
    if worst["outage_ms"]:
        facts.append(f"was out for {outage_in_words(worst['outage_ms'], stream)}")
    yield f"{stream['name']} {listing(facts)}. {story.causes.of(stream, stage)}"
    if harmed[1:]:
        yield f"Also harmed: {listing([each['name'] for each in harmed[1:]])}."


def _marks(faults: Faults) -> Iterator[Fault]:
    yield from (Fault(name=name, kind="failed", note="") for name in faults["failed"])
    yield from (Fault(name=name, kind="silent", note="") for name in faults["silent"])
    yield from (Fault(name=name, kind="one-way", note="") for name in faults["one_way"])
    for name, settings in faults["degraded"].items():
        yield Fault(name=name, kind="degraded", note=settings)
