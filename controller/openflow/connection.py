"""One bridge's connection to the controller, and the one question that it may have open."""

import socket
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from cellring.controller.openflow import decode, encode
from cellring.controller.pipeline.layout import Table
from cellring.rules.values import Change
from cellring.rules.wire import Digest, Dump, FlowEntry, Part, Port

OUR_XIDS = range(0xCE11_0000, 0xCE12_0000)
"""Apart from the framework's, so that replies to our reads can be kept from its slow parser."""

SENT_DIRECTLY = 8_192
"""Bytes. A bridge has answered nearly all that came before, so this much fits in one write.
Not waking the framework's sender for each bridge halves the time of a large repair."""

FIRST_BACKOFF, MAX_BACKOFF = 0.1, 10.0  # seconds before reading a bridge that refused a change


class Question(Enum):
    JOIN = auto()
    """What do you hold? Asked of a bridge that the supervisor does not know."""
    CHECK = auto()
    """The same, asked after an update."""
    COUNT = auto()
    CHANGE = auto()
    PROBE = auto()


class Connection:
    def __init__(self, datapath: Any, node: int) -> None:
        self.datapath, self.node = datapath, node
        self.question: Question | None = None
        """Asking another makes any answer to this one stale."""
        self.heard_at = 0.0
        """When the question was asked, or when part of its answer last came."""
        self.dump = Dump()
        self.flow_reader = decode.FlowReader()
        self.strays: list[FlowEntry] = []
        self.digest: Digest | None = None
        self.was_unblocked = False
        self.backoff = FIRST_BACKOFF
        self._xid = OUR_XIDS[0]

    def awaits(self, xid: int) -> bool:
        return self.question is not None and xid == self._xid

    @property
    def is_being_read(self) -> bool:
        return self.question in (Question.JOIN, Question.CHECK)

    def read(self, question: Question, now: float) -> None:
        self.dump = Dump((Part.FLOWS,), Table.ADMIT) if question is Question.COUNT else Dump()
        self.datapath.send(self.dump.requests(self._ask(question, now)))

    def probe(self, ports: list[int], now: float) -> None:
        self.datapath.send(encode.probes(ports, self._ask(Question.PROBE, now)))

    def unblock(self, ports: list[Port]) -> None:
        self.datapath.send(encode.unblocking(ports))

    def encode_change(self, change: Change, now: float) -> bytes:
        """For `send_change`. The two are apart so that all bridges can be sent theirs at once."""
        return encode.update(change, self.strays, self._ask(Question.CHANGE, now))

    def send_change(self, data: bytes) -> None:
        if len(data) > SENT_DIRECTLY:
            self.datapath.send(data)
            return
        with suppress(OSError):  # a lost connection is noticed by its reader
            self.datapath.socket.sendall(data)

    def close(self) -> None:
        self.question = None
        with suppress(OSError):
            self.datapath.socket.shutdown(socket.SHUT_RDWR)
        self.datapath.send(b"", close_socket=True)  # os-ken's sender ends only when woken

    def _ask(self, question: Question, now: float) -> int:
        self.question, self.heard_at = question, now
        self._xid = self._xid + 1 if self._xid + 1 in OUR_XIDS else OUR_XIDS[0]
        return self._xid
