"""Whether a drill passed, test by test."""

from collections.abc import Iterator, Mapping

from cellring.drills.scenario import Expectations
from cellring.reports.result import (
    DrillResult,
    FlowFigures,
    Measurements,
    ProgramFigures,
    StreamResult,
    WorkloadResult,
)
from cellring.topologies.model.plain_text import plain_text

MAX_LATENESS = 1.0  # seconds
MAX_QUOTED = 200  # letters of a program's last line

_NO_PATH = "; that includes time with no path, which `partitions: allowed` would excuse"


def judged(
    measured: Measurements,
    expect: Expectations,
    troubles: list[str],
    lateness: float,
    warm_up_failure: str | None,
    expect_of_entry: Mapping[str, Expectations],
) -> DrillResult:
    """The measurements with their verdict.

    Args:
        troubles: what stopped the drill early.
        lateness: the seconds by which the schedule was held up.
        warm_up_failure: why traffic never flowed under another controller.
        expect_of_entry: by an entry's name, the limits that take the place of `expect`.
    """
    tests = {"the drill": list(_faults_of_the_run(measured["interrupted"], troubles, lateness))}
    tests["the lab"] = [f"had an error: {error}" for error in measured.get("errors", [])]
    if warm_up_failure:
        tests["the lab"].append(warm_up_failure)
    for check in measured["checks"]:
        tests[check["name"]] = [] if check["ok"] else [f"failed: {check['summary']}"]
    for stream in measured["traffic"]:
        limits = expect_of_entry.get(stream.get("entry") or "", expect)
        tests[f"stream {stream['name']}"] = list(faults_of_stream(stream, limits))
    for workload in measured.get("workloads", []):
        faults = faults_of_workload(workload, expect_of_entry.get(workload["name"], expect))
        tests.setdefault(f"workload {workload['name']}", []).extend(faults)
    for capture in measured["captures"]:
        tests[f"capture {capture['cable']}"] = [capture["error"]] if capture["error"] else []
    failures = [plain_text(f"{name} {why}") for name, reasons in tests.items() for why in reasons]
    return {"passed": not failures, "failures": failures, **measured, "tests": tests}


def _faults_of_the_run(interrupted: bool, troubles: list[str], lateness: float) -> Iterator[str]:
    if interrupted:
        yield "was interrupted"
    for trouble in troubles:
        yield f"stopped: {trouble}"
    if lateness > MAX_LATENESS:
        yield (
            "could not keep its schedule: the machine was busy, "
            f"and events ran {lateness:.1f} s late"
        )


def faults_of_stream(stream: StreamResult, expect: Expectations) -> Iterator[str]:
    """Each reason why the stream fails the drill."""
    yield from stream["doubts"]
    if not stream["recovered"]:
        yield "was still being lost when the drill ended"

    if expect.partitions_allowed:
        outage_ms, lost = stream["avoidable_outage_ms"], stream["lost"]
    else:
        outage_ms, lost = stream["outage_ms"], stream["lost"] + stream["partitioned"]
    outage_note = _NO_PATH if outage_ms > stream["avoidable_outage_ms"] else ""
    loss_note = _NO_PATH if lost > stream["lost"] else ""
    percent = 100 * lost / max(stream["sent"], 1)

    if expect.outage is not None and outage_ms > (most_ms := round(1000 * expect.outage, 3)):
        yield _too_much("outage", outage_ms, most_ms, " ms") + outage_note
    if expect.lost_packets is not None and lost > expect.lost_packets:
        yield _too_much("loss", lost, expect.lost_packets, " packets") + loss_note
    if expect.lost_percent is not None and percent > expect.lost_percent:
        yield _too_much("loss", percent, expect.lost_percent, "%") + loss_note
    if expect.duplicates is not None and stream["duplicates"] > expect.duplicates:
        yield _too_much("duplicates", stream["duplicates"], expect.duplicates, "")
    latency = stream.get("latency_ms")
    if expect.latency is not None and latency and latency["p99"] > 1000 * expect.latency:
        yield _too_much("latency", latency["p99"], 1000 * expect.latency, " ms")
    yield from _too_slow(stream.get("megabits"), expect)


def faults_of_workload(workload: WorkloadResult, expect: Expectations) -> Iterator[str]:
    """Each reason why the workload fails the drill."""
    seconds = workload["completion_s"]
    if "program" in workload:
        yield from _faults_of_program(workload["program"])
        if workload["program"]["background"]:
            return
    else:
        yield from _faults_of_flows(workload["flows"], seconds is not None, expect)
    if workload.get("correct") is False:
        yield "left some server with the wrong data"
    if expect.completion is not None and seconds is not None and seconds > expect.completion:
        yield _too_much("completion", seconds, expect.completion, " s")
    yield from _too_slow(workload.get("megabits"), expect)


def _faults_of_program(program: ProgramFigures) -> Iterator[str]:
    status, expected = program["exit_status"], program["expected_status"]
    last_words = program["output"].strip().rpartition("\n")[2][-MAX_QUOTED:]
    said = f": {last_words}" if last_words else ""
    if not program["started"]:
        yield f"was never started{said}"
    elif status is None:
        if not program["background"]:
            yield f"was still running when the drill ended{said}"
    elif status < 0:
        yield f"was killed by signal {-status}{said}"
    elif status != expected:
        yield f"exited with status {status}, not {expected}{said}"


def _faults_of_flows(flows: FlowFigures, is_complete: bool, expect: Expectations) -> Iterator[str]:
    of_all = f"of {flows['count']:,} flows"
    if flows["unfinished"]:
        why = f" ({flows['error']})" if flows["error"] else ""
        yield f"did not finish {flows['unfinished']:,} {of_all}{why}"
    if not is_complete and (cut_off := flows["partitioned"] + flows["excused"]):
        yield f"could not complete: {cut_off:,} {of_all} had no path, or lost a server at one end"
    elif flows["partitioned"] and not expect.partitions_allowed:
        excuse = "which `partitions: allowed` would excuse"
        yield f"had no path for {flows['partitioned']:,} {of_all}, {excuse}"


def _too_slow(megabits: float | None, expect: Expectations) -> Iterator[str]:
    if expect.megabits and megabits is not None and megabits < expect.megabits:
        yield f"missed `throughput`: {megabits:g} Mbit/s, expected {expect.megabits:g}"


def _too_much(limit: str, measured: float, most: float, unit: str) -> str:
    return f"missed `{limit}`: {measured:,.6g}{unit}, expected at most {most:,g}{unit}"
