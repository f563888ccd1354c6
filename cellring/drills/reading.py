"""From a drill file to a scenario. Everything is checked here, before anything starts."""

import random
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cellring.drills import schema
from cellring.drills.document import Document
from cellring.drills.event_entries import EventReader
from cellring.drills.scenario import WARM_UP, DrillStream, Event, Expectations, Round, Scenario
from cellring.drills.setting import Setting
from cellring.drills.traffic_entries import require_bearable, streams_of, with_unique_names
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
    try:
        drill = schema.Drill.model_validate(document.content)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the misspelling says more.
        unknown_keys = [each for each in invalid.errors() if each["type"] == "extra_forbidden"]
        error = (unknown_keys or invalid.errors())[0]
        raise document.error(error["loc"], schema.explain(error)) from None
    return _Reader(document, drill, path, setting).scenario()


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

    def scenario(self) -> Scenario:
        drill, document = self._drill, self._document
        if not drill.sweep and not drill.traffic:
            raise document.error(("traffic",), "a drill needs `traffic`, or it measures nothing")
        if drill.events and drill.duration is None:
            raise document.error(("events",), "a drill with events needs a `duration`, like 10s")
        if drill.duration is None and self._has_tcp():
            raise document.error(("traffic",), "TCP traffic needs a `duration`, like 10s")
        with document.at("capture"):
            captures = [self._fabric.cable(name) for name in drill.capture]
        rounds = [self._round(random.Random(drill.seed + each)) for each in range(drill.repeats)]
        return Scenario(
            name=drill.name or plain_text(self._path.stem),
            fabric=self._fabric,
            lab=self._options,
            rounds=rounds,
            expect=self._expectations(),
            captures=list(dict.fromkeys(captures)),
            seed=drill.seed,
            sweep=drill.sweep,
            file_text=document.text,
            warm_up=WARM_UP if drill.warm_up is None else drill.warm_up,
        )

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

    def _has_tcp(self) -> bool:
        return any(entry.kind == "tcp" for entry in self._drill.traffic)

    def _expectations(self) -> Expectations:
        expect = self._drill.expect
        if expect.throughput and not self._has_tcp():
            raise self._document.error(("expect", "throughput"), "throughput needs TCP traffic")
        number, percent_sign, _ = (expect.loss or "").partition("%")
        return Expectations(
            outage=expect.outage,
            lost_packets=int(number) if number and not percent_sign else None,
            lost_percent=float(number) if percent_sign else None,
            duplicates=expect.duplicates,
            megabits=expect.throughput,
            partitions_allowed=expect.partitions == "allowed",
        )

    def _round(self, chance: random.Random) -> Round:
        drill = self._drill
        streams: list[DrillStream] = []
        first_of_each_entry = []
        for index, traffic in enumerate(drill.traffic):
            with self._document.at("traffic", index):
                first_of_each_entry.append(len(streams))
                streams += streams_of(traffic, self._fabric, chance)
                require_bearable(streams, self._fabric, (drill.duration or 1) * drill.repeats)
        streams = with_unique_names(streams)

        reader = EventReader(self._fabric, self._options, streams, first_of_each_entry, chance)
        events: list[Event] = []
        for index, entry in enumerate(drill.events):
            with self._document.at("events", index):
                events += reader.events_of(entry, index, drill.duration or 0)
                if len(events) > MAX_EVENTS:
                    raise InputError(f"a drill takes at most {MAX_EVENTS:,} events")
        return Round(streams, sorted(events, key=lambda event: event.at or 0), drill.duration)
