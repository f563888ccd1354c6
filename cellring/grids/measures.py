"""The figures that a grid takes from each run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cellring.grids.result import Measured
from cellring.reports.result import DrillResult, StreamResult, WorkloadResult
from cellring.reports.wording import no_path_ms, resolution_ms, why_incomplete

WHOLE_DRILL, PASSED = "drill", "passed"
NO_PATH, RESOLUTION = "no_path_ms", "outage_resolution_ms"

AXIS_LABELS = {
    "completion_s": "Completion time (s)",
    "flow_p50_s": "Median flow time (s)",
    "flow_p99_s": "99th percentile flow time (s)",
    "megabits": "Throughput (Mbit/s)",
    "finished_percent": "Flows finished (%)",
    "outage_ms": "Longest outage (ms)",
    NO_PATH: "Time with no path (ms)",
    "lost_percent": "Packets lost (%)",
    "latency_p50_ms": "Median latency (ms)",
    "latency_p99_ms": "99th percentile latency (ms)",
    "repair_ms": "Longest repair (ms)",
}

_Figures = Iterator[tuple[str, float | None]]


def measures_of(result: DrillResult) -> list[Measured]:
    """By entry, since an entry's streams may differ from one fabric or seed to the next.

    A run that did not get to its end has none: it would look better than those that did.
    """
    if why_incomplete(result):
        return []
    streams: dict[str, list[StreamResult]] = defaultdict(list)
    for stream in result["traffic"]:
        streams[stream.get("entry") or stream["kind"]].append(stream)
    series = [(each["name"], _of_workload(each)) for each in result.get("workloads", [])]
    series += [(name, _of_streams(group)) for name, group in streams.items()]
    series.append((WHOLE_DRILL, _of_events(result)))
    return [
        {"series": name, "measure": measure, "value": value}
        for name, figures in series
        for measure, value in figures
        if value is not None
    ]


def _of_workload(workload: WorkloadResult) -> _Figures:
    program = workload.get("program")
    if program:
        # How soon a program failed, or a server quit, says nothing about the fabric.
        if not program["background"] and program["exit_status"] == program["expected_status"]:
            yield "completion_s", workload["completion_s"]
        return
    yield "completion_s", workload["completion_s"]
    spread = workload["flow_s"]
    if spread and workload["completion_s"] is not None:  # else the slowest flows are missing
        yield "flow_p50_s", spread["p50"]
        yield "flow_p99_s", spread["p99"]
    yield "megabits", workload["megabits"]
    yield "finished_percent", 100 * workload["flows"]["finished"] / workload["flows"]["count"]


def _of_streams(streams: Sequence[StreamResult]) -> _Figures:
    """Loss and throughput are those of all the streams together, and the rest the worst one's."""
    yield "outage_ms", max(each["outage_ms"] for each in streams)
    yield RESOLUTION, max(map(resolution_ms, streams))
    yield NO_PATH, max(no_path_ms(each, each) or 0 for each in streams)
    lost = sum(each["lost"] + each["partitioned"] for each in streams)
    yield "lost_percent", 100 * lost / max(1, sum(each["sent"] for each in streams))
    latencies = [latency for each in streams if (latency := each["latency_ms"])]
    yield "latency_p50_ms", max((each["p50"] for each in latencies), default=None)
    yield "latency_p99_ms", max((each["p99"] for each in latencies), default=None)
    if "megabits" in streams[0]:
        yield "megabits", sum(each["megabits"] for each in streams)


def _of_events(result: DrillResult) -> _Figures:
    repairs = (event["repair_ms"] for event in result["events"])
    yield "repair_ms", max((each for each in repairs if each is not None), default=None)
