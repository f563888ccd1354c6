"""Turns a drill's raw record into its result: plain data, with a verdict."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from testbed.drill.runner import Record
from testbed.drill.scenario import Expectations, Scenario
from testbed.traffic.analysis import Analysis, Period
from testbed.traffic.checks import Delivery
from testbed.traffic.streams import Stream
from topologies import Fabric, Network

Data = dict[str, Any]

EXAMPLES = 10  # failed pairs to name


def result_of(scenario: Scenario, record: Record) -> Data:
    fabric = record.fabric
    periods = [Period(-math.inf, Network(fabric).parts)]
    periods += [Period(each.at, each.network.parts) for each in record.happenings]
    analyses = [Analysis(recording, periods) for recording in record.recordings]
    traffic = [
        {
            **_stream(fabric, stream),
            **asdict(analysis.tally()),
            "recovered": not analysis.ended_in_outage,
            "doubts": analysis.doubts(),
        }
        for stream, analysis in zip(scenario.streams, analyses, strict=True)
    ]
    events = [
        {**event, "traffic": [asdict(analysis.tally(period)) for analysis in analyses]}
        for period, event in enumerate(_events(record), 1)
    ]
    checks = [_check(fabric, name, delivery) for name, delivery in record.checks.items()]
    failures = [
        *(f"{each['name']}: {each['summary']}" for each in checks if not each["ok"]),
        *(f"{each['name']} {why}" for each in traffic for why in _unmet(each, scenario.expect)),
    ]
    return {
        "passed": not failures,
        "failures": failures,
        "topology": fabric.spec,
        "checks": checks,
        "traffic": traffic,
        "events": events,
    }


def _stream(fabric: Fabric, stream: Stream) -> Data:
    source = fabric.name(stream.source)
    target = None if stream.target is None else fabric.name(stream.target)
    return {
        "name": f"udp {source}>{target}" if target else f"broadcast {source}",
        "kind": "udp" if target else "broadcast",
        "from": source,
        "to": target,
        "rate": stream.rate,
    }


def _events(record: Record) -> Iterator[Data]:
    ends = [each.at for each in record.happenings[1:]] + [math.inf]
    for happening, end in zip(record.happenings, ends, strict=False):
        at, event = happening.at, happening.event
        repairs = [repair for heard, repair in sorted(record.repairs.items()) if at <= heard < end]
        yield {
            "name": " ".join([event.action, *event.targets, *["(silent)"] * event.silent]),
            "at": round(at - record.started_at, 3),
            "faults": happening.network.faults(),
            "detection_ms": _ms(repairs[0]["heard_at"] - at) if repairs else None,
            "repair_ms": _ms(repairs[-1]["confirmed_at"] - at) if repairs else None,
            "rules_changed": sum(repair["rules_sent"] for repair in repairs),
        }


def _check(fabric: Fabric, name: str, delivery: Delivery) -> Data:
    good = delivery.tried - len({*delivery.missing, *delivery.repeated})
    return {
        "name": name,
        "ok": delivery.ok,
        "summary": f"{max(good, 0):,} of {delivery.tried:,} arrived exactly once",
        "missing": [fabric.names(pair) for pair in delivery.missing[:EXAMPLES]],
        "repeated": [fabric.names(pair) for pair in delivery.repeated[:EXAMPLES]],
    }


def _unmet(stream: Data, expect: Expectations) -> Iterator[str]:
    yield from stream["doubts"]
    if not stream["recovered"]:
        yield "was still being lost when the drill ended"
    if expect.outage is not None and stream["outage_ms"] > _ms(expect.outage):
        yield f"had an outage of {stream['outage_ms']:g} ms; at most {_ms(expect.outage):g} expected"
    if expect.loss is not None and stream["lost"] > expect.loss:
        yield f"lost {stream['lost']:,} packets; at most {expect.loss:,} expected"
    if expect.duplicates is not None and stream["duplicates"] > expect.duplicates:
        yield f"had {stream['duplicates']:,} duplicates; at most {expect.duplicates:,} expected"


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 1)
