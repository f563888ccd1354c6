"""The default drill on the largest labs, and its repairs beside the same ones with no traffic."""

import time
from collections.abc import Iterator

from cellring import Lab, drill
from cellring.lab import needs
from scripts.benchmarks.live import FREEING, SETTLE
from scripts.benchmarks.rows import Row
from scripts.benchmarks.timing import timed

ROUTING_OF = {
    "dcell,4,2": "shortest",
    "hypercube,9": "shortest",
    "octagon,7": "shortest",
    "dcell,6,2": "native",
}


def scale() -> Iterator[Row]:
    for spec, routing in ROUTING_OF.items():
        yield from drilled(spec, routing)


def drilled(spec: str, routing: str) -> Iterator[Row]:
    """Memory is the most that the whole machine used at any step, less what it began with."""
    time.sleep(FREEING)
    free = [needs.megabytes_free()]
    lab = Lab(spec, routing=routing)
    try:
        yield Row(f"{spec}, {routing} routing: up, s", [timed(lab.up)])
        began = time.monotonic()
        result = drill(lab=lab, progress=lambda _: free.append(needs.megabytes_free()))
        if not result["passed"]:
            raise RuntimeError(f"the drill on {spec} failed: {result['failures']}")
        yield Row(f"{spec}: the default drill, s", [time.monotonic() - began])
        yield Row(f"{spec}: memory, MB", [free[0] - min(free)])
        loaded = [event["repair_ms"] or 0.0 for event in result["events"]]
        idle = [_repair_ms(lab, event["name"]) for event in result["events"]]
        yield Row(
            f"{spec}: the drill's repairs, against the same with no traffic, ms", loaded, idle
        )
    finally:
        lab.down()


def _repair_ms(lab: Lab, event: str) -> float:
    time.sleep(SETTLE)
    action, name = event.split()
    at = lab.fail(name) if action == "fail" else lab.restore(name)
    time.sleep(4 * SETTLE)  # asking for the status would disturb the repair
    return 1000 * (lab.wait_converged()["repairs"][-1]["confirmed_at"] - at)
