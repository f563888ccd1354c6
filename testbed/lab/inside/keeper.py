"""Builds the lab, then answers its clients."""

import atexit
import json
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from testbed.lab import channel
from testbed.lab.channel import Message
from testbed.lab.inside import namespaces
from testbed.lab.inside.control import ControllerProcess
from testbed.lab.inside.faults import Faults
from testbed.lab.inside.network import LabNetwork
from testbed.lab.options import LabOptions
from topologies import InputError, Network, parse_spec

CONTROLLER = "controller"


def keep(listener: socket.socket, tether: socket.socket, options_json: str) -> NoReturn:
    try:
        keeper = Keeper(LabOptions(**json.loads(options_json)), tether)
    except Exception as error:
        channel.send(tether, {"error": str(error)})
        os._exit(1)
    channel.send(tether, {"ready": True})
    threading.Thread(target=keeper.serve, args=[listener], daemon=True).start()
    try:
        keeper.prompt_when_asked()
    finally:
        atexit._run_exitfuncs()  # Mininet saves the prompt's history in one
        os._exit(0)


class Keeper:
    """Each `on_` method answers the request of that name."""

    def __init__(self, options: LabOptions, tether: socket.socket) -> None:
        def progress(step: str) -> None:
            channel.send(tether, {"progress": step})

        self._options = options
        self._fabric = parse_spec(options.spec)
        self._one_at_a_time = threading.Lock()
        self._prompt_wanted = threading.Event()
        namespaces.furnish_lab()
        self._controller = ControllerProcess(options)
        self._controller.start()  # it compiles while the network is built
        self._network = LabNetwork(self._fabric, options)
        self._network.assemble(progress)
        self._faults = Faults(self._fabric, self._network.namespace_of)

    def prompt_when_asked(self) -> None:
        self._prompt_wanted.wait()
        from mininet.cli import CLI
        from mininet.log import setLogLevel

        signal.signal(signal.SIGINT, signal.default_int_handler)
        setLogLevel("output")
        CLI(self._network)

    def serve(self, listener: socket.socket) -> None:
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=self._converse, args=[connection], daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        with connection, suppress(ConnectionError):
            if channel.peer(connection).uid != os.geteuid():
                return
            while request := channel.receive(connection):
                reply = self._answer(request)
                if opened := reply.pop("socket", None):
                    with opened:
                        channel.send(connection, reply, [opened.fileno()])
                else:
                    channel.send(connection, reply)

    def _answer(self, request: Message) -> Message:
        try:
            with self._one_at_a_time:
                reply: Message = getattr(self, f"on_{request.pop('request')}")(**request)
                return reply
        except Exception as error:
            return {"error": str(error), "bad_input": isinstance(error, InputError)}

    def on_spec(self) -> Message:
        return {"spec": self._options.spec}

    def on_prompt(self) -> Message:
        self._prompt_wanted.set()
        return {}

    def on_enter(self, node: str, folder: str) -> Message:
        number = self._fabric.node(node)
        on_bridge = node.strip().lower().startswith("s")
        name = self._fabric.bridge(number) if on_bridge else self._fabric.name(number)
        return {"prefix": self._network[name].entry(folder)}

    def on_socket(self, server: str, family: int, kind: int) -> Message:
        with namespaces.entered(self._fabric.name(self._fabric.server(server))):
            return {"socket": socket.socket(family, kind)}

    def on_fail(self, names: list[str], silent: bool) -> Message:
        components = self._components(names)
        at = time.monotonic()
        if CONTROLLER in names:
            self._controller.kill()
        self._faults.fail(components, silent)
        return {"at": at}

    def on_restore(self, names: list[str]) -> Message:
        components = self._components(names)
        at = time.monotonic()
        self._faults.restore(components)
        if CONTROLLER in names:
            self._controller.start()
        return {"at": at}

    def on_status(self) -> Message:
        dark, silenced = self._faults.dark(), self._faults.silenced()
        report = self._controller.report()
        # The controller may be content only because it has yet to hear of the latest fault.
        noticeable = dark | silenced if self._options.bfd else dark
        heard = {tuple(cable) for cable in report.pop("cut")}
        return {
            "spec": self._fabric.spec,
            **report,
            "converged": report["converged"] and heard == noticeable,
            "faults": Network(self._fabric, dark | silenced).faults(),
            "framework": self._options.framework,
        }

    def _components(self, names: list[str]) -> list[Any]:
        """All names are checked before any is acted on."""
        return [
            each for name in names if name != CONTROLLER for each in self._fabric.components(name)
        ]
