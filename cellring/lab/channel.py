"""Carries Python values between a lab and its clients, over Unix sockets that have no file.

Values are pickled, so each end checks that the other is the same user before it reads anything.
"""

import os
import pickle
import re
import socket
import struct
from typing import Any, NamedTuple

from cellring.errors import InputError

_PIECE = 1 << 16  # bytes; a packet must fit the socket's buffer
_MORE, _LAST = b"+", b"."
_CREDENTIALS = struct.Struct("iI4x")


class Peer(NamedTuple):
    pid: int
    uid: int


def address(lab_name: str) -> str:
    """An abstract address vanishes with its last holder, so even kill -9 leaves nothing stale."""
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", lab_name):
        raise InputError(
            f"cannot name a lab {lab_name!r}: use up to 64 letters, digits, dots, dashes or "
            "underscores"
        )
    return f"\0cellring/{os.geteuid()}/{lab_name}"


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def new_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def peer(connection: socket.socket) -> Peer:
    """Abstract sockets have no permissions, so both ends check who the other is."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return Peer(*_CREDENTIALS.unpack(credentials))


def send(connection: socket.socket, value: object) -> None:
    """A socket is handed over, and closed here. Any other value is copied."""
    if isinstance(value, socket.socket):
        with value:
            socket.send_fds(connection, [_LAST], [value.fileno()])
        return
    data = pickle.dumps(value)
    for start in range(0, len(data), _PIECE):
        mark = _MORE if start + _PIECE < len(data) else _LAST
        connection.send(mark + data[start : start + _PIECE])


def receive(connection: socket.socket) -> Any:
    """The next value. Raises `ConnectionError` if the other end has gone."""
    data = bytearray()
    while True:
        packet, descriptors, _, _ = socket.recv_fds(connection, 1 + _PIECE, 1)
        if not packet:
            raise ConnectionResetError
        if descriptors:
            os.set_inheritable(descriptors[0], False)
            return socket.socket(fileno=descriptors[0])
        data += packet[1:]
        if packet.startswith(_LAST):
            return pickle.loads(data)
