"""Reserves a host's ARP entries over netlink, which for a large lab is much quicker than `ip`."""

import os
import socket
import struct
from collections.abc import Iterable

_NEW_NEIGHBOUR = 28  # RTM_NEWNEIGH
_REQUEST, _ACKNOWLEDGE, _CREATE = 0x1, 0x4, 0x400
_LEARNT_ELSEWHERE = 0x10  # NTF_EXT_LEARNED
_DESTINATION = 1  # NDA_DST
_HEADER = struct.Struct("=IHH8x")  # length, type, flags
_NEIGHBOUR = struct.Struct("=B3xi2xBx HH4s")  # family, interface, flags; one attribute
_ATTRIBUTE_LENGTH = 8
_ERROR = struct.Struct("=16xi")


def reserve_neighbours(interface: str, addresses: Iterable[str]) -> None:
    """ARP fills these entries in as usual, but the machine's limit does not count them.

    It acts on the calling thread's namespace, as `ip neigh add ... nud none extern_learn` would.
    """
    index = socket.if_nametoindex(interface)
    *others, last = (
        _NEIGHBOUR.pack(
            socket.AF_INET, index, _LEARNT_ELSEWHERE, _ATTRIBUTE_LENGTH, _DESTINATION, address
        )
        for address in map(socket.inet_aton, addresses)
    )
    # Only a failure is answered, unless an answer is asked for.
    requests = [_request(each, 0) for each in others] + [_request(last, _ACKNOWLEDGE)]
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(b"".join(requests))
        (error,) = _ERROR.unpack_from(kernel.recv(4096))
    if error:
        raise OSError(-error, f"cannot reserve ARP entries on {interface}: {os.strerror(-error)}")


def _request(neighbour: bytes, flags: int) -> bytes:
    length = _HEADER.size + len(neighbour)
    return _HEADER.pack(length, _NEW_NEIGHBOUR, _REQUEST | _CREATE | flags) + neighbour
