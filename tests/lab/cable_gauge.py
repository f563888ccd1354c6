"""Measures the cable h0-h1 by real packets.

`python -m tests.lab.cable_gauge [RATE...]` holds it to its settings, and needs a quiet machine.
"""

import socket
import statistics
import struct
import sys
import time
from contextlib import contextmanager, suppress

from cellring import Lab, units
from cellring.lab import needs

PORT, HEADERS, FULL_FRAME = 9, 42, 1_514
SO_RCVBUFFORCE, SO_TIMESTAMPNS = 33, 35


class Flow:
    def __init__(self, sender, receiver):
        self._sender, self._receiver = sender, receiver

    def send(self, frames, size=FULL_FRAME):
        for _ in range(frames):
            self._sender.send(bytes(size - HEADERS))

    def arrivals(self, expected=None, silence=0.5):
        """When the kernel received each frame, on the clock of `time.time`."""
        times = []
        self._receiver.settimeout(silence)
        with suppress(TimeoutError, BlockingIOError):
            while len(times) != expected:
                _, ((_, _, stamp),), _, _ = self._receiver.recvmsg(1, 64)
                seconds, nanoseconds = struct.unpack("ll", stamp)
                times.append(seconds + nanoseconds / 1e9)
        return times


@contextmanager
def flow(lab, source="h0", target="h1"):
    """It needs no ARP, which a lossy or one-way cable would upset."""
    mac = lab.fabric.mac(lab.fabric.server(target))
    neighbour = f"ip neighbour replace {lab.ip(target)} lladdr {mac} dev {source}-eth0"
    lab.run(source, *neighbour.split())
    with lab.socket(source) as sender, lab.socket(target) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 2**25)
        receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        receiver.bind(("", PORT))
        sender.connect((lab.ip(target), PORT))
        yield Flow(sender, receiver)


def megabits(arrivals):
    return (len(arrivals) - 1) * FULL_FRAME * 8 / (arrivals[-1] - arrivals[0]) / 1e6


def long_flow_rate(lab, setting, seconds=3):
    """Offers a quarter more than the cable can carry, in bursts that its bridge can take in."""
    a_second = 1.25 * setting * 1e6 / 8 / FULL_FRAME
    with flow(lab) as stream:
        began, sent, arrivals = time.monotonic(), 0, []
        while (elapsed := time.monotonic() - began) < seconds:
            due = min(int(elapsed * a_second) - sent, 20)
            stream.send(due)
            sent += due
            arrivals += stream.arrivals(silence=0)
            time.sleep(0.0005)
        return megabits(arrivals + stream.arrivals())


def share_lost(lab, frames=4_000):
    with flow(lab) as stream:
        arrived = 0
        for _ in range(frames // 20):
            stream.send(20, size=64)
            arrived += len(stream.arrivals(1, silence=5) + stream.arrivals(silence=0.005))
        return 1 - (arrived + len(stream.arrivals())) / frames


def is_within_sampling_error(share, setting, frames=4_000):
    """Four standard errors, which chance exceeds once in 16,000 times."""
    return abs(share - setting) <= 4 * (setting * (1 - setting) / frames) ** 0.5


def transit_time(lab, frames=1):
    """From sending the first frame until the last arrives: the median of several transfers."""
    times = []
    with flow(lab) as stream:
        for _ in range(7):
            stream.arrivals(silence=0.1)
            began = time.time()
            stream.send(frames)
            times.append(stream.arrivals(frames, silence=10)[frames - 1] - began)
    return statistics.median(times)


def findings(lab, rates):
    """What was measured, and whether it is right."""
    for rate in rates:
        lab.degrade("h0-h1", bandwidth=rate)
        measured = long_flow_rate(lab, rate)
        yield f"{rate:g} Mbit/s: {measured:.4g}", abs(measured / rate - 1) <= 0.05

    lab.degrade("h0-h1", bandwidth="1Mbit")
    frame_times = transit_time(lab, frames=20) / (FULL_FRAME * 8 / 1e6)
    yield f"20 frames at 1Mbit: {frame_times:.2f} frame times", abs(frame_times - 20) <= 2

    lab.restore("all")
    lab.degrade("h0-h1", loss="5%")
    lost = share_lost(lab)
    yield f"5% loss: {lost:.2%}", is_within_sampling_error(lost, 0.05)

    lab.restore("all")
    if lack := needs.netem():
        print("not checked:", lack)
        return
    plain = transit_time(lab)
    for bandwidth in (None, "1Mbit"):
        lab.degrade("h0-h1", delay="200ms", bandwidth=bandwidth)
        added = transit_time(lab) - plain
        yield f"200ms, bandwidth {bandwidth}: {1000 * added:.1f} ms", abs(added - 0.2) <= 0.02
    measured = long_flow_rate(lab, 1)
    yield f"1 Mbit/s with delay: {measured:.4g}", abs(measured - 1) <= 0.05
    lab.restore("all")
    added = transit_time(lab) - plain
    yield f"restored: {1000 * added:.1f} ms", abs(added) <= 0.02


def main(rates):
    all_right = True
    with Lab("hypercube,1") as lab:
        for finding, is_right in findings(lab, map(units.megabits, rates)):
            print("ok   " if is_right else "WRONG", finding, flush=True)
            all_right &= is_right
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["1Mbit", "10Mbit", "100Mbit"]))
