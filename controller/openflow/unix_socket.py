"""Serves bridges that connect by a Unix socket, as a lab's do."""

import socket
from typing import Any

from cellring.controller.openflow.framework import connections, hub


def accept_bridges(listener: socket.socket) -> None:
    while True:
        connection, _ = listener.accept()
        hub.spawn(
            connections.datapath_connection_factory, _UnixConnection(connection), ("127.0.0.1", 0)
        )


class _UnixConnection:
    """Lets the frameworks, which set TCP options on every connection, take a Unix socket."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._unread = bytearray()

    def setsockopt(self, *_: object) -> None:
        pass

    def settimeout(self, _: float) -> None:
        """A timeout costs a poll before every call, and a Unix socket needs none to see an end."""

    def recv(self, size: int) -> bytearray:
        """The frameworks ask for each header and body apart; one call fetches many."""
        if not self._unread:
            self._unread += self._connection.recv(1 << 16)
        taken = self._unread[:size]
        del self._unread[:size]
        return taken

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)
