"""Writes the frames on a cable, in both directions, to a pcap file."""

import socket
import struct
import threading
import time
from contextlib import suppress
from pathlib import Path

from cellring.lab.api import Lab
from cellring.topologies import Cable

SNAP_LENGTH = 256  # bytes of each frame: every header, but not gigabytes of TCP payload
_EVERY_PROTOCOL, _ETHERNET = 3, 1


class Capture:
    """Captures for the length of a `with` block."""

    def __init__(self, lab: Lab, cable: Cable, path: Path) -> None:
        far, near = cable
        self._socket = lab.socket(lab.fabric.bridge(near), socket.AF_PACKET, socket.SOCK_RAW)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._socket.bind((lab.fabric.interface(near, far), _EVERY_PROTOCOL))
        self._socket.settimeout(0.1)
        self._file = path.open("wb")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._copy)

    def __enter__(self) -> "Capture":
        self._file.write(struct.pack("IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, _ETHERNET))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._socket.close()
        self._file.close()

    def _copy(self) -> None:
        frame = bytearray(SNAP_LENGTH)
        while not self._stopping.is_set():
            with suppress(OSError):  # nothing came, or the interface has just gone down
                length = self._socket.recv_into(frame, SNAP_LENGTH, socket.MSG_TRUNC)
                seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
                kept = frame[:length]
                self._file.write(
                    struct.pack("IIII", seconds, microseconds, len(kept), length) + kept
                )
