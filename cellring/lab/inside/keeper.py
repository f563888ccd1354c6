"""Builds the lab, then answers its clients."""

import atexit
import json
import os
import shutil
import signal
import socket
import threading
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

from cellring.errors import InputError
from cellring.lab import channel
from cellring.lab.channel import Message
from cellring.lab.inside import namespaces
from cellring.lab.inside.control import ControllerProcess
from cellring.lab.inside.faults import Component, Faults
from cellring.lab.inside.network import LabNetwork
from cellring.lab.inside.nodes import LabBridge, LabHost
from cellring.lab.inside.vswitch import shaping
from cellring.lab.options import CONTROLLER, LabOptions
from cellring.topologies import Network, parse_spec
from cellring.topologies.spec import names_a_file
from cellring.topologies.topo import mend_iperf

HURRY_EVERY = 0.25  # seconds


def keep(listener: socket.socket, tether: socket.socket, options_json: str) -> NoReturn:
    try:
        keeper = Keeper(LabOptions(**json.loads(options_json)), tether)
    except Exception as error:
        channel.send(tether, _failure(error))
        os._exit(1)
    channel.send(tether, {"ready": True})
    threading.Thread(target=keeper.serve, args=[listener], daemon=True).start()
    threading.Thread(target=keeper.hurry_bridges, daemon=True).start()
    try:
        keeper.prompt_when_asked()
    finally:
        atexit._run_exitfuncs()  # Mininet saves the prompt's history in one
        os._exit(0)


def _failure(error: Exception) -> Message:
    return {"error": str(error), "bad_input": isinstance(error, InputError)}


class Keeper:
    """Each `on_` method answers the request of that name."""

    def __init__(self, options: LabOptions, tether: socket.socket) -> None:
        def progress(step: str) -> None:
            channel.send(tether, {"progress": step})

        self._fabric = parse_spec(options.spec)
        self._one_at_a_time = threading.Lock()
        self._prompt_wanted = threading.Event()
        namespaces.furnish_lab()
        if names_a_file(options.spec):  # a restarted controller must find the same graph
            options = replace(options, spec=str(shutil.copy(options.spec, namespaces.RUN)))
        self._options = options
        self._controller = ControllerProcess(options)
        self._controller.start()  # it compiles while the network is built
        self._network = LabNetwork(self._fabric, options)
        self._network.assemble(progress)
        if options.rules:
            self._network.load_rules(Path(options.rules), progress)
        self._faults = Faults(self._fabric, self._network.namespace_of, shaping(options))

    def prompt_when_asked(self) -> None:
        self._prompt_wanted.wait()
        from mininet.cli import CLI
        from mininet.log import setLogLevel

        signal.signal(signal.SIGINT, signal.default_int_handler)
        setLogLevel("output")
        mend_iperf()
        CLI(self._network)

    def hurry_bridges(self) -> None:
        """Keep the bridges that the controller is waiting for from dozing."""
        while self._options.has_controller:
            with self._one_at_a_time:
                report = self._controller.report()
            if report["controller"] == "running":
                self._network.wake(report["unreachable"])
            time.sleep(HURRY_EVERY)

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
            return _failure(error)

    def on_options(self) -> Message:
        return asdict(self._options)

    def on_connected(self) -> Message:
        self._network.apply_backoff()
        return {}

    def on_prompt(self) -> Message:
        self._prompt_wanted.set()
        return {}

    def on_enter(self, node: str, folder: str) -> Message:
        return {"prefix": self._node(node).entry(folder)}

    def on_socket(self, node: str, family: int, kind: int) -> Message:
        with namespaces.entered(self._node(node).namespace):
            return {"socket": socket.socket(family, kind)}

    def on_dump(self, nodes: list[int]) -> Message:
        return {"dumps": self._network.dumps(nodes)}

    def on_load(self) -> Message:
        fabric, sent = self._fabric, self._network.sent()
        cables = []
        for a, b in fabric.cables:
            ends = (sent.get(fabric.interface(*end), (0, 0)) for end in ((a, b), (b, a)))
            cables.append([fabric.cable_name((a, b)), *map(sum, zip(*ends, strict=True))])
        return {"cables": cables}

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

    def on_controller(self) -> Message:
        """The part of the status that is cheap enough to poll."""
        return self._controller.report()

    def on_status(self) -> Message:
        dark, silenced = self._faults.dark(), self._faults.silenced()
        report = self._controller.report()
        # The controller may be content only because it has yet to hear of the latest fault.
        noticeable = dark | silenced if self._options.bfd else dark
        heard = {tuple(cable) for cable in report.pop("cut")}
        return {
            "spec": self._fabric.spec,
            **report,
            "converged": report["converged"] and (heard == noticeable or not self._options.is_ours),
            "cut": sorted(dark | silenced),
            "unnoticed": sorted(silenced - noticeable),
            "faults": Network(self._fabric, dark | silenced).faults(),
            "framework": self._options.framework,
        }

    def _components(self, names: list[str]) -> list[Component]:
        """All names are checked before any is acted on."""
        if CONTROLLER in names and not self._options.has_controller:
            raise InputError("this lab has no controller")
        return [
            each for name in names if name != CONTROLLER for each in self._fabric.components(name)
        ]

    def _node(self, name: str) -> LabHost | LabBridge:
        """`s3` is the bridge; any other name for that server is its host."""
        number = self._fabric.node(name)
        bridge = self._fabric.bridge(number)
        node: LabHost | LabBridge = self._network[
            bridge if name.strip().lower() == bridge else self._fabric.name(number)
        ]
        return node
