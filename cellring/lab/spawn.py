"""Starts a lab's first process in new namespaces, and owns it."""

import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from cellring.errors import InputError, LabError
from cellring.lab import channel, machine
from cellring.lab.client import END_LIMIT
from cellring.lab.requests import Description

Progress = Callable[[str], None]

STEP_LIMIT = 600.0  # seconds that a starting lab may go without news


class LabProcess:
    """The lab ends when this process does, unless it has been detached."""

    def __init__(self, name: str, terminal: bool) -> None:
        self._name = name
        self._tether, far_tether = channel.new_pair()
        self._news, far_news = channel.new_pair()
        with far_tether, far_news, channel.new_socket() as listener:
            self._claim_name(listener)
            descriptors = [listener.fileno(), far_tether.fileno(), far_news.fileno()]
            init = [sys.executable, "-m", "cellring.lab.inside.init", *map(str, descriptors)]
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

    def _claim_name(self, listener: socket.socket) -> None:
        try:
            listener.bind(channel.address(self._name))
        except OSError:
            raise LabError(
                f"lab {self._name} is already up: run `cellring down --lab {self._name}`, "
                "or give the new one another name with --lab"
            ) from None
