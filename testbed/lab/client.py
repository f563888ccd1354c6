"""A lab as its user's process sees it. That process never changes namespace."""

import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from testbed.lab import channel, machine
from testbed.lab.channel import Message
from testbed.lab.options import LabError, LabOptions
from topologies import Fabric, InputError, parse_spec

Progress = Callable[[str], None]

_INIT = "testbed.lab.inside.init"
POLL = 0.02
STALL_LIMIT = 120.0
"""Seconds that a starting lab may go with no more rules confirmed; less after an error."""


class Lab:
    """A Mininet network under the cellring controller, in namespaces of its own.

        with Lab("dcell,4,1") as lab:
            lab.fail("h0-h4")
            lab.wait_converged()
            lab.run("h0", "ping", "-c1", lab.ip("h4"))

    Keywords are those of `LabOptions`. The lab ends with the block, or with this process.
    """

    def __init__(self, spec: str, *, name: str | None = None, **options: Any) -> None:
        self.name = name or f"lab-{uuid4().hex[:8]}"
        self.options = LabOptions(spec, **options)
        self._connection: socket.socket | None = None
        self._tether: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._one_at_a_time = threading.Lock()

    @classmethod
    def of(cls, options: LabOptions, name: str | None = None) -> "Lab":
        return cls(name=name, **vars(options))

    @classmethod
    def attach(cls, name: str = "default") -> "Lab":
        """The lab that `cellring up` left running under this name."""
        lab = cls("", name=name)
        lab._connect()
        return lab

    @cached_property
    def fabric(self) -> Fabric:
        return parse_spec(self.options.spec or self._ask("spec")["spec"])

    def ip(self, server: str) -> str:
        return self.fabric.ip(self.fabric.server(server))

    # Life cycle

    def __enter__(self) -> "Lab":
        self.up()
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def up(self, progress: Progress = lambda _: None, *, terminal: bool = False) -> None:
        """Start the lab, and return once every bridge has confirmed its rules.

        `terminal` lets the lab use this process's terminal, which `prompt` needs.
        """
        address = channel.address(self.name)
        machine.require(self.fabric, self.options)
        machine.raise_open_file_limit()
        with channel.new_socket() as listener:
            try:
                listener.bind(address)
            except OSError:
                raise LabError(
                    f"lab {self.name} is already up: run `cellring down --lab {self.name}`, "
                    "or give the new one another name with --lab"
                ) from None
            self._spawn(listener, terminal)
        try:
            self._follow_start(progress)
            self._connect()
            self._await_rules(progress)
        except BaseException:
            self.down()
            raise

    def detach(self) -> None:
        """Leave the lab running after this process ends."""
        assert self._tether
        channel.send(self._tether, {"detach": True})

    def prompt(self) -> None:
        """Give the terminal to Mininet's prompt, until the user leaves it or the lab ends."""
        assert self._process
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the prompt's
        try:
            self._ask("prompt")
            self._process.wait()
        finally:
            signal.signal(signal.SIGINT, handler)

    def down(self) -> None:
        """End the lab's first process, and with it everything in its namespaces."""
        if self._connection:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._first_process, signal.SIGTERM)
            select.select([self._first_process], [], [])
            os.close(self._first_process)
            self._connection.close()
        if self._tether:
            self._tether.close()
        if self._process:
            self._process.wait()
        self._connection = self._tether = self._process = None

    # Using it

    def status(self) -> Message:
        """What `cellring status --json` prints."""
        return {"lab": self.name, **self._ask("status"), "pid": self._pid}

    def wait_converged(self, timeout: float = 60.0) -> Message:
        """Wait until the bridges hold exactly the rules for the faults that there are now."""
        deadline = time.monotonic() + timeout
        while not (status := self.status())["converged"]:
            if status["controller"] != "running":
                raise LabError(f"the controller is {status['controller']}: restore it first")
            if time.monotonic() > deadline:
                raise LabError(f"lab {self.name} did not converge in {timeout:g} s{_clue(status)}")
            time.sleep(POLL)
        return status

    def fail(self, *names: str, silent: bool = False) -> float:
        """Cut cables, kill servers or switches, or kill the `controller`.

        `silent` drops frames while the carrier stays up. Returns the `time.monotonic()` of it.
        """
        return float(self._ask("fail", names=names, silent=silent)["at"])

    def restore(self, *names: str) -> float:
        """Undo `fail`. Returns the `time.monotonic()` of it."""
        return float(self._ask("restore", names=names)["at"])

    def command(self, node: str, *arguments: str) -> list[str]:
        """The command line that runs `arguments` on a host, or beside a bridge."""
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        prefix = self._ask("enter", node=node, folder=str(Path.cwd()))["prefix"]
        lab = ["--target", str(self._pid), *as_user, "--mount", "--pid", "--net"]
        return ["nsenter", *lab, *prefix, *arguments]

    def run(
        self, node: str, *arguments: str, check: bool = True, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end. Keywords are those of `subprocess.run`."""
        command = self.command(node, *arguments)
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if check and done.returncode:
            said = (done.stderr or done.stdout).strip()
            raise LabError(f"{arguments[0]} on {node} exited with {done.returncode}: {said}")
        return done

    def socket(
        self, server: str, family: int = socket.AF_INET, kind: int = socket.SOCK_DGRAM
    ) -> "socket.socket":
        """A socket of the server's own network stack, for use in this process."""
        opened = self._ask("socket", server=server, family=family, kind=kind)
        return socket.socket(fileno=opened["descriptor"])

    # Talking to it

    def _spawn(self, listener: "socket.socket", terminal: bool) -> None:
        self._tether, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with far_end:
            descriptors = (listener.fileno(), far_end.fileno())
            arguments = [*map(str, descriptors), json.dumps(asdict(self.options))]
            stream = None if terminal else subprocess.DEVNULL
            self._process = subprocess.Popen(
                [*machine.unshare_command(), *machine.python_module(_INIT), *arguments],
                env={**os.environ, "PATH": machine.search_path()},
                stdin=stream,
                stdout=stream,
                stderr=stream,
                pass_fds=descriptors,
                start_new_session=not terminal,
            )

    def _follow_start(self, progress: Progress) -> None:
        assert self._tether
        while "progress" in (news := channel.receive(self._tether) or {"error": "it was killed"}):
            progress(news["progress"])
        if "error" in news:
            raise LabError(f"lab {self.name} failed to start: {news['error']}")

    def _await_rules(self, progress: Progress) -> None:
        confirmed, changed_at = None, time.monotonic()
        while not (status := self.status())["converged"]:
            if status["rules"] != confirmed:
                confirmed, changed_at = status["rules"], time.monotonic()
                progress(f"installing rules ({confirmed:,} confirmed)")
            limit = STALL_LIMIT / 8 if status["errors"] else STALL_LIMIT
            if status["controller"] != "running" or time.monotonic() > changed_at + limit:
                raise LabError(f"the controller of lab {self.name} failed to start{_clue(status)}")
            time.sleep(POLL)

    def _connect(self) -> None:
        connection = channel.new_socket()
        try:
            connection.connect(channel.address(self.name))
            self._pid, owner = channel.peer(connection)
            if owner != os.geteuid():
                raise LabError(
                    f"another user holds the name {self.name}: choose another with --lab"
                )
            self._first_process = os.pidfd_open(self._pid)
        except (ConnectionRefusedError, ProcessLookupError):
            connection.close()
            raise NoSuchLabError(self.name) from None
        self._connection = connection

    def _ask(self, request: str, **arguments: Any) -> Message:
        if self._connection is None:
            raise NoSuchLabError(self.name)
        with self._one_at_a_time:
            with suppress(ConnectionError):
                channel.send(self._connection, {"request": request, **arguments})
            reply = channel.receive(self._connection)
        if reply is None:
            raise LabError(f"lab {self.name} has ended: start it again with `cellring up`")
        if "error" in reply:
            raise (InputError if reply["bad_input"] else LabError)(reply["error"])
        return reply


class NoSuchLabError(LabError):
    def __init__(self, name: str) -> None:
        as_root = "" if os.geteuid() == 0 else " (one started with sudo needs sudo here too)"
        super().__init__(f"no lab called {name} is up: start one with `cellring up SPEC`{as_root}")


def _clue(status: Message) -> str:
    if status["errors"]:
        return f": {status['errors'][-1]}"
    return f": no word from {', '.join(status['unreachable'][:5])}" if status["unreachable"] else ""
