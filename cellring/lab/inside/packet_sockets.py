"""The packet sockets by which a userspace daemon, or a capture, reads frames."""

import ctypes
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cellring.lab.inside.namespaces import entered

# A daemon reads up to 32 segments of 64 kB from a port at once. The usual buffer holds three.
RECEIVE_BUFFER = 32 * 2**16

# System calls, of the same numbers on all common processors. Some builds of Python lack the first.
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
_SO_RCVBUFFORCE = 33
_libc = ctypes.CDLL(None)


def packet_sockets_in(namespace: str) -> set[int]:
    """Their inodes."""
    with entered(namespace):
        table = Path("/proc/thread-self/net/packet").read_text()
    return {int(line.split()[-1]) for line in table.splitlines()[1:]}


def sockets_of(pid: int) -> dict[int, int]:
    """For the inode of each socket that the process holds, its descriptor there."""
    descriptors = {}
    for link in Path(f"/proc/{pid}/fd").glob("*"):
        with suppress(OSError):  # it has just been closed
            kind, _, inode = str(link.readlink()).partition(":")
            if kind == "socket":
                descriptors[int(inode.strip("[]"))] = int(link.name)
    return descriptors


def enlarge_buffers(pid: int, descriptors: Iterable[int]) -> None:
    """Open vSwitch has no setting for this, and the kernel's default is for the whole machine.

    Where the kernel will not lend another process's sockets, they stay as they are.
    """
    process = _libc.syscall(_PIDFD_OPEN, pid, 0)
    if process < 0:
        return
    try:
        for descriptor in descriptors:
            borrowed = _libc.syscall(_PIDFD_GETFD, process, descriptor, 0)
            if borrowed >= 0:
                with socket.socket(fileno=borrowed) as each:
                    _enlarge(each)
    finally:
        os.close(process)


def _enlarge(receiver: socket.socket) -> None:
    asked = RECEIVE_BUFFER // 2  # the kernel doubles it
    try:
        receiver.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, asked)
    except PermissionError:  # without root, `net.core.rmem_max` is the limit
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, asked)
