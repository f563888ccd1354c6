"""A lab as its user's process sees it. That process never changes namespace."""

import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from cellring.errors import InputError, listed, require_name
from cellring.lab import channel, machine, needs
from cellring.lab.channel import Message
from cellring.lab.options import LabError, LabOptions
from cellring.topologies import Fabric, Network, parse_spec
from cellring.topologies.spec import names_a_file

Socket = socket.socket  # within the class, `socket` is a method
Progress = Callable[[str], None]

_INIT = "cellring.lab.inside.init"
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
        if not isinstance(spec, str | os.PathLike):
            raise InputError("a lab takes a spec or a graph file: write this one out as GraphML")
        self.name = name or f"lab-{uuid4().hex[:8]}"
        self.options = LabOptions(spec, **options)
        self._connection: Socket | None = None
        self._tether: Socket | None = None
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
        lab.options = LabOptions(**lab._ask("options"))
        return lab

    @cached_property
    def fabric(self) -> Fabric:
        spec = self.options.spec
        # A running lab has its own copy of a graph file, which the user may since have changed.
        inside = self._connection and names_a_file(spec)
        return parse_spec(f"/proc/{self._pid}/root{spec}" if inside else spec)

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
        needs.require(self.fabric, self.options)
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
            self._ask("connected")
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
        while not (status := self._glance())["converged"]:
            if status["controller"] in ("stopped", "crashed"):
                raise LabError(f"the controller is {status['controller']}: restore it first")
            if time.monotonic() > deadline:
                raise LabError(f"lab {self.name} did not converge in {timeout:g} s{_clue(status)}")
            time.sleep(POLL)
        return status

    def fail(self, *names: str, silent: bool = False) -> float:
        """Cut cables, kill servers or switches, or kill the `controller`.

        `silent` drops frames while the carrier stays up. Returns the `time.monotonic()` of it.
        """
        return float(self._ask("fail", names=listed(names), silent=silent)["at"])

    def restore(self, *names: str) -> float:
        """Undo `fail`. Returns the `time.monotonic()` of it."""
        return float(self._ask("restore", names=listed(names))["at"])

    def trace(self, source: str, target: str) -> Message:
        """The way of a ping through the rules that the bridges hold now."""
        from cellring.lab import inspection

        return inspection.trace(self, source, target)

    def verify(self, failures: int = 0, only: Collection[str] = ()) -> Message:
        """What `cellring verify --lab NAME --json` prints."""
        from cellring.lab import inspection

        return inspection.verify(self, failures, only)

    def check(self, pairs: int | None = None) -> Message:
        """Send a real packet for every connected pair, or a sample of `pairs`, and a broadcast."""
        from cellring.traffic.checks import check_delivery

        if pairs is not None and pairs < 1:
            raise InputError("a check needs at least one pair")
        machine.raise_open_file_limit()
        parts = Network.without(self.fabric, self.status()["faults"]).parts
        deliveries = check_delivery(self, parts, pairs).items()
        checks = [each.described(name, self.fabric) for name, each in deliveries]
        return {"ok": all(each["ok"] for each in checks), "checks": checks}

    def dumps(self, nodes: Iterable[int]) -> list[tuple[str, str]]:
        """Each bridge's flows and groups, as `ovs-ofctl` prints them."""
        return [(flows, groups) for flows, groups in self._ask("dump", nodes=list(nodes))["dumps"]]

    def cable_load(self) -> dict[str, tuple[int, int]]:
        """The frames and bytes that each cable has carried so far, both ways together."""
        return {name: (frames, size) for name, frames, size in self._ask("load")["cables"]}

    def command(self, node: str, *arguments: str) -> list[str]:
        """The command line that runs `arguments` on a host, or beside a bridge."""
        require_name(node)
        if not arguments or not all(isinstance(each, str | os.PathLike) for each in arguments):
            raise InputError('give a command word by word, like "ping", "-c1", "10.0.1.1"')
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        prefix = self._ask("enter", node=node, folder=str(Path.cwd()))["prefix"]
        lab = ["--target", str(self._pid), *as_user, "--mount", "--pid", "--net"]
        return ["nsenter", *lab, *prefix, *arguments]

    def run(
        self, node: str, *arguments: str, check: bool = True, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a command to its end. Keywords are those of `subprocess.run`."""
        command = self.command(node, *arguments)
        options = {"env": machine.environment(), **options}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if check and done.returncode:
            said = (done.stderr or done.stdout).strip()
            raise LabError(f"{arguments[0]} on {node} exited with {done.returncode}: {said}")
        return done

    def socket(
        self, node: str, family: int = socket.AF_INET, kind: int = socket.SOCK_DGRAM
    ) -> Socket:
        """A socket on a host, or beside a bridge, for use in this process."""
        opened = self._ask("socket", node=node, family=family, kind=kind)
        return socket.socket(fileno=opened["descriptor"])

    # Talking to it

    def _spawn(self, listener: Socket, terminal: bool) -> None:
        self._tether, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with far_end:
            descriptors = (listener.fileno(), far_end.fileno())
            arguments = [*map(str, descriptors), json.dumps(asdict(self.options))]
            stream = None if terminal else subprocess.DEVNULL
            self._process = subprocess.Popen(
                [*machine.unshare_command(), *machine.python_module(_INIT), *arguments],
                env=machine.environment(),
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
        if news.get("bad_input"):
            raise InputError(news["error"])
        if "error" in news:
            raise LabError(f"lab {self.name} failed to start: {news['error']}")

    def _await_rules(self, progress: Progress) -> None:
        confirmed, changed_at = -1, time.monotonic()
        while not (status := self._glance())["converged"]:
            if status["rules"] != confirmed:
                confirmed, changed_at = status["rules"], time.monotonic()
                progress(f"installing rules ({confirmed or 0:,} confirmed)")
            limit = STALL_LIMIT / 8 if status["errors"] else STALL_LIMIT
            if status["controller"] != "running" or time.monotonic() > changed_at + limit:
                raise LabError(f"the controller of lab {self.name} failed to start{_clue(status)}")
            time.sleep(POLL)

    def _glance(self) -> Message:
        """A whole status looks at every cable, so it is asked for only when it may be the last."""
        report = self._ask("controller")
        return self.status() if report["converged"] else report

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
            raise LabError(f"lab {self.name} is not up: use it within `with Lab(...) as lab:`")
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
