"""JSON messages between a lab and its clients, over Unix sockets that have no file."""

import json
import os
import re
import socket
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from cellring.errors import InputError

Message = dict[str, Any]

_LARGEST = 100_000  # bytes; more would not fit the socket's buffer, and goes as a file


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


def peer(connection: socket.socket) -> Peer:
    """Abstract sockets have no permissions, so both ends check who the other is."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return Peer(*struct.unpack("iI4x", credentials))


def send(connection: socket.socket, message: Message, descriptors: Sequence[int] = ()) -> None:
    data = json.dumps(message).encode()
    if len(data) <= _LARGEST:
        socket.send_fds(connection, [data], descriptors)
        return
    with os.fdopen(os.memfd_create("message"), "wb") as spilt:
        spilt.write(data)
        spilt.flush()
        socket.send_fds(connection, [b"null"], [spilt.fileno()])


def receive(connection: socket.socket) -> Message | None:
    """The next message, with any open file sent along under `descriptor`; None at the end."""
    try:
        data, descriptors, _, _ = socket.recv_fds(connection, _LARGEST, 1)
    except ConnectionError:
        return None
    if data == b"null":
        with os.fdopen(descriptors.pop(), "rb") as spilt:
            spilt.seek(0)
            data = spilt.read()
    message: Message | None = json.loads(data) if data else None
    if message is not None and descriptors:
        os.set_inheritable(descriptors[0], False)
        message["descriptor"] = descriptors[0]
    return message
