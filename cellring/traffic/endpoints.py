"""Numbered UDP probes, sent from and received at any of a lab's hosts."""

import random
import select
import socket
import struct
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, Protocol

from cellring.topologies import Fabric

_PROBE = struct.Struct("!IIQ")
_IP = struct.Struct("!BBHHHBBH4s4s")
_UDP = struct.Struct("!HHHH")
MIN_SIZE, MAX_SIZE = _IP.size + _UDP.size + _PROBE.size, 1500

_IPV4, _DONT_FRAGMENT = 0x0800, 0x4000
_EVERYONE = (b"\xff" * 4, b"\xff" * 6)
_SO_TIMESTAMPNS, _SO_MEMINFO = 35, 55
_TIMESPEC = struct.Struct("ll")


class Hosts(Protocol):
    """What probes need of a lab."""

    @property
    def fabric(self) -> Fabric: ...

    def socket(self, node: str, family: int = ...) -> socket.socket: ...


class ProbeArrival(NamedTuple):
    server: int
    stream: int
    sequence: int
    delay: float
    """Seconds from sending to the receiving kernel's timestamp."""


class Endpoints:
    """Probes leave by packet sockets and arrive at ordinary UDP sockets.

    Addressing the frames here avoids ARP, whose table is shared by the whole machine and holds
    only 1,024 entries by default: too few for all pairs of 33 servers.
    """

    def __init__(self, lab: Hosts, senders: Iterable[int], receivers: Iterable[int]) -> None:
        self._fabric = fabric = lab.fabric
        self._port = random.randrange(20_000, 30_000)  # apart from any other probes in this lab
        self._addresses = [
            (
                socket.inet_aton(fabric.ip(server)),
                bytes.fromhex(fabric.mac(server).replace(":", "")),
            )
            for server in range(fabric.servers)
        ]
        self._senders = {s: lab.socket(fabric.name(s), socket.AF_PACKET) for s in set(senders)}
        self._receivers: dict[int, tuple[int, socket.socket]] = {}
        self._ready = select.epoll()
        for server in set(receivers):
            receiver = lab.socket(fabric.name(server))
            receiver.setblocking(False)
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
            receiver.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
            receiver.bind(("", self._port))
            self._receivers[receiver.fileno()] = server, receiver
            self._ready.register(receiver, select.EPOLLIN)

    def __enter__(self) -> "Endpoints":
        return self

    def __exit__(self, *_: object) -> None:
        self._ready.close()
        opened = [*self._senders.values(), *(each for _, each in self._receivers.values())]
        with ThreadPoolExecutor(64) as pool:  # each packet socket takes milliseconds to close
            pool.map(socket.socket.close, opened)

    def send(self, source: int, target: int | None, stream: int, sequence: int, size: int) -> None:
        """One IP packet of `size` bytes; a broadcast if `target` is None."""
        ip, mac = _EVERYONE if target is None else self._addresses[target]
        header = bytearray(
            _IP.pack(
                0x45, 0, size, 0, _DONT_FRAGMENT, 64, socket.IPPROTO_UDP, 0,
                self._addresses[source][0], ip,
            )
        )  # fmt: skip
        header[10:12] = (-int.from_bytes(header, "big") % 0xFFFF).to_bytes(2, "big")  # checksum
        packet = (
            header
            + _UDP.pack(self._port, self._port, size - _IP.size, 0)
            + _PROBE.pack(stream, sequence, time.time_ns())
        )
        way_out = (f"{self._fabric.name(source)}-eth0", _IPV4, 0, 0, mac)
        with suppress(OSError):  # a dead server's link refuses it, which counts as lost
            self._senders[source].sendto(packet.ljust(size, b"\0"), way_out)

    def receive(self, timeout: float) -> Iterator[ProbeArrival]:
        """What has arrived, waiting up to `timeout` seconds if nothing has."""
        for descriptor, _ in self._ready.poll(timeout):
            server, receiver = self._receivers[descriptor]
            with suppress(BlockingIOError):
                for _ in range(256):  # a storm must not hold us here
                    data, ((_, _, stamp),), _, _ = receiver.recvmsg(_PROBE.size, 64)
                    stream, sequence, sent_ns = _PROBE.unpack(data.ljust(_PROBE.size, b"\xff"))
                    seconds, nanoseconds = _TIMESPEC.unpack(stamp)
                    delay = (seconds * 10**9 + nanoseconds - sent_ns) / 1e9
                    yield ProbeArrival(server, stream, sequence, delay)

    def overflows(self) -> dict[int, int]:
        """For each server, the probes that reached it but did not fit its receive buffer."""
        return {
            server: struct.unpack("9I", receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36))[8]
            for server, receiver in self._receivers.values()
        }
