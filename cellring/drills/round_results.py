"""Turns the raw record of one round into figures."""

import math
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import cast

import numpy as np

from cellring.drills.lab_faults import named_faults
from cellring.drills.planned_routes import rings_not_seen, routes_of_the_worst
from cellring.drills.record import Repair, RoundRecord
from cellring.drills.scenario import DrillStream
from cellring.lab.options import LabOptions
from cellring.pictures.layout import rings_along
from cellring.reports.result import (
    Baseline,
    EventResult,
    Figures,
    RoundResult,
    StreamResult,
    Timeline,
    View,
)
from cellring.topologies import Fabric
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.checks import CheckResult
from cellring.traffic.runs import Flags, Times
from cellring.traffic.tcp import INTERVAL, Throughput

MAX_STEPS = 2_000  # in a timeline


class RoundAnalysis:
    def __init__(
        self, number: int, record: RoundRecord, fabric: Fabric, options: LabOptions
    ) -> None:
        self._number, self._record, self._fabric = number, record, fabric
        self._options = options
        self._networks = [record.network, *(event.network for event in record.events)]
        periods = [Period(-math.inf, record.network.parts, record.failed_servers)]
        periods += [Period(e.at, e.network.parts, e.failed_servers) for e in record.events]
        self._analyses = [
            (stream, Analysis(recording, periods))
            for stream, recording in zip(record.plan.streams, record.recordings, strict=False)
        ]
        last_sent = (analysis.sent_at.max(initial=0) for _, analysis in self._analyses)
        self._ended_at = float(max(last_sent, default=record.ended_at or 0))
        self._traffic = [self._figures(period) for period in range(len(periods))]
        self._routes = routes_of_the_worst(record, self._traffic, options)

    def checks(self) -> list[CheckResult]:
        return [each.described(name, self._fabric) for name, each in self._record.checks.items()]

    def streams(self) -> Iterator[StreamResult]:
        for stream, analysis in self._analyses:
            source, target = stream.packets.source, stream.packets.target
            about = {
                "name": stream.name,
                "kind": stream.kind,
                "entry": stream.entry,
                "from": self._fabric.name(source),
                "to": None if target is None else self._fabric.name(target),
                "rate": stream.packets.rate,
            }
            result = cast(StreamResult, about | asdict(analysis.tally()))
            result["dropped_locally"] = analysis.dropped_locally
            result["recovered"] = not analysis.ended_in_outage
            result["doubts"] = analysis.doubts()
            if stream.tcp:
                _add_transfer(result, self._record.throughputs.get(stream.name, Throughput()))
            yield result

    def baseline(self) -> Baseline:
        traffic = self._traffic[0]
        baseline: Baseline = {
            "round": self._number,
            "outage_ms": _worst_outage(traffic),
            "traffic": traffic,
            "routes": self._routes.get(0, {}),
        }
        if self._record.faults:
            baseline["faults"] = named_faults(self._record.faults, self._fabric)
        return baseline

    def events(self, all_repairs: Collection[Repair]) -> Iterator[EventResult]:
        events = self._record.events
        ends = [*(event.at for event in events[1:]), self._ended_at]
        for period, (event, end) in enumerate(zip(events, ends, strict=False), 1):
            repairs = [repair for repair in all_repairs if event.at <= repair.heard_at < end]
            detection_ms = repair_ms = None
            if repairs:
                detection_ms = _ms(min(repair.heard_at for repair in repairs) - event.at)
                repair_ms = _ms(max(repair.confirmed_at for repair in repairs) - event.at)
            traffic = self._traffic[period]
            result: EventResult = {
                "round": self._number,
                "name": event.name,
                "at": round(event.at - self._record.started_at, 3),
                "detection_ms": detection_ms,
                "repair_ms": repair_ms,
                "rules_changed": sum(repair.rules_sent for repair in repairs),
                "outage_ms": _worst_outage(traffic),
                "traffic": traffic,
                "routes": self._routes.get(period, {}),
            }
            if event.faults:
                result["faults"] = named_faults(event.faults, self._fabric)
            yield result

    def over_time(self) -> RoundResult:
        """What a report draws: rates over time, and the network as it stood between events."""
        started_at = self._record.started_at
        span = max(self._ended_at - started_at, 0)
        step = round(INTERVAL * max(1, math.ceil(span / MAX_STEPS / INTERVAL)), 1)
        # The last step is left out: it is cut short, and would look like a fall in rate.
        edges = started_at + step * np.arange(int(span / step) + 1, dtype=float)
        return {
            "step": step,
            "timelines": [self._timeline(*each, edges) for each in self._analyses],
            "views": list(self._views()),
        }

    def _figures(self, period: int) -> list[Figures]:
        return [
            cast(Figures, {"name": stream.name, **asdict(analysis.tally(period))})
            for stream, analysis in self._analyses
        ]

    def _timeline(self, stream: DrillStream, analysis: Analysis, edges: Times) -> Timeline:
        def per_step(packets: Flags) -> list[int]:
            counts, _ = np.histogram(analysis.sent_at[packets], edges)
            return [int(count) for count in counts]

        timeline: Timeline = {
            "name": stream.name,
            "delivered": per_step(analysis.received & ~analysis.lost & ~analysis.partitioned),
            "lost": per_step(analysis.lost),
            "partitioned": per_step(analysis.partitioned),
        }
        if throughput := self._record.throughputs.get(stream.name):
            timeline["megabits"] = _rate_per_step(throughput, edges)
        return timeline

    def _views(self) -> Iterator[View]:
        """Where events left no time to read the rings, they are the ones that were planned."""
        snapshots = self._record.snapshots
        planned = rings_not_seen(self._record, self._options)
        for after_events in sorted({*snapshots, *planned}):
            network, snapshot = self._networks[after_events], snapshots.get(after_events)
            yield {
                "after_events": after_events,
                "faults": network.faults(),
                "rings": rings_along(network, snapshot.ring) if snapshot else planned[after_events],
                "paths": snapshot.paths if snapshot else {},
            }


def _add_transfer(result: StreamResult, throughput: Throughput) -> None:
    result["megabits"] = round(throughput.mean_megabits, 3)
    result["stall_ms"] = _ms(throughput.longest_stall)
    result["doubts"] += throughput.problems
    if not throughput.mean_megabits:
        result["doubts"].append("never flowed: TCP moved no data")


def _rate_per_step(throughput: Throughput, edges: Times) -> list[float | None]:
    """The mean rate within each step; None where the receiver's reports had ended."""
    intervals = throughput.intervals
    times = [intervals[0].start, *(each.end for each in intervals)]
    moved = np.cumsum([0, *((each.end - each.start) * each.megabits for each in intervals)])
    moved_by_edge = np.interp(edges, times, moved, right=math.nan)
    rates = np.diff(moved_by_edge) / np.diff(edges)
    return [None if math.isnan(rate) else round(float(rate), 2) for rate in rates]


def _worst_outage(traffic: list[Figures]) -> float:
    return max((figures["outage_ms"] for figures in traffic), default=0.0)


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 1)
