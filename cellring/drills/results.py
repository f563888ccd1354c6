"""Turns a drill's raw record into its result: plain data. See docs/drills.md for the format."""

import math
import platform
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np

from cellring.drills.runner import Record, RoundRecord
from cellring.drills.scenario import DrillStream, Scenario
from cellring.drills.verdict import judged
from cellring.lab import machine
from cellring.pictures.layout import layout_of, names_along
from cellring.topologies import Fabric, Network, Ring
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.tcp import INTERVAL, Throughput

Data = dict[str, Any]

FORMAT = 1
MAX_BUCKETS = 2_000  # points in a timeline
_SUMMED = ("sent", "lost", "unreachable", "duplicates", "reordered")


def result_of(scenario: Scenario, record: Record) -> Data:
    played = [_Round(scenario.fabric, record, each) for each in record.rounds]
    by_name = defaultdict(list)
    for each in played:
        for stream in each.streams():
            by_name[stream["name"]].append(stream)
    result = {
        "format": FORMAT,
        "name": scenario.name,
        "topology": scenario.fabric.spec,
        "notes": list(scenario.fabric.notes),
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "interrupted": record.interrupted,
        "sweep": scenario.sweep,
        "seed": scenario.seed,
        "options": asdict(scenario.lab),
        "file": scenario.file_text,
        "versions": _versions(scenario),
        "checks": [check for each in played for check in each.checks()],
        "traffic": [_over_all_rounds(streams) for streams in by_name.values()],
        "events": [
            {"round": n, **event} for n, each in enumerate(played, 1) for event in each.events()
        ],
        "rounds": [] if scenario.sweep else [each.story() for each in played],
        "load": {
            name: {"frames": frames, "bytes": size} for name, (frames, size) in record.load.items()
        },
        "layout": layout_of(scenario.fabric),
    }
    put_off = max((each.put_off for each in record.rounds), default=0.0)
    return judged(result, scenario.expect, record.troubles, put_off)


class _Round:
    def __init__(self, fabric: Fabric, whole: Record, record: RoundRecord) -> None:
        self._fabric, self._record, self._repairs = fabric, record, sorted(whole.repairs.items())
        self._networks = [Network(fabric), *(each.network for each in record.happenings)]
        starts = [-math.inf, *(each.at for each in record.happenings)]
        periods = [
            Period(at, network.parts) for at, network in zip(starts, self._networks, strict=True)
        ]
        recorded = zip(record.plan.flows, record.recordings, strict=False)
        self._analyses = [(flow, Analysis(recording, periods)) for flow, recording in recorded]
        self._ended_at = max((a.sent_at.max(initial=0) for _, a in self._analyses), default=0.0)

    def checks(self) -> Iterator[Data]:
        return (each.described(name, self._fabric) for name, each in self._record.checks.items())

    def streams(self) -> Iterator[Data]:
        for flow, analysis in self._analyses:
            source, target = flow.stream.source, flow.stream.target
            yield {
                "name": flow.name,
                "kind": flow.kind,
                "from": self._fabric.name(source),
                "to": None if target is None else self._fabric.name(target),
                "rate": flow.stream.rate,
                **asdict(analysis.tally()),
                "recovered": not analysis.ended_in_outage,
                **_transfer(self._record.throughputs.get(flow.name), analysis.doubts()),
            }

    def events(self) -> Iterator[Data]:
        happenings = self._record.happenings
        ends = [each.at for each in happenings[1:]] + [self._ended_at]
        for period, (happening, end) in enumerate(zip(happenings, ends, strict=False), 1):
            at = happening.at
            repairs = [repair for heard, repair in self._repairs if at <= heard < end]
            tallies = [{"name": f.name, **asdict(a.tally(period))} for f, a in self._analyses]
            yield {
                "name": happening.name,
                "at": round(at - self._record.started_at, 3),
                "detection_ms": _ms(repairs[0]["heard_at"] - at) if repairs else None,
                "repair_ms": _ms(repairs[-1]["confirmed_at"] - at) if repairs else None,
                "rules_changed": sum(repair["rules_sent"] for repair in repairs),
                "outage_ms": max((tally["outage_ms"] for tally in tallies), default=0.0),
                "traffic": tallies,
            }

    def story(self) -> Data:
        """What a report needs: rates over time, and the network as it stood between events."""
        start = self._record.started_at
        span = max(self._ended_at - start, 0)
        step = max(INTERVAL, math.ceil(span / MAX_BUCKETS * 10) / 10)
        return {
            "step": step,
            "timelines": [self._timeline(*each, step, span) for each in self._analyses],
            "views": [self._view(*each) for each in sorted(self._record.views.items())],
        }

    def _timeline(self, flow: DrillStream, analysis: Analysis, step: float, span: float) -> Data:
        def per_step(times: Any, weights: Any) -> Any:
            # The last step is left out: it is cut short, and would look like a fall in rate.
            edges = self._record.started_at + step * np.arange(int(span / step) + 1)
            return np.histogram(times, edges, weights=np.asarray(weights, dtype=float))[0]

        line = {
            "name": flow.name,
            "delivered": per_step(analysis.sent_at, analysis.received & ~analysis.lost)
            .astype(int)
            .tolist(),
            "lost": per_step(analysis.sent_at, analysis.lost).astype(int).tolist(),
        }
        if throughput := self._record.throughputs.get(flow.name):
            reports = per_step(throughput.ends_at, [1] * len(throughput.ends_at))
            total = per_step(throughput.ends_at, throughput.megabits)
            line["megabits"] = [
                round(t / n, 2) if n else None for t, n in zip(total, reports, strict=True)
            ]
        return line

    def _view(self, events: int, view: Data) -> Data:
        fabric, network, ring = self._fabric, self._networks[events], view["ring"]
        rings = [
            Ring(each["kind"], [*map(fabric.server, each["order"])])
            for each in ([ring, *ring["other_parts"]] if ring else [])
        ]
        return {
            "after_events": events,
            "faults": network.faults(),
            "rings": [names_along(network, each.steps()) for each in rings],
            "paths": view["paths"],
        }


def _transfer(throughput: Throughput | None, doubts: list[str]) -> Data:
    if throughput is None:
        return {"doubts": doubts}
    rates = throughput.megabits
    stalls = (len(list(run)) for flowing, run in groupby(rates, bool) if not flowing)
    return {
        "doubts": doubts + ["never flowed: TCP moved no data"] * (not any(rates)),
        "megabits": round(float(np.mean(rates)), 1) if rates else 0.0,
        "stall_ms": _ms(max(stalls, default=0) * INTERVAL),
    }


def _over_all_rounds(streams: list[Data]) -> Data:
    """Counts add up, and everything else is the worst round's."""
    worst = {"outage_ms": max, "stall_ms": max, "megabits": min, "recovered": min}
    return {
        **streams[0],
        **{key: sum(each[key] for each in streams) for key in _SUMMED},
        **{
            key: pick(each[key] for each in streams)
            for key, pick in worst.items()
            if key in streams[0]
        },
        "doubts": list(dict.fromkeys(doubt for each in streams for doubt in each["doubts"])),
    }


def _versions(scenario: Scenario) -> dict[str, str]:
    switch = subprocess.check_output(
        ["ovs-vswitchd", "--version"], text=True, env=machine.environment()
    )
    return {
        **{name: version(name) for name in ("cellring", "mininet", scenario.lab.framework)},
        "openvswitch": switch.splitlines()[0].split()[-1],
        "python": platform.python_version(),
        "linux": platform.release(),
    }


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 1)
