"""Stands in for an outside controller within the lab: `tunnel LISTENER LINK FABRIC REPORT`.

It passes each bridge's connection to the gateway, and reads what the bridge says on the way, to
report which bridges are connected and what they refuse.
"""

import asyncio
import socket
import sys
import time
from collections import deque
from pathlib import Path

from cellring import parcel
from cellring.controller.openflow.refusals import Refusals
from cellring.controller.report import ControllerReport, Incident, Phase
from cellring.lab import channel
from cellring.lab.splice import splice
from cellring.rules import wire
from cellring.topologies import Fabric


class Tunnel:
    def __init__(self, link: socket.socket, fabric: Fabric, report_file: Path) -> None:
        self._link, self._fabric, self._report_file = link, fabric, report_file
        self._node_with_dpid = {fabric.dpid(node): node for node in fabric.nodes}
        self._connection_of: dict[int, asyncio.StreamWriter] = {}
        self._errors: deque[Incident] = deque(maxlen=20)
        self._refusals = Refusals()

    async def serve(self, listener: socket.socket) -> None:
        self._report()
        server = await asyncio.start_unix_server(self._carry, sock=listener, backlog=4096)
        await server.serve_forever()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        unread = bytearray()
        node: int | None = None

        def watch(data: bytes) -> None:
            nonlocal node
            unread.extend(data)
            while message := wire.take_message(unread):
                if message[1] == wire.FEATURES_REPLY:
                    node = self._node_with_dpid[int.from_bytes(message[8:16], "big")]
                    self._connection_of[node] = writer
                    self._report()
                elif message[1] == wire.ERROR:
                    name = "a bridge" if node is None else self._fabric.bridge(node)
                    self._complain(self._refusals.describe(name, message))

        near_end, far_end = socket.socketpair()
        channel.send(self._link, far_end)
        await splice((reader, writer), await asyncio.open_connection(sock=near_end), watch)
        if node is not None and self._connection_of.get(node) is writer:
            del self._connection_of[node]
            self._complain(f"{self._fabric.bridge(node)} lost its connection to the controller")

    def _complain(self, error: str) -> None:
        print(error, flush=True)
        self._errors.append(Incident(time.monotonic(), error))
        self._report()

    def _report(self) -> None:
        absent = tuple(node for node in self._fabric.nodes if node not in self._connection_of)
        phase = Phase.WAITING if absent else Phase.IDLE
        ControllerReport(phase, absent, tuple(self._errors)).save(self._report_file)


def main() -> None:
    listener, link = (socket.socket(fileno=int(each)) for each in sys.argv[1:3])
    fabric_file, report_file = map(Path, sys.argv[3:])
    tunnel = Tunnel(link, parcel.unpack(fabric_file.read_bytes()), report_file)
    asyncio.run(tunnel.serve(listener))


if __name__ == "__main__":
    main()
