"""Runs a command within a lab, and stands in for it outside: `relay.py COMMAND...`.

A process cannot move itself into a PID namespace; only its children start there. So this process
passes signals on to the command, and ends as the command ends. Between the two is a guard, which
kills the command if this process is killed. The guard is left to the lab's first process to reap,
because a lab cannot end while it has a process that something outside has yet to reap.

This file runs by itself, without the rest of cellring, so that a command starts quickly.
"""

import fcntl
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT}
PASSED_ON = {*FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2}
SENT_BY_KERNEL = 0x80


def main() -> NoReturn:
    signal.pthread_sigmask(signal.SIG_BLOCK, {*PASSED_ON, signal.SIGIO, signal.SIGCHLD})
    to_guard, to_relay = socket.socketpair(type=socket.SOCK_SEQPACKET)
    child = os.fork()
    if child == 0:
        to_guard.close()
        if os.fork() == 0:
            guard(to_relay, sys.argv[1:])
        os._exit(0)
    to_relay.close()
    os.waitpid(child, 0)
    relay(to_guard)


def relay(to_guard: socket.socket) -> NoReturn:
    _signal_on_input(to_guard)
    while (ending := _receive(to_guard)) is None:
        sent = signal.sigwaitinfo({*PASSED_ON, signal.SIGIO})
        # A terminal sends Ctrl-C to the command too.
        was_typed = sent.si_signo in FROM_KEYBOARD and sent.si_code == SENT_BY_KERNEL
        if sent.si_signo in PASSED_ON and not was_typed:
            with suppress(ConnectionError):
                to_guard.send(b"%d" % sent.si_signo)

    code = int(ending) if ending else -signal.SIGKILL  # with no word, the whole lab has ended
    if code < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        os.kill(os.getpid(), -code)
    os._exit(code)


def guard(to_relay: socket.socket, command: list[str]) -> NoReturn:
    _signal_on_input(to_relay)
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    pid = os.posix_spawnp(
        command[0], command, os.environ, setsigmask=(), setsigdef=ignored_by_python
    )
    while True:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with suppress(ConnectionError):
                to_relay.send(b"%d" % os.waitstatus_to_exitcode(status))
            os._exit(0)
        number = _receive(to_relay)
        if number is None:
            signal.sigwaitinfo({signal.SIGIO, signal.SIGCHLD})
        elif number:
            os.kill(pid, int(number))
        else:
            os.kill(pid, signal.SIGKILL)
            os._exit(0)


def _signal_on_input(connection: socket.socket) -> None:
    """With input arriving as SIGIO, one call can wait for both input and signals."""
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)


def _receive(connection: socket.socket) -> bytes | None:
    """None if nothing has come yet, and empty if the other end has gone."""
    while True:
        try:
            return connection.recv(16)
        except BlockingIOError:
            return None
        except ConnectionResetError:
            continue  # it left something unread, but its last word may still be waiting


if __name__ == "__main__":
    main()
