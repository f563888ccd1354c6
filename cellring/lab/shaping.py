"""How a cable's settings become the `tc` and `nft` commands for the interface at one end."""

from collections.abc import Iterable
from typing import NamedTuple

from cellring.topologies.model.cable_settings import USUAL_QUEUE, CableSettings

ETHERNET_HEADER = 14  # bytes
BURST_FRAMES = 2  # one to send, and one to make up for a timer that fires late
# Above 100 Mbit/s, two frames are too brief to cover a late timer, and the rate would fall short.
LEAST_BURST_TIME, MOST_BURST_BYTES = 240e-6, 2**20
MOST_DELAYED_FRAMES = 10_000

_TABLE = "netdev cellring"
_DRAWS = 10**9
_COPIED = 1  # a packet mark
# A plain `drop` is reported to the daemon, which then retries the frame or abandons a whole batch.
_DISCARD = f"fwd to {2**31 - 1}"  # no interface has this index


class Shape(NamedTuple):
    """What one end of a cable does to the frames that it sends."""

    settings: CableSettings = CableSettings()
    is_silent: bool = False


def tc_lines(interface: str, old: Shape, new: Shape, mtu: int) -> list[str]:
    """The lines for `tc -batch` that turn one shape's queues into the other's."""
    old_queues, new_queues = _queues(old, mtu), _queues(new, mtu)
    if old_queues == new_queues:
        return []
    lines = [f"qdisc replace dev {interface} {queue}" for queue in new_queues]
    # Frames left in netem would keep their old delay, which `hop_time` no longer allows for.
    if old_queues and (old.settings.delay or not new_queues):
        lines.insert(0, f"qdisc delete dev {interface} root")
    return lines


def _queues(shape: Shape, mtu: int) -> list[str]:
    if shape.is_silent:
        return ["root handle 1: pfifo limit 0"]
    settings, queues, place = shape.settings, [], "root"
    if settings.delay:
        microseconds = round(settings.delay * 1e6)
        queues.append(f"root handle 2: netem delay {microseconds}us limit {MOST_DELAYED_FRAMES}")
        place = "parent 2:1"  # netem's own limit would count the frames on the wire as waiting
    if settings.bandwidth:
        rate = _bytes_a_second(settings.bandwidth)
        quick_burst = min(round(rate * LEAST_BURST_TIME), MOST_BURST_BYTES)
        burst = max(BURST_FRAMES * mtu, quick_burst)
        limit = _queue_bytes(settings, mtu)
        queues.append(
            f"{place} handle 3: tbf rate {round(8 * rate)}bit burst {burst} limit {limit}"
        )
        if settings.queue:
            queues.append(f"parent 3:1 handle 4: pfifo limit {settings.queue}")
    return queues


def nft_lines(interface: str, old: Shape, new: Shape, queues_copies: bool) -> list[str]:
    """The lines for `nft -f` that turn one shape's rules into the other's.

    Args:
        queues_copies: Queue a copy of each frame in its place. A userspace daemon sends on all its
            ports through one socket, which is charged for its frames until they leave their queues.
            About 90 would fill it, and then even the daemon's idle cables would lose frames.
            The kernel's datapath charges the sending host's socket, which would wait, not lose.
    """
    rules = _rules(interface, new.settings, queues_copies)
    if rules == _rules(interface, old.settings, queues_copies):
        return []
    chain = f"{_TABLE} from-{interface}"
    lines = [
        f"add table {_TABLE}",
        f'add chain {chain} {{ type filter hook egress device "{interface}" priority 0; }}',
        f"flush chain {chain}",
    ]
    return lines + [f"add rule {chain} {rule}" for rule in rules]


def _rules(interface: str, settings: CableSettings, queues_copies: bool) -> list[str]:
    rules = []
    if settings.loss:
        losing_draws = round(_DRAWS * settings.loss / 100)
        rules.append(f"numgen random mod {_DRAWS} offset 1 <= {max(1, losing_draws)} {_DISCARD}")
    if settings.bandwidth and queues_copies and not settings.delay:  # netem frees the socket itself
        # The kernel's datapath would keep the mark as far as the next cable.
        rules.insert(0, f"meta mark {_COPIED} meta mark set 0 accept")
        rules.append(f'meta mark set {_COPIED} dup to "{interface}" {_DISCARD}')
    return rules


def is_any_shaped(in_use: Iterable[CableSettings]) -> bool:
    return any(settings.bandwidth or settings.delay or settings.loss for settings in in_use)


def hop_time(in_use: Iterable[CableSettings], mtu: int) -> float:
    """The most seconds that delay and full queues add to a hop, which may cross two cables."""
    return 2 * max((_cable_time(settings, mtu) for settings in in_use), default=0.0)


def _cable_time(settings: CableSettings, mtu: int) -> float:
    cable_time = settings.delay or 0.0
    if settings.bandwidth:
        cable_time += _queue_bytes(settings, mtu) / _bytes_a_second(settings.bandwidth)
    return cable_time


def _queue_bytes(settings: CableSettings, mtu: int) -> int:
    return (settings.queue or USUAL_QUEUE) * (ETHERNET_HEADER + mtu)


def _bytes_a_second(megabits: float) -> float:
    return megabits * 1e6 / 8
