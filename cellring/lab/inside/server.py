"""The keeper's process: it builds the lab, then takes each request on a thread of its own."""

import atexit
import os
import signal
import socket
import threading
from contextlib import suppress
from typing import NoReturn

from cellring.errors import CellringError, LabError
from cellring.lab import channel
from cellring.lab.inside.keeper import Keeper
from cellring.lab.inside.prompt_tools import furnish_prompt
from cellring.topologies.stock_mininet.iperf import mend_iperf


def keep(
    listeners: list[socket.socket], news: socket.socket, to_gateway: socket.socket
) -> NoReturn:
    try:
        keeper = Keeper(channel.receive(news), to_gateway, lambda step: channel.send(news, step))
    except Exception as error:
        channel.send(news, _for_the_client(error))
        os._exit(1)
    channel.send(news, None)
    for listener in listeners:
        threading.Thread(target=_serve, args=[listener, keeper], daemon=True).start()
    try:
        keeper.prompt_wanted.wait()
        _prompt(keeper)
    finally:
        atexit._run_exitfuncs()  # Mininet saves the prompt's history in one
        os._exit(0)


def _serve(listener: socket.socket, keeper: Keeper) -> None:
    while True:
        connection, _ = listener.accept()
        threading.Thread(target=_answer, args=[connection, keeper], daemon=True).start()


def _answer(connection: socket.socket, keeper: Keeper) -> None:
    with connection, suppress(ConnectionError):
        if channel.peer(connection).uid != os.geteuid():
            return
        request = channel.receive(connection)
        try:
            reply = keeper.answer(request)
        except Exception as error:
            reply = _for_the_client(error)
        channel.send(connection, reply)


def _for_the_client(error: Exception) -> CellringError:
    return error if isinstance(error, CellringError) else LabError(str(error) or repr(error))


def _prompt(keeper: Keeper) -> None:
    from mininet.cli import CLI
    from mininet.log import setLogLevel

    signal.signal(signal.SIGINT, signal.default_int_handler)
    setLogLevel("output")
    mend_iperf()
    furnish_prompt(keeper.network)
    CLI(keeper.network)
