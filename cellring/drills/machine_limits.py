"""Whether the machine, rather than the fabric, set a drill's result."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cellring.reports.result import MachineResult
from cellring.topologies.model.cable_settings import MIN_BANDWIDTH

SATURATED = 0.9  # of the processors' time, or of one processor's for a single process
MOST_TIME_SATURATED = 0.25
MOST_DROPPED = 0.01  # of the frames on cables; TCP's first bursts overflow a few in any lab


@dataclass
class MachineUse:
    """What the machine did while traffic ran, over all rounds."""

    seconds: float = 0.0
    busy: list[float] = field(default_factory=list)
    """The share of the processors' time that was in use, in each short interval."""
    process_seconds: dict[str, float] = field(default_factory=dict)
    """The processor time of each process that can use only one processor."""
    processors: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    dropped: int = 0
    """Frames lost outside the cables' queues."""


def machine_result(
    use: MachineUse,
    loads: Sequence[tuple[int, int]],
    bandwidth: float | None,
    has_bulk_traffic: bool,
) -> MachineResult:
    """Judge the machine's part.

    Args:
        loads: the frames and bytes on each cable, both ways together.
        bandwidth: of the fastest cable that has a limit, in Mbit/s.
        has_bulk_traffic: whether some TCP sent as fast as it could.
    """
    seconds = max(use.seconds, 1e-3)
    saturated = fmean(share >= SATURATED for share in use.busy) if use.busy else 0.0
    busiest_process = max(use.process_seconds.values(), default=0.0) / seconds
    frames = sum(frames for frames, _ in loads)

    own_share = sum(use.process_seconds.values()) / seconds / use.processors
    is_crowded = saturated > MOST_TIME_SATURATED and own_share < fmean(use.busy) / 2

    reasons = []
    if saturated > MOST_TIME_SATURATED:
        cause = ", mostly by other programs" if is_crowded else ""
        reasons.append(f"the processors were saturated for {saturated:.0%} of the time{cause}")
    elif use.busy and busiest_process >= SATURATED:
        reasons.append("one process of the lab or the drill saturated its processor")
    if use.dropped > MOST_DROPPED * frames:
        reasons.append(f"{use.dropped:,} frames were dropped outside the cables' queues")
    if has_bulk_traffic and bandwidth is None:
        reasons.append("no cable has a `bandwidth`, so TCP ran as fast as the machine could")

    safe = None
    if reasons and (has_bulk_traffic or bandwidth):
        carried = 8 * max((size for _, size in loads), default=0) / seconds / 1e6
        # Where forwarding was not the load, what it carried says little of what it could.
        safe = _safe_rate(bandwidth if is_crowded and bandwidth else carried / 2, bandwidth)
    return {
        "limited": bool(reasons),
        "reasons": reasons,
        "safe_megabits": safe,
        "processor_busy": round(fmean(use.busy), 3) if use.busy else None,
        "processor_saturated": round(saturated, 3),
        "busiest_process": round(busiest_process, 3),
        "dropped_outside_queues": use.dropped,
    }


def _safe_rate(carried: float, bandwidth: float | None) -> float:
    """Half of what the busiest cable really carried each way, rounded down to 1, 2 or 5.

    >>> _safe_rate(130, None), _safe_rate(130, 10), _safe_rate(0, 10)
    (50.0, 5.0, 0.1)
    """
    rate = max(min(carried, bandwidth or math.inf) / 2, MIN_BANDWIDTH)
    decade = 10.0 ** math.floor(math.log10(rate))
    return max(step * decade for step in (1, 2, 5) if step * decade <= rate)
