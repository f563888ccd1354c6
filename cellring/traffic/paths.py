"""Finds the path that real packets take, by listening on cables. It reads no rules."""

import select
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from cellring.traffic import sockets
from cellring.traffic.hosts import RunningLab

SEND_EVERY = 0.02  # seconds; a full queue may drop some
HEADER_BYTES = 256
_MOST_AT_ONCE = 4_096


def observed_path(
    lab: RunningLab,
    source: int,
    target: int,
    is_wanted: Callable[[bytes], bool],
    send_one: Callable[[], None],
    patience: float,
) -> list[int] | None:
    """The nodes that certain frames pass from source to target, or None if they do not arrive.

    The search goes backwards from the target, so that it leaves out the branches of a flood and
    the dead ends of a detour, whose cables carry the frames without delivering them.

    Args:
        is_wanted: recognises a frame by its first bytes.
        send_one: makes sure that such a frame is on its way.
        patience: the seconds to listen at each node.
    """
    next_node = {target: target}
    to_visit = deque([target])
    opened: list[socket.socket] = []
    try:
        while to_visit and source not in next_node:
            node = to_visit.popleft()
            taps = {}
            for far in lab.fabric.attached(node):
                if far not in next_node:
                    opened.append(sockets.open_tap(lab, node, far))
                    taps[far] = opened[-1]
            for far in _heard_from(taps, is_wanted, send_one, patience):
                next_node[far] = node
                to_visit.append(far)
    finally:
        sockets.close_all(opened)
    if source not in next_node:
        return None
    path = [source]
    while path[-1] != target:
        path.append(next_node[path[-1]])
    return path


def _heard_from(
    taps: dict[int, socket.socket],
    is_wanted: Callable[[bytes], bool],
    send_one: Callable[[], None],
    patience: float,
) -> list[int]:
    """The neighbours from which a wanted frame comes in."""
    readable = select.poll()
    for tap in taps.values():
        readable.register(tap, select.POLLIN)
    send_at = time.monotonic()
    deadline = send_at + patience
    while taps and time.monotonic() < deadline:
        if time.monotonic() >= send_at:
            send_one()
            send_at = time.monotonic() + max(SEND_EVERY, patience / 25)
        readable.poll(1000 * SEND_EVERY)
        if heard := [far for far, tap in taps.items() if _came_in(tap, is_wanted)]:
            # Look again: the same frame may have reached an earlier tap while they were read.
            return [far for far, tap in taps.items() if far in heard or _came_in(tap, is_wanted)]
    return []


def _came_in(tap: socket.socket, is_wanted: Callable[[bytes], bool]) -> bool:
    with suppress(OSError):  # nothing more is waiting, or the cable is down
        for _ in range(_MOST_AT_ONCE):
            frame, (_, _, direction, *_) = tap.recvfrom(HEADER_BYTES)
            if direction != socket.PACKET_OUTGOING and is_wanted(frame):
                return True
    return False
