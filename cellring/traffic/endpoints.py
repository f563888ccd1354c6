"""Numbered UDP probes, sent from and received at any of a lab's hosts."""

import random
import select
import socket
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from cellring.rules.fields import ARP, IPV4
from cellring.traffic import sockets
from cellring.traffic.frames import ip_checksum
from cellring.traffic.hosts import Hosts

_LABEL = struct.Struct("!II")  # the stream and the sequence number
_PROBE = struct.Struct("!IIQ")  # the label, then the time of sending
_IP = struct.Struct("!BBHHHBBH4s4s")
_UDP = struct.Struct("!HHHH")
MIN_SIZE = _IP.size + _UDP.size + _PROBE.size
MAX_SIZE = 1500

_DONT_FRAGMENT, _TTL = 0x4000, 64
_VERSION_AND_LENGTH = 0x45
_ARP_REQUEST = struct.pack("!HHBBH", 1, IPV4, 6, 4, 1)  # for an Ethernet address, by IPv4 address
_MOST_AT_ONCE = 256  # from one socket, so that a storm cannot hold up the caller


class _Address(NamedTuple):
    ip: bytes
    mac: bytes


_EVERYONE = _Address(b"\xff" * 4, b"\xff" * 6)


class ProbeArrival(NamedTuple):
    server: int
    stream: int
    sequence: int
    delay: float
    """Seconds from sending to the receiving kernel's timestamp."""


def probe_label(stream: int, sequence: int) -> bytes:
    """The bytes by which one probe can be recognised in a frame, whatever tags it has."""
    return _LABEL.pack(stream, sequence)


class Endpoints:
    """Probes leave by packet sockets and arrive at ordinary UDP sockets.

    The frames are addressed here, since the kernel's ARP would queue some of them through an
    outage, and so hide it.
    """

    def __init__(self, lab: Hosts, senders: Iterable[int], receivers: Iterable[int]) -> None:
        self._fabric = fabric = lab.fabric
        self._port = random.randrange(20_000, 30_000)  # apart from any other probes in this lab
        self._addresses = [self._address_of(server) for server in range(fabric.servers)]
        self._senders: dict[int, socket.socket] = {}
        self._receivers: dict[int, socket.socket] = {}
        self._server_by_descriptor: dict[int, int] = {}
        self._ready = select.epoll()
        try:
            for server in set(senders):
                self._senders[server] = lab.socket(fabric.host(server), socket.AF_PACKET)
                self._senders[server].setblocking(False)
            for server in set(receivers):
                self._listen(server, lab.socket(fabric.host(server)))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Endpoints":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ready.close()
        sockets.close_all([*self._senders.values(), *self._receivers.values()])

    def send(self, source: int, target: int | None, stream: int, sequence: int, size: int) -> bool:
        """Send one IP packet of `size` bytes, as a broadcast if `target` is None.

        Returns False if it never left the host, as when the host's own link is down.
        """
        destination = _EVERYONE if target is None else self._addresses[target]
        packet = (
            _ip_header(self._addresses[source].ip, destination.ip, size)
            + _UDP.pack(self._port, self._port, size - _IP.size, 0)
            + _PROBE.pack(stream, sequence, time.time_ns())
        )
        way_out = (self._fabric.host_interface(source), IPV4, 0, 0, destination.mac)
        try:
            self._senders[source].sendto(packet.ljust(size, b"\0"), way_out)
        except OSError:
            return False
        return True

    def ask_for_address(self, source: int, target: int) -> None:
        """Broadcast an ARP request, as a host does before it first sends to another."""
        asker, wanted = self._addresses[source], self._addresses[target]
        request = _ARP_REQUEST + asker.mac + asker.ip + bytes(6) + wanted.ip
        way_out = (self._fabric.host_interface(source), ARP, 0, 0, _EVERYONE.mac)
        with suppress(OSError):  # the host's own link is down
            self._senders[source].sendto(request, way_out)

    def receive(self, timeout: float) -> Iterator[ProbeArrival]:
        """What has arrived, waiting up to `timeout` seconds if nothing has."""
        for descriptor, _ in self._ready.poll(max(timeout, 0), len(self._receivers) or 1):
            yield from self._waiting_at(self._server_by_descriptor[descriptor])

    def overflows(self) -> dict[int, int]:
        """For each server, the probes that reached it but did not fit its receive buffer."""
        return {server: sockets.overflows(each) for server, each in self._receivers.items()}

    def buffers_were_capped(self) -> bool:
        return any(sockets.buffer_was_capped(each) for each in self._receivers.values())

    def _address_of(self, server: int) -> _Address:
        mac = bytes.fromhex(self._fabric.mac(server).replace(":", ""))
        return _Address(socket.inet_aton(self._fabric.ip(server)), mac)

    def _listen(self, server: int, receiver: socket.socket) -> None:
        self._receivers[server] = receiver
        self._server_by_descriptor[receiver.fileno()] = server
        sockets.prepare_to_receive(receiver)
        receiver.bind(("", self._port))
        self._ready.register(receiver, select.EPOLLIN)

    def _waiting_at(self, server: int) -> Iterator[ProbeArrival]:
        receiver = self._receivers[server]
        for _ in range(_MOST_AT_ONCE):
            try:
                data, ancillary, _, _ = receiver.recvmsg(_PROBE.size, sockets.TIMESTAMP_SPACE)
            except BlockingIOError:
                return
            if len(data) == _PROBE.size:
                stream, sequence, sent_ns = _PROBE.unpack(data)
                delay = (sockets.timestamp_ns(ancillary) - sent_ns) / 1e9
                yield ProbeArrival(server, stream, sequence, delay)


def _ip_header(source: bytes, destination: bytes, size: int) -> bytes:
    fields = (_VERSION_AND_LENGTH, 0, size, 0, _DONT_FRAGMENT, _TTL, socket.IPPROTO_UDP)
    unchecked = _IP.pack(*fields, 0, source, destination)
    return _IP.pack(*fields, ip_checksum(unchecked), source, destination)
