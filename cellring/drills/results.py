"""Gathers a drill's rounds into its result."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from cellring.drills.machine_limits import machine_result
from cellring.drills.record import Record
from cellring.drills.round_results import RoundAnalysis
from cellring.drills.scenario import Command, Scenario
from cellring.drills.verdict import judged
from cellring.drills.versions import software_versions
from cellring.drills.work_results import workload_results
from cellring.lab.options import LabOptions
from cellring.pictures.layout import layout_of
from cellring.reports.result import (
    FORMAT,
    CaptureResult,
    DrillResult,
    MachineResult,
    Measurements,
    StreamResult,
)
from cellring.topologies import Fabric
from cellring.traffic.capture import Capture


def result_of(scenario: Scenario, record: Record) -> DrillResult:
    fabric = scenario.fabric
    rounds = [
        RoundAnalysis(number, each, fabric, record.options)
        for number, each in enumerate(record.rounds, 1)
    ]
    measurements: Measurements = {
        "format": FORMAT,
        "name": scenario.name,
        "topology": fabric.spec,
        "notes": list(fabric.notes),
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "interrupted": record.interrupted,
        "sweep": scenario.sweep,
        "seed": scenario.seed,
        "options": {"spec": fabric.spec, **_stored(record.options)},
        "controlled_by": record.options.controlled_by,
        "warm_up_s": _warm_up_seconds(record),
        "errors": record.errors or record.problems,
        "file": scenario.file_text,
        "expect": scenario.expect.described(),
        "expect_of_entry": {
            entry: limits.described()
            for entry, limits in scenario.expect_of_entry.items()
            if limits != scenario.expect
        },
        "versions": software_versions(record.options),
        "checks": [check for each in rounds for check in each.checks()],
        "traffic": _over_all_rounds(stream for each in rounds for stream in each.streams()),
        "workloads": [
            workload
            for number, each in enumerate(record.rounds, 1)
            for workload in workload_results(number, each)
        ],
        "machine": _machine(scenario, record),
        "before_events": [each.baseline() for each in rounds],
        "events": [event for each in rounds for event in each.events(record.repairs)],
        "rounds": [] if scenario.sweep else [each.over_time() for each in rounds],
        "load": {
            name: {"frames": frames, "bytes": size} for name, (frames, size) in record.load.items()
        },
        "captures": [_capture_result(capture, fabric) for capture in record.captures],
        "layout": layout_of(fabric),
        "lossy_cables": [
            fabric.cable_name(cable) for cable, own in fabric.cable_settings.items() if own.loss
        ],
    }
    if scenario.origin:
        measurements["origin"] = scenario.origin
    lateness = max((each.lateness for each in record.rounds), default=0.0)
    warm_up_failure = None
    if record.warm_up and record.warm_up.failure:
        warm_up_failure = f"carried no traffic in {scenario.warm_up:g} s: {record.warm_up.failure}"
    return judged(
        measurements,
        scenario.expect,
        record.troubles,
        lateness,
        warm_up_failure,
        scenario.expect_of_entry,
    )


def _machine(scenario: Scenario, record: Record) -> MachineResult:
    options, plan = record.options, scenario.rounds[0]
    in_use = scenario.fabric.settings_in_use(options.cable_settings)
    fastest = max((each.bandwidth for each in in_use if each.bandwidth), default=None)
    has_flows = any(not isinstance(each.task, Command) for each in plan.workloads)
    has_unlimited_tcp = any(each.tcp and not each.tcp_megabits for each in plan.streams)
    loads = list(record.load.values())
    return machine_result(record.machine, loads, fastest, has_flows or has_unlimited_tcp)


def _stored(options: LabOptions) -> dict[str, object]:
    """As they would be given: an option that may repeat is a list only if it does."""
    stored: dict[str, object] = {}
    for name, value in asdict(options).items():
        if isinstance(value, str):
            stored[name] = str(value)  # of a routing function, only its name
        elif not isinstance(value, tuple):
            stored[name] = value
        elif len(value) > 1:
            stored[name] = list(value)
        else:
            stored[name] = value[0] if value else None
    return stored


def _warm_up_seconds(record: Record) -> float | None:
    if record.warm_up is None or record.warm_up.failure:
        return None
    return round(record.warm_up.seconds, 2)


def _over_all_rounds(streams: Iterable[StreamResult]) -> list[StreamResult]:
    by_name: dict[str, StreamResult] = {}
    for stream in streams:
        if stream["name"] in by_name:
            _add_round(by_name[stream["name"]], stream)
        else:
            by_name[stream["name"]] = stream
    return list(by_name.values())


def _add_round(total: StreamResult, more: StreamResult) -> None:
    """Counts add up, and everything else is the worst round's."""
    for count in (
        "sent",
        "lost",
        "background",
        "partitioned",
        "excused",
        "unreachable",
        "duplicates",
        "reordered",
        "dropped_locally",
    ):
        total[count] += more[count]
    for longest in ("outage_ms", "avoidable_outage_ms"):
        total[longest] = max(total[longest], more[longest])
    latency, other = total["latency_ms"], more["latency_ms"]
    if latency and other:
        for percentile in ("p50", "p99", "max"):
            latency[percentile] = max(latency[percentile], other[percentile])
    total["latency_ms"] = latency or other
    if "megabits" in total:
        total["megabits"] = min(total["megabits"], more["megabits"])
        total["stall_ms"] = max(total["stall_ms"], more["stall_ms"])
    total["recovered"] = total["recovered"] and more["recovered"]
    total["doubts"] = list(dict.fromkeys(total["doubts"] + more["doubts"]))


def _capture_result(capture: Capture, fabric: Fabric) -> CaptureResult:
    return {
        "cable": fabric.cable_name(capture.cable),
        "file": capture.path.name,
        "frames": capture.frames,
        "dropped": capture.dropped,
        "error": capture.error,
    }
