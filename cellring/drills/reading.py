"""From a drill file to a scenario. Everything is checked here, before anything starts."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cellring import units
from cellring.drills import schema
from cellring.drills.document import Document
from cellring.drills.scenario import (
    EVERYTHING,
    DrillStream,
    Event,
    Expectations,
    Round,
    Scenario,
    UsedBy,
    flow_name,
)
from cellring.errors import InputError, unknown
from cellring.lab.needs import MAX_SERVERS
from cellring.lab.options import LabOptions
from cellring.lab.requests import CONTROLLER
from cellring.topologies import parse_spec
from cellring.topologies.spec import names_a_file
from cellring.traffic.streams import Stream

RATES = {
    "udp": 1_000,
    "broadcast": 50,
    "tcp": 200,
    "incast": 100,
    "permutation": 100,
    "all-to-all": 10,
}
MAX_FLOWS = 5_000
MAX_TCP_FLOWS = 64
MAX_ARRIVALS_A_SECOND = 50_000
MAX_ARRIVALS = 50_000_000  # each takes about 20 bytes to record
MAX_EVENTS = 20_000


def read_drill(path: Path, overrides: dict[str, Any]) -> Scenario:
    document = Document(path)
    try:
        drill = schema.Drill.model_validate(document.content)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the misspelling says more.
        error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise document.error(error["loc"], schema.explain(error)) from None
    return _Reader(document, drill, path, overrides).scenario()


class _Reader:
    def __init__(
        self, document: Document, drill: schema.Drill, path: Path, overrides: dict[str, Any]
    ) -> None:
        self._document, self._drill, self._path = document, drill, path
        beside = str(path.parent / drill.topology)
        spec = beside if names_a_file(drill.topology) or Path(beside).is_file() else drill.topology
        with document.at("topology"):
            self._fabric = parse_spec(spec)
            self._fabric.require_at_most(MAX_SERVERS, "a lab")
        options = LabOptions()
        for name in (field.name for field in fields(LabOptions) if field.name not in overrides):
            if (value := getattr(drill, name, None)) is not None:
                with document.at(name):
                    options = replace(options, **{name: value})
                    options.policy.require_fit(self._fabric)
        self._options = replace(options, **overrides)

    def scenario(self) -> Scenario:
        drill, document = self._drill, self._document
        if not drill.sweep and not drill.traffic:
            raise document.error(("traffic",), "a drill needs `traffic`, or it measures nothing")
        if drill.events and drill.duration is None:
            raise document.error(("events",), "a drill with events needs a `duration`, like 10s")
        if drill.duration is None and any(each.kind == "tcp" for each in drill.traffic):
            raise document.error(("traffic",), "TCP traffic needs a `duration`, like 10s")
        with document.at("capture"):
            captures = [self._fabric.cable(name) for name in drill.capture]
        rounds = [self._round(random.Random(drill.seed + each)) for each in range(drill.repeats)]
        return Scenario(
            name=drill.name or self._path.stem,
            fabric=self._fabric,
            lab=self._options,
            rounds=rounds,
            expect=self._expectations(),
            captures=list(dict.fromkeys(captures)),
            seed=drill.seed,
            sweep=drill.sweep,
            file_text=document.text,
        )

    def _expectations(self) -> Expectations:
        expect = self._drill.expect
        if expect.throughput and not any(each.kind == "tcp" for each in self._drill.traffic):
            raise self._document.error(("expect", "throughput"), "throughput needs TCP traffic")
        number, percent, _ = (expect.loss or "").partition("%")
        return Expectations(
            outage=expect.outage,
            lost_packets=int(number) if number and not percent else None,
            lost_percent=float(number) if percent else None,
            duplicates=expect.duplicates,
            megabits=expect.throughput,
        )

    def _round(self, chance: random.Random) -> Round:
        flows: list[DrillStream] = []
        firsts = []
        for at, traffic in enumerate(self._drill.traffic):
            with self._document.at("traffic", at):
                firsts.append(len(flows))
                flows += islice(self._flows(traffic, chance), MAX_FLOWS + 1)
                self._check_load(flows)
        flows = _with_unique_names(flows)
        events: list[Event] = []
        for at, event in enumerate(self._drill.events):
            with self._document.at("events", at):
                events += self._events(event, at, flows, firsts, chance)
                if len(events) > MAX_EVENTS:
                    raise InputError(f"a drill takes at most {MAX_EVENTS:,} events")
        return Round(flows, sorted(events, key=lambda event: event.at or 0), self._drill.duration)

    # Traffic

    def _flows(self, traffic: schema.TrafficEntry, chance: random.Random) -> Iterator[DrillStream]:
        tcp = traffic.kind == "tcp"
        megabits = units.megabits(traffic.rate) if tcp and traffic.rate else None
        rate = _packet_rate(traffic.rate) if traffic.rate and not tcp else RATES[traffic.kind]
        kind = traffic.kind if traffic.kind in ("tcp", "broadcast") else "udp"
        pairs = list(islice(self._pairs(traffic, chance), MAX_FLOWS + 1))
        if not pairs:
            raise InputError("traffic must go from one server to a different one")
        for source, target in pairs:
            name = flow_name(self._fabric, traffic.name or kind, source, target)
            stream = Stream(source, target, rate, traffic.size)
            yield DrillStream(
                traffic.name if traffic.name and len(pairs) == 1 else name, stream, tcp, megabits
            )

    def _pairs(
        self, traffic: schema.TrafficEntry, chance: random.Random
    ) -> Iterator[tuple[int, int | None]]:
        sources = self._servers(traffic.among or traffic.sources)
        if traffic.kind == "broadcast":
            return ((source, None) for source in sources)
        if traffic.kind == "permutation":
            order = chance.sample(sources, len(sources))
            pairs: Iterator[tuple[int, int]] = zip(order, order[1:] + order[:1], strict=True)
        else:
            pairs = product(sources, self._servers(traffic.among or traffic.targets))
        return (pair for pair in pairs if pair[0] != pair[1])

    def _servers(self, names: list[str]) -> list[int]:
        named = [server for name in names for server in self._fabric.servers_like(name)]
        return list(dict.fromkeys(named or range(self._fabric.servers)))

    def _check_load(self, flows: list[DrillStream]) -> None:
        everyone = self._fabric.servers - 1
        rate = sum(f.stream.rate * (everyone if f.kind == "broadcast" else 1) for f in flows)
        total = rate * (self._drill.duration or 1) * self._drill.repeats
        limits = {
            "streams": (len(flows), MAX_FLOWS),
            "TCP streams": (sum(flow.tcp for flow in flows), MAX_TCP_FLOWS),
            "packets arriving each second": (rate, MAX_ARRIVALS_A_SECOND),
            "packets arriving in all": (total, MAX_ARRIVALS),
        }
        for what, (amount, limit) in limits.items():
            if amount > limit:
                raise InputError(f"a drill takes at most {limit:,} {what}: ask for less traffic")

    # Events

    def _events(
        self,
        event: schema.EventEntry,
        number: int,
        flows: list[DrillStream],
        firsts: list[int],
        chance: random.Random,
    ) -> list[Event]:
        targets: list[str | UsedBy] = []
        for target in event.fail or event.restore or event.flap:
            if target.name is not None:
                targets.append(self._checked(target.name, restoring=bool(event.restore)))
            elif event.restore:
                raise InputError(f"restore takes names, or `{EVERYTHING}` for whatever has failed")
            elif target.used_by is not None:
                targets.append(UsedBy(_flow_called(target.used_by, flows, firsts), number))
            else:
                targets += self._at_random(target, chance)
        first = Event(
            "restore" if event.restore else "fail", tuple(targets), event.at, event.silent
        )
        steps = range(2 * event.times if event.flap else 1)
        if (last := event.at + steps[-1] * event.every / 2) >= (self._drill.duration or 0):
            raise InputError(
                f"this happens at {last:g}s, when the drill is over: lengthen `duration`"
            )
        mend = Event("restore", first.targets)
        return [
            replace(mend if step % 2 else first, at=event.at + step * event.every / 2)
            for step in steps
        ]

    def _checked(self, name: str, restoring: bool) -> str:
        if name == CONTROLLER and not self._options.has_controller:
            raise InputError("this lab has no controller")
        if (
            re.fullmatch("[a-z]{6,}", name)
            and self._fabric.labelled(name) is None
            and name != CONTROLLER
        ):
            raise unknown("server, switch or cable", name, [CONTROLLER, "h0", "w0", "h0-w0"])
        if name != CONTROLLER and not (restoring and name == EVERYTHING):
            self._fabric.components(name)
        return name

    def _at_random(self, target: schema.Target, chance: random.Random) -> list[str]:
        fabric = self._fabric
        nodes = (
            fabric.nodes[: fabric.servers]
            if target.random == "server"
            else fabric.nodes[fabric.servers :]
        )
        pool = (
            [*map(fabric.cable_name, fabric.cables)]
            if target.random == "cable"
            else fabric.names(nodes)
        )
        if target.count > len(pool):
            raise InputError(
                f"cannot choose {target.count} at random: the {target.random} count is {len(pool)}"
            )
        return chance.sample(pool, target.count)


def _packet_rate(text: str) -> float:
    number = re.fullmatch(r"([0-9]{0,9}\.?[0-9]+)\s*(?:pps|/s)?", text.replace("_", ""))
    if not number or not float(number[1]):
        raise InputError(f"rate is in packets a second, like 1000, not {text!r}")
    return float(number[1])


def _with_unique_names(flows: list[DrillStream]) -> list[DrillStream]:
    seen: Counter[str] = Counter()
    renamed = []
    for flow in flows:
        seen[flow.name] += 1
        renamed.append(
            replace(flow, name=f"{flow.name} ({seen[flow.name]})") if seen[flow.name] > 1 else flow
        )
    return renamed


def _flow_called(name: str, flows: list[DrillStream], firsts: Sequence[int]) -> int:
    """By its name, or by its place under `traffic`, from 1."""
    known = {str(place): first for place, first in enumerate(firsts, 1)}
    known |= {flow.name: at for at, flow in enumerate(flows)}
    if name not in known:
        raise unknown("stream", name, list(known)[:20])
    if flows[known[name]].kind == "broadcast":
        raise InputError("used_by needs a stream between two servers, not a broadcast")
    return known[name]
