"""Waits until a controller that learns from traffic has learnt enough to carry it."""

import select
import socket
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cellring.rules.fields import ARP
from cellring.traffic import sockets
from cellring.traffic.endpoints import MIN_SIZE, Endpoints
from cellring.traffic.hosts import Hosts
from cellring.traffic.pairs import Pair, part_numbers

RETRY = 1.0  # seconds, as between a Linux host's ARP requests
AT_ONCE = 16  # pairs; each request may be flooded by way of the controller
BATCH_PATIENCE = 0.1  # seconds

_WARM_UP = 0xCE11_0003  # in place of a stream's number
_ARP_REPLY = b"\x00\x02"


class WarmUp(NamedTuple):
    seconds: float
    """Until traffic flowed, or until the wait was given up."""
    failure: str | None


def warm_up(
    lab: Hosts, parts: Sequence[Collection[int]], pairs: Iterable[Pair], limit: float
) -> WarmUp:
    """Do as real hosts do, asking by ARP and then sending, until every pair gets through.

    Args:
        parts: The sets of servers that can reach each other. Pairs that cannot are left out.
        limit: The most seconds to go on starting new tries.
    """
    began = time.monotonic()
    part_of = part_numbers(parts)
    connected = [pair for pair in dict.fromkeys(pairs) if part_of[pair[0]] == part_of[pair[1]]]
    with _Attempts(lab, connected) as attempts:
        # An early success proves little while a spanning tree is still settling, so only a
        # pass in which every pair gets through counts.
        waiting = connected
        while True:
            pass_began, is_whole = time.monotonic(), len(waiting) == len(connected)
            waiting = attempts.those_that_fail(waiting)
            if is_whole and not waiting:
                return WarmUp(time.monotonic() - began, None)
            if waiting and time.monotonic() > began + limit:
                return WarmUp(time.monotonic() - began, attempts.explain(waiting))
            if waiting:
                attempts.listen_until(pass_began + RETRY)
            else:
                waiting = connected


class _Attempts:
    def __init__(self, lab: Hosts, pairs: list[Pair]) -> None:
        self._fabric = fabric = lab.fabric
        self._server_at = {socket.inet_aton(fabric.ip(target)): target for _, target in pairs}
        self._resolved: set[Pair] = set()
        self._unanswered: set[Pair] = set()
        self._sent: list[Pair] = []
        self._arrived: set[Pair] = set()
        sources = {source for source, _ in pairs}
        self._endpoints = Endpoints(lab, sources, self._server_at.values())
        self._replies = select.epoll()
        self._ears: dict[int, tuple[int, socket.socket]] = {}
        for source in sources:
            ear = lab.socket(fabric.host(source), socket.AF_PACKET)
            self._ears[ear.fileno()] = source, ear
            ear.setblocking(False)
            ear.bind((fabric.host_interface(source), ARP))
            self._replies.register(ear, select.EPOLLIN)

    def __enter__(self) -> "_Attempts":
        return self

    def __exit__(self, *_: object) -> None:
        self._replies.close()
        sockets.close_all([ear for _, ear in self._ears.values()])
        self._endpoints.close()

    def those_that_fail(self, pairs: list[Pair]) -> list[Pair]:
        self._arrived.clear()
        for first in range(0, len(pairs), AT_ONCE):
            batch = set(pairs[first : first + AT_ONCE])
            for pair in batch - self._resolved:
                self._endpoints.ask_for_address(*pair)
            self._await(batch, self._resolved, BATCH_PATIENCE)
            for source, target in batch & self._resolved:
                self._endpoints.send(source, target, _WARM_UP, len(self._sent), MIN_SIZE)
                self._sent.append((source, target))
            self._await(batch & self._resolved, self._arrived, BATCH_PATIENCE)
        self._await(self._resolved.intersection(pairs), self._arrived, RETRY / 2)
        failed = [pair for pair in pairs if pair not in self._arrived]
        self._unanswered = set(failed) - self._resolved
        self._resolved.difference_update(failed)  # so they ask again: some apps route on ARP
        return failed

    def listen_until(self, moment: float) -> None:
        while time.monotonic() < moment:
            self._listen()

    def explain(self, failed: list[Pair]) -> str:
        source, target = self._fabric.names(failed[0])
        if failed[0] in self._unanswered:
            reason = f"{source} got no ARP reply from {target}"
        else:
            reason = f"{source}'s packets did not reach {target}"
        return (
            reason if len(failed) == 1 else f"{reason}, and {len(failed) - 1:,} more pairs failed"
        )

    def _await(self, pairs: set[Pair], done: set[Pair], patience: float) -> None:
        deadline = time.monotonic() + patience
        while not pairs <= done and time.monotonic() < deadline:
            self._listen()

    def _listen(self) -> None:
        for arrival in self._endpoints.receive(0.002):
            if arrival.stream == _WARM_UP and self._sent[arrival.sequence][1] == arrival.server:
                self._arrived.add(self._sent[arrival.sequence])
        for descriptor, _ in self._replies.poll(0):
            source, ear = self._ears[descriptor]
            with suppress(OSError):
                packet = ear.recv(28)
                operation, sender_ip = packet[6:8], packet[14:18]
                if operation == _ARP_REPLY and sender_ip in self._server_at:
                    self._resolved.add((source, self._server_at[sender_ip]))
