"""The queue at each end of a cable, from its own settings or else `--bandwidth` and `--delay`."""

import math

from cellring.lab.options import LabOptions
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.cable_settings import CableSettings

ETHERNET_HEADER, SMALLEST_FRAME = 14, 42  # bytes

# A daemon sends on all its ports through one socket, which a long queue on one would fill.
BURST_BYTES, QUEUE_BYTES = 32 * 1024, 48 * 1024
# netem counts frames, and holds those that are on the wire as well as those that wait.
WAITING_FRAMES, MOST_FRAMES = 64, 10_000


def queue(fabric: Fabric, options: LabOptions, cable: Cable) -> str | None:
    """The cable's queueing discipline, as `tc` takes it. None for a plain cable."""
    settings = fabric.settings_of(cable).or_else(options.bandwidth, options.delay)
    rate = f"rate {settings.bandwidth}mbit" if settings.bandwidth else ""
    if settings.delay:
        return f"netem delay {round(settings.delay * 1e6)}us {rate} limit {_netem_limit(settings)}"
    if settings.bandwidth:
        return f"tbf {rate} burst {BURST_BYTES} limit {QUEUE_BYTES}"
    return None


def hop_time(fabric: Fabric, options: LabOptions) -> float:
    """The most seconds that delay and full queues add to a hop, which may cross two cables."""
    in_use = fabric.settings_in_use(options.bandwidth, options.delay)
    return 2 * max(_cable_time(settings, options.mtu) for settings in in_use)


def _cable_time(settings: CableSettings, mtu: int) -> float:
    cable_time = settings.delay or 0.0
    if settings.bandwidth:
        largest_frame = ETHERNET_HEADER + mtu
        queued = _netem_limit(settings) * largest_frame if settings.delay else QUEUE_BYTES
        cable_time += queued / _bytes_a_second(settings.bandwidth)
    return cable_time


def _netem_limit(settings: CableSettings) -> int:
    if not (settings.bandwidth and settings.delay):
        return MOST_FRAMES
    on_the_wire = settings.delay * _bytes_a_second(settings.bandwidth) / SMALLEST_FRAME
    return min(MOST_FRAMES, WAITING_FRAMES + math.ceil(on_the_wire))


def _bytes_a_second(megabits: float) -> float:
    return megabits * 1e6 / 8
