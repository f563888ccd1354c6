"""The Linux socket options that measurements rely on."""

import socket
import struct
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from cellring.traffic.hosts import RunningLab

RECEIVE_BUFFER = 4 << 20  # bytes

_SO_RCVBUFFORCE, _SO_TIMESTAMPNS, _SO_MEMINFO = 33, 35, 55
_EVERY_PROTOCOL = 3
_TIMESPEC = struct.Struct("ll")
_MEMINFO = struct.Struct("9I")  # the last is the count of drops
TIMESTAMP_SPACE = socket.CMSG_SPACE(_TIMESPEC.size)


def prepare_to_receive(receiver: socket.socket) -> None:
    """Make the socket non-blocking, with a large buffer and the kernel's time on each packet."""
    receiver.setblocking(False)
    receiver.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
    try:
        receiver.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, RECEIVE_BUFFER)
    except PermissionError:
        # Only root may pass net.core.rmem_max, which is about 200 kB on a stock kernel.
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)


def buffer_was_capped(receiver: socket.socket) -> bool:
    return receiver.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) < RECEIVE_BUFFER


def overflows(receiver: socket.socket) -> int:
    """How many packets have reached a UDP socket and found its buffer full."""
    figures = receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size)
    return int(_MEMINFO.unpack(figures)[-1])


def timestamp_ns(ancillary: list[tuple[int, int, bytes]]) -> int:
    """The time of arrival, from what `recvmsg` returned."""
    _level, _kind, stamp = ancillary[0]
    seconds, nanoseconds = _TIMESPEC.unpack(stamp)
    return int(seconds * 10**9 + nanoseconds)


def open_tap(lab: RunningLab, node: int, far: int) -> socket.socket:
    """A socket that sees every frame on the cable from `node` to `far`, at the end at `node`."""
    tap = lab.socket(lab.fabric.bridge(node), socket.AF_PACKET, socket.SOCK_RAW)
    try:
        prepare_to_receive(tap)
        tap.bind((lab.fabric.interface(node, far), _EVERY_PROTOCOL))
    except OSError:
        tap.close()
        raise
    return tap


def close_all(sockets: Iterable[socket.socket]) -> None:
    with ThreadPoolExecutor(64) as pool:  # each packet socket takes milliseconds to close
        pool.map(socket.socket.close, sockets)
