"""Process 1 of a lab. When it ends, the kernel ends the rest and frees every namespace.

It has one thread, so that once it is seen to have ended, all of the lab has.
"""

import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    listener, tether, news = (socket.socket(fileno=int(each)) for each in sys.argv[1:])
    for inherited in (listener, tether, news):
        inherited.set_inheritable(False)
    listener.listen(socket.SOMAXCONN)  # here, because clients end a lab by ending its listener
    signal.signal(signal.SIGINT, lambda *_: None)  # a Ctrl-C is the owner's to act on

    keeper = os.fork()
    if keeper == 0:
        from cellring.lab.inside.server import keep

        keep(listener, news)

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
