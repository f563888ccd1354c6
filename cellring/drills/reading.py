"""From a drill file to a scenario. Everything is checked here, before anything starts."""

import math
import os
import random
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cellring.document import Document
from cellring.drills import schema
from cellring.drills.event_entries import EventReader
from cellring.drills.expectations import expectations, require_measurable
from cellring.drills.scenario import (
    MAX_DURATION,
    WARM_UP,
    DrillStream,
    Event,
    Expectations,
    Round,
    Scenario,
    Workload,
)
from cellring.drills.setting import Setting
from cellring.drills.traffic_entries import (
    made_unique,
    require_bearable,
    streams_of,
    with_unique_names,
)
from cellring.drills.work_entries import require_feasible, task_of
from cellring.errors import InputError
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.topologies.cable_list import with_cables
from cellring.topologies.formats.file_spec import split_options
from cellring.topologies.model.plain_text import plain_text
from cellring.topologies.own_families import names_code
from cellring.topologies.spec import names_a_file

MAX_EVENTS = 20_000


def read_drill(path: Path, setting: Setting) -> Scenario:
    """Read a drill file.

    Raises:
        InputError: naming the line of the first thing that is wrong.
    """
    document = Document(path)
    if document.has("matrix"):
        raise document.error(("matrix",), "this file is a grid of drills: use `cellring.grid`")
    return scenario_of(document, setting)


def scenario_of(document: Document, setting: Setting) -> Scenario:
    """Like `read_drill`, for a file that is already open."""
    return _Reader(document, validated(document), document.path, setting).scenario()


def validated(document: Document) -> schema.Drill:
    """The file's keys, with their shape checked but not yet their names."""
    try:
        return schema.Drill.model_validate(document.content)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the misspelling says more.
        unknown_keys = [each for each in invalid.errors() if each["type"] == "extra_forbidden"]
        error = (unknown_keys or invalid.errors())[0]
        raise document.error(error["loc"], schema.explain(error)) from None


def _is_beside(drill: Path, spec: str) -> bool:
    return Path(split_options(str(drill.parent / spec))[0]).is_file()


class _Reader:
    def __init__(
        self, document: Document, drill: schema.Drill, path: Path, setting: Setting
    ) -> None:
        self._document, self._drill, self._path = document, drill, path
        spec = drill.topology
        if spec is not None and (names_a_file(spec) or names_code(spec) or _is_beside(path, spec)):
            spec = str(path.parent / spec)
        with document.at("topology"):
            self._fabric = setting.fabric(spec)
        for index, entry in enumerate(drill.cables):
            with document.at("cables", index):
                self._fabric = with_cables(self._fabric, [entry.model_dump()])
        with document.at("cables" if drill.cables else "topology"):
            setting.require_same_cables(self._fabric)
        self._options = self._lab_options(setting)
        self._titles = made_unique(entry.name or entry.kind for entry in drill.traffic)
        self._has_finite_work = any(entry.is_finite for entry in drill.traffic)

    def scenario(self) -> Scenario:
        drill, document = self._drill, self._document
        if not drill.sweep and not drill.traffic:
            raise document.error(("traffic",), "a drill needs `traffic`, or it measures nothing")
        if drill.duration is None and not self._has_finite_work:
            self._require_no_need_of_duration()
        with document.at("capture"):
            captures = [self._fabric.cable(name) for name in drill.capture]
        rounds = [self._round(random.Random(drill.seed + each)) for each in range(drill.repeats)]
        return Scenario(
            name=drill.name or plain_text(self._path.stem),
            fabric=self._fabric,
            lab=self._options,
            rounds=rounds,
            expect=expectations(drill.expect),
            captures=list(dict.fromkeys(captures)),
            seed=drill.seed,
            sweep=drill.sweep,
            file_text=document.text,
            warm_up=WARM_UP if drill.warm_up is None else drill.warm_up,
            expect_of_entry=self._expectations_of_entries(),
            files=self._files(),
        )

    def _require_no_need_of_duration(self) -> None:
        kinds = {entry.kind for entry in self._drill.traffic}
        for key, what, is_present in (
            ("events", "a drill with events", self._drill.events),
            ("traffic", "TCP traffic", "tcp" in kinds),
            ("traffic", "a background program", "run" in kinds),
        ):
            if is_present:
                raise self._document.error((key,), f"{what} needs a `duration`, like 10s")

    def _files(self) -> list[str]:
        paths = [self._path.parent / name for name in self._drill.files]
        for index, path in enumerate(paths):
            if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long name)
                raise self._document.error(("files", index), f"there is no {path}")
        return [str(path) for path in paths]

    def _lab_options(self, setting: Setting) -> LabOptions:
        """The file's keys are applied one by one, so that an error can name its line."""
        alone = Setting(setting.running, {})
        from_file: dict[str, Any] = {}
        for name, option in declared(LabOptions).items():
            value = getattr(self._drill, name)
            if value is None or name in setting.overrides:
                continue
            is_path = option.is_path or (name == "routing" and names_code(value))
            from_file[name] = self._beside_the_file(value) if is_path else value
            # Some keys are allowed only with an app, which the command line may be giving.
            with_app = {"app": setting.overrides["app"]} if "app" in setting.overrides else {}
            with self._document.at(name):
                alone.options(self._fabric, with_app | from_file)
        return setting.options(self._fabric, from_file)

    def _beside_the_file(self, value: str | list[str]) -> str | list[str]:
        if isinstance(value, str):
            return str(self._path.parent / value)
        # An app may also be a module's name.
        return [str(self._path.parent / each) if each.endswith(".py") else each for each in value]

    def _expectations_of_entries(self) -> dict[str, Expectations]:
        drill = self._drill
        require_measurable(drill.expect, drill.traffic, self._document, ("expect",))
        by_title = {}
        for index, (title, entry) in enumerate(zip(self._titles, drill.traffic, strict=True)):
            require_measurable(entry.expect, [entry], self._document, ("traffic", index, "expect"))
            own = entry.expect.model_dump(exclude_unset=True)
            by_title[title] = expectations(drill.expect.model_copy(update=own))
        return by_title

    def _workload(self, entry: schema.TrafficEntry, title: str, chance: random.Random) -> Workload:
        if entry.at >= (self._drill.duration or math.inf):
            raise InputError(
                f"this starts at {entry.at:g}s, when the drill is over: lengthen `duration`"
            )
        task = task_of(entry, self._fabric, chance, self._path.parent)
        return Workload(title, entry.kind, task, entry.at)

    def _round(self, chance: random.Random) -> Round:
        drill = self._drill
        streams: list[DrillStream] = []
        workloads: list[Workload] = []
        first_of_each_entry: list[int | str] = []
        for index, (title, traffic) in enumerate(zip(self._titles, drill.traffic, strict=True)):
            with self._document.at("traffic", index):
                if traffic.is_workload:
                    first_of_each_entry.append(title)
                    workloads.append(self._workload(traffic, title, chance))
                    require_feasible(workloads)
                else:
                    first_of_each_entry.append(len(streams))
                    streams += streams_of(traffic, title, self._fabric, chance)
                    require_bearable(streams, self._fabric, (drill.duration or 1) * drill.repeats)
        streams = with_unique_names(streams)

        reader = EventReader(
            self._fabric, self._options, streams, first_of_each_entry, chance, workloads
        )
        events: list[Event] = []
        for index, entry in enumerate(drill.events):
            with self._document.at("events", index):
                events += reader.events_of(entry, index, drill.duration or MAX_DURATION)
                if len(events) > MAX_EVENTS:
                    raise InputError(f"a drill takes at most {MAX_EVENTS:,} events")
        events.sort(key=lambda event: event.at or 0)
        # Streams are there to be measured for the whole of a `duration`.
        ends_with_work = self._has_finite_work and not (streams and drill.duration)
        return Round(
            streams, events, drill.duration, workloads=workloads, ends_with_work=ends_with_work
        )
