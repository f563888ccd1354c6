"""A network interface in one of the lab's namespaces."""

import ctypes
import fcntl
import socket
import struct
from contextlib import suppress
from functools import cache

from cellring.lab.inside.namespaces import entered

_GET_FLAGS, _SET_FLAGS = 0x8913, 0x8914
_GET_MTU, _ETHTOOL = 0x8921, 0x8946
_SET_CHECKSUM_OFFLOAD = 0x17
_UP, _RUNNING = 0x1, 0x40
_REQUEST = struct.Struct("16sH22x")
_REQUEST_BY_POINTER = struct.Struct("16sP20x")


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

    def mtu(self) -> int | None:
        """None if someone has deleted the interface."""
        with suppress(OSError):
            return self._ask(_GET_MTU)
        return None

    def set_offload(self, on: bool) -> None:
        """Switch checksum offload, and with it segmentation offload, which depends on it."""
        setting = (ctypes.c_uint32 * 2)(_SET_CHECKSUM_OFFLOAD, on)
        order = _REQUEST_BY_POINTER.pack(self._name.encode(), ctypes.addressof(setting))
        with suppress(OSError):  # someone has deleted it
            fcntl.ioctl(_handle(self._namespace), _ETHTOOL, order)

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
