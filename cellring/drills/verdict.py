"""Whether a drill passed, test by test."""

from collections.abc import Iterator

from cellring.drills.scenario import Expectations
from cellring.reports.result import DrillResult, Measurements, StreamResult
from cellring.topologies.model.plain_text import plain_text

MAX_LATENESS = 1.0  # seconds

_NO_PATH = "; that includes time with no path, which `partitions: allowed` would excuse"


def judged(
    measured: Measurements,
    expect: Expectations,
    troubles: list[str],
    lateness: float,
    warm_up_failure: str | None = None,
) -> DrillResult:
    """The measurements with their verdict.

    Args:
        troubles: what stopped the drill early.
        lateness: the seconds by which the schedule was held up.
        warm_up_failure: why traffic never flowed under another controller.
    """
    tests = {"the drill": list(_faults_of_the_run(measured["interrupted"], troubles, lateness))}
    tests["the lab"] = [f"had an error: {error}" for error in measured.get("errors", [])]
    if warm_up_failure:
        tests["the lab"].append(warm_up_failure)
    for check in measured["checks"]:
        tests[check["name"]] = [] if check["ok"] else [f"failed: {check['summary']}"]
    for stream in measured["traffic"]:
        tests[f"stream {stream['name']}"] = list(faults_of_stream(stream, expect))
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
    if expect.megabits and "megabits" in stream and stream["megabits"] < expect.megabits:
        yield f"missed `throughput`: {stream['megabits']:g} Mbit/s, expected {expect.megabits:g}"


def _too_much(limit: str, measured: float, most: float, unit: str) -> str:
    return f"missed `{limit}`: {measured:,.6g}{unit}, expected at most {most:,g}{unit}"
