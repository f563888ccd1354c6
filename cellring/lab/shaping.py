"""The queue at each end of a cable, under `--bandwidth` and `--delay`."""

import math

from cellring.lab.options import LabOptions

ETHERNET_HEADER, SMALLEST_FRAME = 14, 42  # bytes

# A daemon sends on all its ports through one socket, which a long queue on one would fill.
BURST_BYTES, QUEUE_BYTES = 32 * 1024, 48 * 1024
# netem counts frames, and holds those that are on the wire as well as those that wait.
WAITING_FRAMES, MOST_FRAMES = 64, 10_000


def queue(options: LabOptions) -> str | None:
    """The queueing discipline, as `tc` takes it. None for a plain cable."""
    rate = f"rate {options.bandwidth}mbit" if options.bandwidth else ""
    if options.delay:
        return f"netem delay {round(options.delay * 1e6)}us {rate} limit {_netem_limit(options)}"
    if options.bandwidth:
        return f"tbf {rate} burst {BURST_BYTES} limit {QUEUE_BYTES}"
    return None


def hop_time(options: LabOptions) -> float:
    """The most seconds that delay and full queues add to a hop, which may cross two cables."""
    cable_time = options.delay or 0.0
    if options.bandwidth:
        largest_frame = ETHERNET_HEADER + options.mtu
        queued = _netem_limit(options) * largest_frame if options.delay else QUEUE_BYTES
        cable_time += queued / _bytes_a_second(options.bandwidth)
    return 2 * cable_time


def _netem_limit(options: LabOptions) -> int:
    if not (options.bandwidth and options.delay):
        return MOST_FRAMES
    on_the_wire = options.delay * _bytes_a_second(options.bandwidth) / SMALLEST_FRAME
    return min(MOST_FRAMES, WAITING_FRAMES + math.ceil(on_the_wire))


def _bytes_a_second(megabits: float) -> float:
    return megabits * 1e6 / 8
