"""Reads a bridge through its management socket, as `ovs-ofctl` does but with no new process."""

import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from cellring.rules import wire

TIME_LIMIT = 10.0  # seconds of silence
RETRIES = 3

Answer = TypeVar("Answer")

_OPENFLOW_1_0 = 1
_FEATURES_HEAD = 32  # bytes before the ports
_OLD_PORT = struct.Struct("!H22xI20x")  # number, configuration


def read(management_socket: Path) -> wire.Dump:
    """Its flows, groups and ports. Raises `OSError` if the bridge is not there, or is silent."""
    return _with_retries(_read, management_socket)


def port_config(management_socket: Path) -> dict[int, int]:
    """Each port's OFPPC bits. Only OpenFlow 1.0 can set or show them all, no-flood among them."""
    return _with_retries(_port_config, management_socket)


def _with_retries(ask: Callable[[Path], Answer], management_socket: Path) -> Answer:
    """A bridge hangs up if the greeting takes a second, as it can on a very busy machine."""
    for _ in range(RETRIES):
        with suppress(BrokenPipeError, ConnectionResetError):
            return ask(management_socket)
    return ask(management_socket)


def _read(management_socket: Path) -> wire.Dump:
    dump = wire.Dump()
    for kind, reply in _replies(management_socket, wire.VERSION, dump.requests(xid=1)):
        if kind == wire.MULTIPART_REPLY:
            dump.add(reply)
        if dump.is_complete:
            return dump
    raise ConnectionResetError


def _port_config(management_socket: Path) -> dict[int, int]:
    request = wire.HEADER.pack(_OPENFLOW_1_0, wire.FEATURES_REQUEST, wire.HEADER.size, 1)
    for kind, reply in _replies(management_socket, _OPENFLOW_1_0, request):
        if kind == wire.FEATURES_REPLY:
            return dict(_OLD_PORT.iter_unpack(reply[_FEATURES_HEAD:]))
    return {port.number: port.config for port in _read(management_socket).ports()}


def _replies(path: Path, version: int, requests: bytes) -> Iterator[tuple[int, bytes]]:
    """Each message with its type, until the bridge refuses or hangs up."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as incoming:
        connection.settimeout(TIME_LIMIT)
        connection.connect(str(path))
        connection.sendall(wire.HEADER.pack(version, wire.HELLO, wire.HEADER.size, 0) + requests)
        while len(header := incoming.read(wire.HEADER.size)) == wire.HEADER.size:
            _, kind, length, _ = wire.HEADER.unpack(header)
            if kind == wire.ERROR:
                return
            yield kind, header + incoming.read(length - wire.HEADER.size)
