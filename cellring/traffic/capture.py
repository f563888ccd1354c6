"""Writes the frames on a cable, in both directions, to a pcap file."""

import errno
import select
import socket
import struct
import threading
from pathlib import Path
from typing import BinaryIO

from cellring.topologies import Cable
from cellring.traffic import sockets
from cellring.traffic.hosts import RunningLab

SNAP_LENGTH = 256  # bytes of each frame: every header, but not gigabytes of TCP payload

_FILE_HEADER = struct.Struct("IHHiIII")
_FRAME_HEADER = struct.Struct("IIII")
_MAGIC, _VERSION, _ETHERNET = 0xA1B2C3D4, (2, 4), 1
_SOL_PACKET, _PACKET_STATISTICS = 263, 6
_STATISTICS = struct.Struct("II")  # the frames seen, and those of them that were dropped
_WAKE_EVERY_MS = 50
_MOST_AT_ONCE = 20_000  # more than the socket's buffer holds


class Capture:
    """Captures for the length of a `with` block, after which its counts are final.

    Attributes:
        frames: how many were written.
        dropped: how many came faster than they could be written, and are not in the file.
        error: why the capture ended early, if it did.
    """

    def __init__(self, lab: RunningLab, cable: Cable, path: Path) -> None:
        self.cable, self.path = cable, path
        self.frames = 0
        self.dropped = 0
        self.error: str | None = None
        far, near = cable
        self._tap = sockets.open_tap(lab, near, far)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Capture":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        with self._tap:
            figures = self._tap.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, _STATISTICS.size)
            _seen, self.dropped = _STATISTICS.unpack(figures)

    def _run(self) -> None:
        try:
            with self.path.open("wb") as file:
                self._copy_until_stopped(file)
        except OSError as error:
            self.error = f"could not be written to {self.path}: {error.strerror}"
        except Exception as error:  # a thread has no caller to raise it to
            self.error = f"ended early: {type(error).__name__}: {error}"

    def _copy_until_stopped(self, file: BinaryIO) -> None:
        file.write(_FILE_HEADER.pack(_MAGIC, *_VERSION, 0, 0, SNAP_LENGTH, _ETHERNET))
        readable = select.poll()
        readable.register(self._tap, select.POLLIN)
        while not self._stopping.is_set():
            readable.poll(_WAKE_EVERY_MS)
            self._copy_waiting_frames(file)
        self._copy_waiting_frames(file)

    def _copy_waiting_frames(self, file: BinaryIO) -> None:
        frame = bytearray(SNAP_LENGTH)
        for _ in range(_MOST_AT_ONCE):
            try:
                length, ancillary, _, _ = self._tap.recvmsg_into(
                    [frame], sockets.TIMESTAMP_SPACE, socket.MSG_TRUNC
                )
            except BlockingIOError:
                return
            except OSError as error:
                if error.errno == errno.ENETDOWN:  # said once, when the cable is cut
                    continue
                raise
            seconds, microseconds = divmod(sockets.timestamp_ns(ancillary) // 1000, 10**6)
            kept = frame[:length]
            file.write(_FRAME_HEADER.pack(seconds, microseconds, len(kept), length) + kept)
            self.frames += 1
