"""The measuring tools themselves, on cables that are slow and sockets that are small."""

import socket
from types import SimpleNamespace

import pytest

from cellring import Lab
from cellring.traffic import checks
from cellring.traffic.capture import Capture
from cellring.traffic.checks import check_pairs
from cellring.traffic.streams import Stream, Streams
from tests.helpers import wait_until

# For no host, and of a type that is kept for experiments.
FULL_FRAME = b"\x0e" * 12 + b"\x88\xb5" + bytes(1500)
STOCK_RMEM_MAX = 212_992
SO_RCVBUFFORCE = 33


def fill_queue(lab, node, far, frames):
    with lab.socket(lab.fabric.bridge(node), socket.AF_PACKET, socket.SOCK_RAW) as sender:
        for _ in range(frames):
            sender.sendto(FULL_FRAME, (lab.fabric.interface(node, far), 0))


def test_check_sees_a_duplicate_that_comes_late(monkeypatch):
    monkeypatch.setattr(checks, "BRIEF_QUIET", checks.QUIET)  # as `cellring check` waits
    with Lab("hypercube,2", controller=False) as lab:
        port = lab.fabric.port
        # Whatever h0 sends goes to h1 directly, and again by way of h2 and h3.
        outputs = {0: [port(0, 1), port(0, 2)], 2: [port(2, 3)], 3: [port(3, 1)], 1: [1]}
        for node, ports in outputs.items():
            actions = ",".join(f"output:{each}" for each in ports)
            rule = f"ip,nw_src={lab.ip('h0')},actions={actions}"
            lab.run(f"s{node}", "ovs-ofctl", "add-flow", f"s{node}", rule)
        lab.run("s1", "ovs-appctl", "revalidator/wait")
        slow = ["tbf", "rate", "1mbit", "burst", "1600", "limit", "100k"]
        lab.run("s2", "tc", "qdisc", "replace", "dev", lab.fabric.interface(2, 3), "root", *slow)
        fill_queue(lab, 2, 3, frames=60)
        delivery = check_pairs(lab, [(0, 1)])
    assert (delivery.missing, delivery.repeated) == ([], [(0, 1)])


def test_check_does_not_overfill_a_slow_cable():
    with Lab("hypercube,1", bandwidth=10) as lab:
        assert check_pairs(lab, [(0, 1)] * 200).missing == []


def test_check_waits_for_a_probe_that_is_still_queued():
    with Lab("hypercube,1", bandwidth=0.1) as lab:
        fill_queue(lab, 0, 1, frames=23)  # two go at once, and the rest take 2.5 s
        assert check_pairs(lab, [(0, 1)]).ok


class StockSocket(socket.socket):
    """As an ordinary user has them on a stock kernel."""

    def setsockopt(self, level, option, value):
        if (level, option) == (socket.SOL_SOCKET, SO_RCVBUFFORCE):
            raise PermissionError
        if (level, option) == (socket.SOL_SOCKET, socket.SO_RCVBUF):
            value = min(value, STOCK_RMEM_MAX)
        super().setsockopt(level, option, value)


@pytest.fixture(scope="module")
def lab():
    # Without root, a daemon's buffers are as small as a host's. Offload would enlarge them.
    with Lab("hypercube,1", offload=False) as lab:
        yield lab


def test_a_fast_stream_fits_a_stock_receive_buffer(lab):
    def stock_socket(*arguments):
        return StockSocket(fileno=lab.socket(*arguments).detach())

    hosts = SimpleNamespace(fabric=lab.fabric, socket=stock_socket)
    with Streams(hosts, [Stream(0, 1, rate=30_000, size=1500)]) as streams:
        (recording,) = streams.recordings
        wait_until(lambda: len(recording.sequences) > 10_000)
    assert recording.overflows == {}


def test_a_capture_counts_the_frames_that_it_had_no_room_for(lab, tmp_path):
    capture = Capture(lab, (0, 1), tmp_path / "cable.pcap")
    fill_queue(lab, 0, 1, frames=10_000)  # before it starts to write
    with capture:
        pass
    assert capture.dropped > 0
    assert capture.frames + capture.dropped == 10_000
    assert (tmp_path / "cable.pcap").stat().st_size == 24 + capture.frames * (16 + 256)
