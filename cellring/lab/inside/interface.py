"""A network interface in one of the lab's namespaces."""

import fcntl
import socket
import struct
from contextlib import suppress
from functools import cache

from cellring.lab.inside.namespaces import entered

_GET_FLAGS, _SET_FLAGS = 0x8913, 0x8914
_UP, _RUNNING = 0x1, 0x40
_REQUEST = struct.Struct("16sH22x")


class Interface:
    """Switched by ioctl: starting `ip` would blur the moment of a fault by milliseconds."""

    def __init__(self, name: str, namespace: str, peer: "Interface | None" = None) -> None:
        self._name, self._namespace, self._peer = name, namespace, peer

    def is_up_at_both_ends(self) -> bool:
        """Unlike the carrier, this changes the moment that either end is switched."""
        return self.is_up() and (self._peer is None or self._peer.is_up())

    def is_up(self) -> bool:
        return self._has_flag(_UP)

    def has_carrier(self) -> bool:
        return self._has_flag(_RUNNING)

    def set_up(self, up: bool) -> None:
        with suppress(OSError):  # someone has deleted it, which the status reports
            flags = self._ask(_GET_FLAGS)
            self._ask(_SET_FLAGS, flags | _UP if up else flags & ~_UP)

    def _has_flag(self, flag: int) -> bool:
        try:
            return bool(self._ask(_GET_FLAGS) & flag)
        except OSError:  # someone has deleted it
            return False

    def _ask(self, request: int, flags: int = 0) -> int:
        question = _REQUEST.pack(self._name.encode(), flags)
        return int(_REQUEST.unpack(fcntl.ioctl(_handle(self._namespace), request, question))[1])


@cache
def _handle(namespace: str) -> socket.socket:
    """An ioctl acts in the namespace where its socket was made."""
    with entered(namespace):
        return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
