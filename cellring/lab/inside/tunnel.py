"""Stands in for an outside controller within the lab: `tunnel LISTENER LINK FABRIC REPORT`.

It passes each bridge's connection to the gateway, and reads what the bridge says on the way, to
report which bridges are connected, what they refuse, and whether the controller answers.
"""

import asyncio
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cellring import parcel
from cellring.controller.openflow.refusals import Refusals
from cellring.controller.report import ControllerReport, Heartbeat, Incident, Phase
from cellring.lab import channel
from cellring.lab.splice import splice
from cellring.rules import wire
from cellring.topologies import Fabric


@dataclass
class _Bridge:
    """One connection from a bridge."""

    to_controller: asyncio.StreamWriter
    unread: bytearray = field(default_factory=bytearray)
    """The start of a message whose end has yet to come."""
    node: int | None = None
    version: int = wire.VERSION


class Tunnel:
    def __init__(self, link: socket.socket, fabric: Fabric, report_file: Path) -> None:
        self._link, self._fabric, self._report_file = link, fabric, report_file
        self._node_with_dpid = {fabric.dpid(node): node for node in fabric.nodes}
        self._connected: dict[int, _Bridge] = {}
        self._errors: deque[Incident] = deque(maxlen=20)
        self._refusals = Refusals()
        self._heartbeat = Heartbeat(report_file)
        self._is_awaiting_echo = False

    async def serve(self, listener: socket.socket) -> None:
        self._report()
        await asyncio.start_unix_server(self._carry, sock=listener, backlog=4096)
        while True:
            await asyncio.sleep(Heartbeat.EVERY)
            self._send_echo()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        near_end, far_end = socket.socketpair()
        channel.send(self._link, far_end)
        onward = await asyncio.open_connection(sock=near_end)
        bridge = _Bridge(onward[1])
        await splice((reader, writer), onward, partial(self._overhear, bridge), self._hear_back)
        if bridge.node is not None and self._connected.get(bridge.node) is bridge:
            del self._connected[bridge.node]
            self._is_awaiting_echo = False
            self._complain(f"{self._name(bridge)} lost its connection to the controller")

    def _overhear(self, bridge: _Bridge, data: bytes) -> None:
        bridge.unread.extend(data)
        while message := wire.take_message(bridge.unread):
            bridge.version, kind, _, _ = wire.HEADER.unpack_from(message)
            if kind == wire.FEATURES_REPLY:
                bridge.node = self._node_with_dpid.get(int.from_bytes(message[8:16], "big"))
                if bridge.node is not None:
                    self._connected[bridge.node] = bridge
                    self._report()
            elif kind == wire.ERROR:
                self._complain(self._refusals.describe(self._name(bridge), message))

    def _send_echo(self) -> None:
        """In one bridge's name, between two of its messages. It ignores the reply."""
        for bridge in self._connected.values():
            if not (self._is_awaiting_echo or bridge.unread):
                echo = wire.HEADER.pack(bridge.version, wire.ECHO_REQUEST, wire.HEADER.size, 0)
                self._is_awaiting_echo = True
                with suppress(RuntimeError):  # the connection is closing
                    bridge.to_controller.write(echo)

    def _hear_back(self, _: bytes) -> None:
        if self._is_awaiting_echo:
            self._is_awaiting_echo = False
            self._heartbeat.beat()

    def _name(self, bridge: _Bridge) -> str:
        return "a bridge" if bridge.node is None else self._fabric.bridge(bridge.node)

    def _complain(self, error: str) -> None:
        print(error, flush=True)
        self._errors.append(Incident(time.monotonic(), error))
        self._report()

    def _report(self) -> None:
        absent = tuple(node for node in self._fabric.nodes if node not in self._connected)
        phase = Phase.WAITING if absent else Phase.IDLE
        is_old = any(bridge.version < wire.VERSION for bridge in self._connected.values())
        report = ControllerReport(phase, absent, tuple(self._errors), misses_reach_it=is_old)
        report.save(self._report_file)


def main() -> None:
    listener, link = (socket.socket(fileno=int(each)) for each in sys.argv[1:3])
    fabric_file, report_file = map(Path, sys.argv[3:])
    tunnel = Tunnel(link, parcel.unpack(fabric_file.read_bytes()), report_file)
    asyncio.run(tunnel.serve(listener))


if __name__ == "__main__":
    main()
