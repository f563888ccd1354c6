"""Starts a lab's first process in new namespaces, and its gateway, and owns them."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from cellring.errors import InputError, LabError
from cellring.lab import channel, machine
from cellring.lab.client import END_LIMIT
from cellring.lab.options import LabOptions
from cellring.lab.requests import Description, GatewayOrders

Progress = Callable[[str], None]

DIAL_LIMIT = 10.0  # seconds
STEP_LIMIT = 600.0  # seconds that a starting lab may go without news


class LabProcess:
    """The lab ends when this process does, unless it has been detached."""

    def __init__(self, name: str, options: LabOptions, terminal: bool) -> None:
        self._name = name
        self._tether, far_tether = channel.new_pair()
        self._news, far_news = channel.new_pair()
        to_gateway, gateways_end = channel.new_pair()
        with far_tether, far_news, to_gateway, gateways_end, channel.new_socket() as listener:
            self._claim_name(listener)
            self._gateway = _start_gateway(name, options, to_gateway, gateways_end)
            descriptors = [each.fileno() for each in (listener, far_tether, far_news, to_gateway)]
            init = [sys.executable, "-m", "cellring.lab.inside.init", name, *map(str, descriptors)]
            stream = None if terminal else subprocess.DEVNULL
            self._process = subprocess.Popen(
                [*machine.unshare_command(), *init],
                cwd=machine.NEUTRAL_FOLDER,
                env=machine.environment(),
                stdin=stream,
                stdout=stream,
                stderr=stream,
                pass_fds=descriptors,
                start_new_session=not terminal,
            )

    def build(self, description: Description, progress: Progress) -> None:
        """The keeper sends the name of each step, then an error or, once it is ready, None."""
        with self._news:
            self._news.settimeout(STEP_LIMIT)
            try:
                channel.send(self._news, description)
                while isinstance(news := channel.receive(self._news), str):
                    progress(news)
            except ConnectionError:
                news = "it was killed"
            except TimeoutError:
                news = f"it made no progress in {STEP_LIMIT:g} s"
        if isinstance(news, InputError):
            raise news
        if news is not None:
            raise LabError(f"lab {self._name} failed to start: {news}")

    def detach(self) -> None:
        self._tether.send(b"detach")

    def wait(self) -> None:
        self._process.wait()

    def close(self) -> None:
        self._tether.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(END_LIMIT)
        self._process.kill()
        if self._gateway:
            self._gateway.kill()
            self._gateway.wait()

    def _claim_name(self, listener: socket.socket) -> None:
        try:
            listener.bind(channel.address(self._name))
        except OSError:
            raise LabError(
                f"lab {self._name} is already up: run `cellring down --lab {self._name}`, "
                "or give the new one another name with --lab"
            ) from None


def _start_gateway(
    name: str, options: LabOptions, labs_end: socket.socket, gateways_end: socket.socket
) -> "subprocess.Popen[bytes] | None":
    """Only a lab with an outside controller or a published port has one."""
    if not (options.outside_controller or options.published_ports):
        return None
    if options.outside_controller:
        _require_listening(options.outside_controller)
    with ExitStack() as opened:
        listeners = {
            opened.enter_context(_listen(outer)).fileno(): inner
            for outer, inner in options.published_ports.items()
        }
        channel.send(labs_end, GatewayOrders(name, options.outside_controller, listeners))
        return subprocess.Popen(
            [sys.executable, "-m", "cellring.lab.gateway", str(gateways_end.fileno())],
            cwd=machine.NEUTRAL_FOLDER,
            env=machine.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[gateways_end.fileno(), *listeners],
            start_new_session=True,
        )


def _require_listening(controller: tuple[str, int]) -> None:
    try:
        socket.create_connection(controller, DIAL_LIMIT).close()
    except OSError as error:
        host, port = controller
        raise LabError(
            f"cannot reach a controller at {host}:{port}: {error.strerror or error}; start it first"
        ) from None


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise LabError(
            f"cannot publish on port {port}: {os.strerror(error.errno or 0)}; "
            "choose another, as in --publish 18080:8080"
        ) from None
