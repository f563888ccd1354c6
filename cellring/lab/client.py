"""Finds a running lab by name, sends it requests, and ends it."""

import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

from cellring.errors import CellringError, LabError
from cellring.lab import channel
from cellring.lab.requests import Reply, Request

END_LIMIT = 60.0  # seconds; the kernel needs a few to end a thousand daemons


class NoSuchLabError(LabError):
    def __init__(self, name: str) -> None:
        as_root = "" if os.geteuid() == 0 else " (one started with sudo needs sudo here too)"
        super().__init__(f"no lab called {name} is up: start one with `cellring up SPEC`{as_root}")


class LabEndedError(LabError):
    def __init__(self, name: str) -> None:
        super().__init__(f"lab {name} has ended: start it again with `cellring up`")


class Client:
    """Each request has a connection to itself, so none can wait on another or take its reply."""

    def __init__(self, name: str) -> None:
        self._name = name
        with channel.new_socket() as connection:
            try:
                self.pid = self._connect(connection, Request.time_limit)
                """Of the lab's first process."""
            except ConnectionError:
                raise NoSuchLabError(name) from None

    def ask(self, request: Request[Reply]) -> Reply:
        try:
            with channel.new_socket() as connection:
                if self._connect(connection, request.time_limit) != self.pid:
                    raise ConnectionResetError  # a newer lab has taken the name
                channel.send(connection, request)
                reply: Reply | CellringError = channel.receive(connection)
        except ConnectionError:
            raise LabEndedError(self._name) from None
        except TimeoutError:
            raise LabError(
                f"lab {self._name} gave no answer in {request.time_limit:g} s: "
                f"end it with `cellring down --lab {self._name}`"
            ) from None
        if isinstance(reply, CellringError):
            raise reply
        return reply

    def end_lab(self) -> None:
        """End the first process, which takes the rest with it. This needs no help from the lab."""
        with channel.new_socket() as connection, suppress(ConnectionError, ProcessLookupError):
            # While the name still leads to it, the id cannot have passed to another process.
            if self._connect(connection, Request.time_limit) != self.pid:
                return
            os.kill(self.pid, signal.SIGTERM)
            os.kill(self.pid, signal.SIGCONT)
            deadline = time.monotonic() + END_LIMIT
            while _is_alive(self.pid):
                if time.monotonic() > deadline:
                    raise LabError(f"the kernel has yet to end process {self.pid} of {self._name}")
                time.sleep(0.005)

    def _connect(self, connection: socket.socket, time_limit: float) -> int:
        connection.settimeout(time_limit)
        connection.connect(channel.address(self._name))
        pid, owner = channel.peer(connection)
        if owner != os.geteuid():
            raise LabError(f"another user holds the name {self._name}: choose another with --lab")
        if pid == 0:  # which, as the target of a signal, would mean our own process group
            raise LabError(f"lab {self._name} is in another container: use it from there")
        return pid


def _is_alive(pid: int) -> bool:
    try:
        after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return after_name.split()[0] not in (b"Z", b"X")
