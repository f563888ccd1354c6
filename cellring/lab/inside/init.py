"""Process 1 of a lab. When it ends, the kernel ends the rest and frees every namespace."""

import os
import signal
import socket
import sys
import threading
from typing import NoReturn


def main() -> NoReturn:
    listener, tether = (socket.socket(fileno=int(descriptor)) for descriptor in sys.argv[1:3])
    for inherited in (listener, tether):
        inherited.set_inheritable(False)
    listener.listen()  # here, because clients take the listening process for the lab's handle
    signal.signal(signal.SIGINT, lambda *_: None)  # a Ctrl-C is the owner's to act on

    keeper = os.fork()
    if keeper == 0:
        from cellring.lab.inside.keeper import keep

        keep(listener, tether, sys.argv[3])

    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    threading.Thread(target=_end_with_owner, args=[tether], daemon=True).start()
    while os.wait()[0] != keeper:
        pass  # reaping orphans
    os._exit(0)


def _end_with_owner(tether: socket.socket) -> None:
    """The owner either says that it is leaving the lab to run, or takes the lab with it."""
    try:
        detached = bool(tether.recv(64))
    except ConnectionError:
        detached = False
    if not detached:
        os._exit(0)
