"""Asks a bridge for its flows, groups and ports in OpenFlow 1.3, and splits up its answer.

This works on bytes, without Ryu's classes, because a large lab holds 100,000 flows and they are
read whenever someone asks for its status. The layouts are those of the OpenFlow 1.3 specification.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, cached_property
from hashlib import blake2b
from typing import NamedTuple

VERSION = 4
HEADER = struct.Struct("!BBHI")
"""Of every message: version, type, length and xid."""

# These five are the same in every version.
HELLO, ERROR, ECHO_REQUEST, FEATURES_REQUEST, FEATURES_REPLY = 0, 1, 2, 5, 6
MULTIPART_REQUEST, MULTIPART_REPLY = 18, 19
ALL_TABLES = 0xFF
PROBE_COOKIE = 0xCE12
"""On the short-lived flows that catch a probe's reply. They are no part of a bridge's rules."""

# A port's OFPPC_* settings. Only OpenFlow 1.0 has NO_FLOOD.
PORT_DOWN, NO_RECEIVE, NO_FLOOD, NO_FORWARD, NO_PACKET_IN = 1 << 0, 1 << 2, 1 << 4, 1 << 5, 1 << 6
PORT_BLOCKS = {NO_RECEIVE: "no-receive", NO_FORWARD: "no-forward", NO_PACKET_IN: "no-packet-in"}
"""The settings that hold frames back at a port, as `ovs-ofctl mod-port` spells them."""

_MULTIPART = struct.Struct("!HH4x")  # kind, flags
_MORE_TO_COME = 1
_FLOW_REQUEST = struct.Struct("!B3xII4xQQHH4x")
_ANY = 0xFFFF_FFFF
_EMPTY_MATCH = (1, 4)  # its type and length
_FLOW_HEAD = 48  # bytes before the match
_PACKETS = struct.Struct("!32xQ")
_RECORD = struct.Struct("!BHHHQ")  # table, priority, idle and hard timeouts, cookie
_PROBE_COOKIE_BYTES = PROBE_COOKIE.to_bytes(8, "big")
_MATCH_LENGTH = struct.Struct("!2xH")
_PORT = struct.Struct("!I4x6s2x16xII24x")
_LAST_REAL_PORT = 0xFFFF_FF00
_LIVE = 1 << 2


class Part(IntEnum):
    """The kinds of multipart message that make up a dump."""

    FLOWS = 1
    GROUPS = 7
    PORTS = 13


class FlowEntry(NamedTuple):
    table: int
    priority: int
    cookie: int
    expires: bool
    match: bytes
    instructions: bytes

    @classmethod
    def of(cls, record: bytes) -> "FlowEntry":
        """From one of a dump's `flow_records`."""
        table, priority, idle, hard, cookie = _RECORD.unpack_from(record)
        (match_length,) = _MATCH_LENGTH.unpack_from(record, _RECORD.size)
        match_end = _RECORD.size + match_length + -match_length % 8
        match, instructions = record[_RECORD.size : match_end], record[match_end:]
        return cls(table, priority, cookie, bool(idle or hard), match, instructions)


class Digest(NamedTuple):
    rule_count: int
    hash: bytes


class Port(NamedTuple):
    number: int
    mac: str
    config: int
    is_live: bool
    """LIVE, rather than not LINK_DOWN, because BFD clears only the first."""

    @property
    def blocks(self) -> list[str]:
        return [name for bit, name in PORT_BLOCKS.items() if self.config & bit]


def flow_record(table: int, priority: int, cookie: int, match_and_instructions: bytes) -> bytes:
    """How a flow that never expires appears among a dump's `flow_records`."""
    return _RECORD.pack(table, priority, 0, 0, cookie) + match_and_instructions


def framed(message_type: int, body: bytes, xid: int) -> bytes:
    return HEADER.pack(VERSION, message_type, HEADER.size + len(body), xid) + body


def take_message(unread: bytearray) -> bytes | None:
    """Remove and return the first message, if all of it is there."""
    if len(unread) < HEADER.size:
        return None
    length = max(HEADER.size, HEADER.unpack_from(unread)[2])
    if len(unread) < length:
        return None
    message = bytes(unread[:length])
    del unread[:length]
    return message


@dataclass
class Dump:
    """Send its `requests`, then `add` each reply until it `is_complete`."""

    parts: tuple[Part, ...] = (Part.GROUPS, Part.FLOWS, Part.PORTS)
    table: int = ALL_TABLES
    is_complete: bool = False
    _bodies: dict[int, bytes] = field(default_factory=lambda: dict.fromkeys(Part, b""))

    def requests(self, xid: int) -> bytes:
        messages = []
        for part in self.parts:
            body = _MULTIPART.pack(part, 0)
            if part is Part.FLOWS:
                body += _FLOW_REQUEST.pack(self.table, _ANY, _ANY, 0, 0, *_EMPTY_MATCH)
            messages.append(framed(MULTIPART_REQUEST, body, xid))
        return b"".join(messages)

    def add(self, reply: bytes) -> None:
        part, flags = _MULTIPART.unpack_from(reply, HEADER.size)
        self._bodies[part] += reply[HEADER.size + _MULTIPART.size :]
        # A bridge answers requests in order.
        self.is_complete = part == self.parts[-1] and not flags & _MORE_TO_COME

    @cached_property
    def flow_records(self) -> list[bytes]:
        """Each flow without its age and counters, so that it is the same in every dump."""
        body, start, found = self._bodies[Part.FLOWS], 0, []
        while start < len(body):
            layout = _lasting_parts(body[start] << 8 | body[start + 1])
            parts = layout.unpack_from(body, start)
            if parts[2] != _PROBE_COOKIE_BYTES:
                found.append(b"".join(parts))
            start += layout.size
        return found

    def flows(self) -> list[FlowEntry]:
        return [FlowEntry.of(record) for record in self.flow_records]

    def packet_counts(self) -> dict[FlowEntry, int]:
        counts = {}
        for flow in records(self._bodies[Part.FLOWS], length_at=0):
            record = b"".join(_lasting_parts(len(flow)).unpack(flow))
            (counts[FlowEntry.of(record)],) = _PACKETS.unpack_from(flow)
        return counts

    def groups(self) -> list[bytes]:
        return list(records(self._bodies[Part.GROUPS], length_at=0))

    def digest(self) -> Digest:
        """Equal for two dumps of the same rules, whatever their order and counters."""
        entries = sorted(self.flow_records) + sorted(self.groups())
        return Digest(len(entries), blake2b(b"".join(entries), digest_size=8).digest())

    def ports(self) -> list[Port]:
        """All but the bridge's own local port."""
        return [
            Port(number, mac.hex(":"), config, bool(state & _LIVE))
            for number, mac, config, state in _PORT.iter_unpack(self._bodies[Part.PORTS])
            if number <= _LAST_REAL_PORT
        ]


@cache
def _lasting_parts(length: int) -> struct.Struct:
    """Of a flow this long: its table; priority and timeouts; cookie; match and instructions."""
    return struct.Struct(f"2x 1s 9x 6s 6x 8s 16x {length - _FLOW_HEAD}s")


def records(data: bytes, length_at: int) -> Iterator[bytes]:
    """Split a list of OpenFlow structures, each of which gives its own length at that offset."""
    start, end = 0, len(data)
    while start < end:
        length = data[start + length_at] << 8 | data[start + length_at + 1]
        yield data[start : start + length]
        start += length or end  # so that a malformed length cannot hold us here
