"""TCP connections between a lab's hosts, with both ends in this process."""

import asyncio
import socket
import struct
from typing import NamedTuple

from cellring.traffic.hosts import RunningLab

CONGESTION_CONTROL = "cubic"  # Linux's usual one; a machine's own default would change results
READ_BUFFER = 1 << 18  # bytes

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # or unsent data would run on into the next round

Address = tuple[str, int]


class Connection(NamedTuple):
    sender: asyncio.StreamWriter
    receiver: asyncio.StreamReader


class Connections:
    """Opens connections within a running event loop, and closes them all at once."""

    def __init__(self, lab: RunningLab) -> None:
        self._lab = lab
        self._listeners: dict[int, socket.socket] = {}
        self._servers: list[asyncio.Server] = []
        self._ends: list[asyncio.StreamWriter] = []
        self._awaited: dict[tuple[Address, Address], asyncio.Future[asyncio.StreamReader]] = {}

    async def listen(self, server: int) -> None:
        listener = self._listeners[server] = self._socket_on(server)
        self._servers.append(
            await asyncio.start_server(self._accept, sock=listener, limit=READ_BUFFER)
        )

    async def open(self, source: int, target: int) -> Connection:
        """`target` must be listening. Raises `OSError` if it cannot be reached."""
        loop = asyncio.get_running_loop()
        address = self._listeners[target].getsockname()
        outgoing = self._socket_on(source)
        accepted = self._awaited[outgoing.getsockname(), address] = loop.create_future()
        try:
            await loop.sock_connect(outgoing, address)
        except BaseException:
            outgoing.close()
            raise
        _, sender = await asyncio.open_connection(sock=outgoing)
        self._ends.append(sender)
        return Connection(sender, await accepted)

    def close(self) -> None:
        for server in self._servers:
            server.close()
        for end in self._ends:
            end.transport.abort()

    def _accept(self, receiver: asyncio.StreamReader, end: asyncio.StreamWriter) -> None:
        self._ends.append(end)
        ends = end.get_extra_info("peername"), end.get_extra_info("sockname")
        accepted = self._awaited.pop(ends, None)
        if accepted and not accepted.done():
            accepted.set_result(receiver)

    def _socket_on(self, server: int) -> socket.socket:
        fabric = self._lab.fabric
        made = self._lab.socket(fabric.host(server), socket.AF_INET, socket.SOCK_STREAM)
        made.setblocking(False)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, CONGESTION_CONTROL.encode())
        except OSError:  # the kernel lacks it, or keeps it from this user; Reno is always allowed
            made.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        made.bind((fabric.ip(server), 0))
        return made


def congestion_control(connection: Connection) -> str:
    sender = connection.sender.get_extra_info("socket")
    name: bytes = sender.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)
    return name.rstrip(b"\0").decode()
