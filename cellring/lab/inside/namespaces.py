"""The named network namespaces within a lab, and running programs in them."""

import ctypes
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cellring.errors import LabError

RUN = Path("/run/cellring")
"""The lab's own files. Its /run is private, and goes when the lab does."""

TIME_LIMIT = 20.0  # seconds for a program that does one small thing
BULK_TIME_LIMIT = 300.0  # for one that builds or loads a whole part of a lab

_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)  # os.setns arrives in Python 3.12


def furnish_lab() -> None:
    """Hiding the machine's /run also puts its Open vSwitch out of reach of the lab's tools."""
    run("mount", "-t", "tmpfs", "-o", "mode=0755", "cellring", "/run")
    RUN.mkdir()
    run("ip", "link", "set", "lo", "up")


def create(names: list[str]) -> None:
    ip_batch(f"netns add {name}" for name in names)
    for name in names:
        # With IPv6 on, every interface would announce itself to the whole ring.
        with entered(name), suppress(FileNotFoundError):
            Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")


@contextmanager
def entered(name: str) -> Iterator[None]:
    """Move this thread, and what it starts, into a namespace given by name or absolute path."""
    with Path("/proc/thread-self/ns/net").open() as home, Path("/run/netns", name).open() as there:
        _join(there.fileno())
        try:
            yield
        finally:
            _join(home.fileno())


def _join(descriptor: int) -> None:
    if _libc.setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def run(
    *command: str,
    feed: str = "",
    environment: Mapping[str, str] | None = None,
    time_limit: float = TIME_LIMIT,
) -> str:
    """Run a program to its end, and return its output. `environment` adds to our own."""
    variables = {**os.environ, **environment} if environment else None
    try:
        done = subprocess.run(
            command, input=feed, capture_output=True, text=True, env=variables, timeout=time_limit
        )
    except subprocess.TimeoutExpired:
        raise LabError(f"{command[0]} did not finish in {time_limit:g} s") from None
    if done.returncode:
        said = " ".join(done.stderr.split()[-60:])
        raise LabError(f"{command[0]} exited with {done.returncode}: {said}")
    return done.stdout


def ip_batch(commands: Iterable[str]) -> None:
    lines = "".join(f"{command}\n" for command in commands)
    run("ip", "-batch", "-", feed=lines, time_limit=BULK_TIME_LIMIT)
