"""Process 1 of a lab. When it ends, the kernel ends the rest and frees every namespace.

It has one thread, so that once it is seen to have ended, all of the lab has.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

from cellring.lab import channel


def main() -> NoReturn:
    name, *descriptors = sys.argv[1:]
    inherited = [socket.socket(fileno=int(each)) for each in descriptors]
    for each in inherited:
        each.set_inheritable(False)
    listener, tether, news, to_gateway = inherited
    listeners = [listener]
    for inner_name in {name, "default"}:  # for `sh cellring status` at the prompt
        listeners.append(channel.new_socket())
        listeners[-1].bind(channel.address(inner_name))
    for each in listeners:
        each.listen(socket.SOMAXCONN)  # here, because clients end a lab by ending who listens
    signal.signal(signal.SIGINT, lambda *_: None)  # a Ctrl-C is the owner's to act on

    keeper = os.fork()
    if keeper == 0:
        from cellring.lab.inside.server import keep

        keep(listeners, news, to_gateway)

    news.close()
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    signal.signal(signal.SIGCHLD, lambda *_: _reap(keeper))
    _reap(keeper)
    # The owner either says that it is leaving the lab to run, or takes the lab with it.
    with suppress(ConnectionError):
        if tether.recv(64):
            while True:
                signal.pause()
    os._exit(0)


def _reap(keeper: int) -> None:
    while ended := os.waitpid(-1, os.WNOHANG)[0]:
        if ended == keeper:
            os._exit(0)


if __name__ == "__main__":
    main()
