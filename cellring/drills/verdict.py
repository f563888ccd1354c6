"""Whether a drill passed, test by test."""

from collections.abc import Iterator
from typing import Any

from cellring.drills.scenario import Expectations

Data = dict[str, Any]

MAX_PUT_OFF = 1.0  # seconds


def judged(result: Data, expect: Expectations, troubles: list[str], put_off: float) -> Data:
    """The result with `tests`, the `failures` among them, and `passed` put first."""
    cut_short = ["was interrupted"] * result["interrupted"] + [f"stopped: {t}" for t in troubles]
    late = f"could not keep its schedule: the machine was busy, and events ran {put_off:.1f} s late"
    tests = {
        "the drill": cut_short + [late] * (put_off > MAX_PUT_OFF),
        **{
            each["name"]: [f"failed: {each['summary']}"] * (not each["ok"])
            for each in result["checks"]
        },
        **{f"stream {each['name']}": list(_unmet(each, expect)) for each in result["traffic"]},
    }
    failures = [f"{name} {why}" for name, reasons in tests.items() for why in reasons]
    return {"passed": not failures, "failures": failures, **result, "tests": tests}


def _unmet(stream: Data, expect: Expectations) -> Iterator[str]:
    yield from stream["doubts"]
    if not stream["recovered"]:
        yield "was still being lost when the drill ended"
    share = 100 * stream["lost"] / max(stream["sent"], 1)
    ceilings = (
        ("outage", stream["outage_ms"], expect.outage and round(1000 * expect.outage, 3), " ms"),
        ("loss", stream["lost"], expect.lost_packets, " packets"),
        ("loss", share, expect.lost_percent, "%"),
        ("duplicates", stream["duplicates"], expect.duplicates, ""),
    )
    for name, measured, most, unit in ceilings:
        if most is not None and measured > most:
            yield f"missed `{name}`: {measured:,.6g}{unit}, expected at most {most:,g}{unit}"
    if expect.megabits and stream.get("megabits", expect.megabits) < expect.megabits:
        yield f"missed `throughput`: {stream['megabits']:g} Mbit/s, expected {expect.megabits:g}"
