"""A lab's only way in or out: a process beside it, for the connections that were asked for.

It dials the outside controller for each connection that the lab's `tunnel` hands it, and it serves
the published ports. The lab never holds a socket of the machine's network, which it could turn to
another address. The gateway ends when the lab does, since that closes its link.
"""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from functools import partial

from cellring.errors import LabError
from cellring.lab import channel
from cellring.lab.client import Client
from cellring.lab.requests import GatewayOrders, OpenControllerSocket
from cellring.lab.splice import splice


async def serve(link: socket.socket) -> None:
    orders: GatewayOrders = channel.receive(link)
    for descriptor, port in orders.listeners.items():
        lead_in = partial(_lead_in, orders.lab_name, port)
        await asyncio.start_server(lead_in, sock=socket.socket(fileno=descriptor))
    tasks = set()
    with suppress(ConnectionError):
        while True:
            from_bridge = await asyncio.to_thread(channel.receive, link)
            if orders.controller and isinstance(from_bridge, socket.socket):
                task = asyncio.create_task(_lead_out(from_bridge, orders.controller))
                tasks.add(task)
                task.add_done_callback(tasks.discard)
    os._exit(0)


async def _lead_out(from_bridge: socket.socket, controller: tuple[str, int]) -> None:
    try:
        to_controller = await asyncio.open_connection(*controller)
    except OSError:
        from_bridge.close()  # the bridge tries again in a second
        return
    await splice(await asyncio.open_connection(sock=from_bridge), to_controller)


async def _lead_in(
    lab_name: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    try:
        to_app = await asyncio.to_thread(lambda: Client(lab_name).ask(OpenControllerSocket()))
        to_app.setblocking(False)
        await asyncio.get_running_loop().sock_connect(to_app, ("127.0.0.1", port))
    except (OSError, LabError):
        writer.close()
        return
    await splice((reader, writer), await asyncio.open_connection(sock=to_app))


if __name__ == "__main__":
    asyncio.run(serve(socket.socket(fileno=int(sys.argv[1]))))
