"""Segmentation offload is on where it changes only speed, and off wherever frames matter."""

import random
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from cellring import Lab, drill
from cellring.lab import needs
from cellring.traffic.capture import Capture
from tests.helpers import wait_until
from tests.lab.support import assert_delivers, await_failover, ofctl

FULL_FRAME = 1514
PAYLOAD = random.Random(1).randbytes(400_000)
UDP_SEGMENT = 103  # a socket option


@pytest.fixture(scope="module")
def shared_lab():
    with Lab("hypercube,2") as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    wait_until(lambda: offloads(shared_lab))
    return shared_lab


def offloads(lab):
    return "tx-tcp-segmentation: on" in lab.run("h3", "ethtool", "-k", "h3-eth0").stdout


@contextmanager
def connection(lab, target, address=None):
    with (
        lab.socket(target, kind=socket.SOCK_STREAM) as server,
        lab.socket("h0", kind=socket.SOCK_STREAM) as sender,
    ):
        server.bind(("", 0))
        server.listen()
        sender.settimeout(60)
        sender.connect((address or lab.ip(target), server.getsockname()[1]))
        with server.accept()[0] as receiver:
            receiver.settimeout(60)
            yield sender, receiver


def transfer(sender, receiver):
    with ThreadPoolExecutor(1) as pool, receiver.makefile("rb") as incoming:
        sending = pool.submit(sender.sendall, PAYLOAD)
        assert incoming.read(len(PAYLOAD)) == PAYLOAD
        sending.result()


def frames_for_a_transfer(lab, target="h1"):
    """How many the sender's interface counts."""
    counter = ("h0", "cat", "/sys/class/net/h0-eth0/statistics/tx_packets")
    before = int(lab.run(*counter).stdout)
    with connection(lab, target) as ends:
        transfer(*ends)
    return int(lab.run(*counter).stdout) - before


def sends_segments(lab, target="h1"):
    return frames_for_a_transfer(lab, target) < len(PAYLOAD) / FULL_FRAME


def has_right_checksum(frame):
    """Of TCP or UDP, over IPv4 with no options."""
    body = frame[34:]
    summed = frame[26:34] + struct.pack("!HH", frame[23], len(body)) + body + bytes(len(body) % 2)
    return int.from_bytes(summed, "big") % 0xFFFF == 0


def test_segments_take_detours_and_go_round_a_dead_server(lab):
    assert sends_segments(lab)
    lab.fail("controller")
    for fault, target in (("h0-h1", "h1"), ("h1", "h3"), ("h2", "h3")):
        lab.fail(fault)
        await_failover(lab, [fault])
        assert sends_segments(lab, target)
        assert_delivers(lab, [fault], origins=[0])
        lab.restore(fault)
    lab.restore("all")
    lab.wait_converged()


def test_udp_arrives_whole_when_fragmented_or_sent_in_bulk(lab):
    with lab.socket("h0") as sender, lab.socket("h3") as receiver:
        receiver.bind(("", 9))
        receiver.settimeout(30)
        sender.sendto(PAYLOAD[:5000], (lab.ip("h3"), 9))
        assert receiver.recv(9000) == PAYLOAD[:5000]
        sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1000)
        sender.sendto(PAYLOAD[:3000], (lab.ip("h3"), 9))
        expected = {PAYLOAD[start : start + 1000] for start in (0, 1000, 2000)}
        assert {receiver.recv(9000) for _ in range(3)} == expected


def test_the_mtu_holds(lab):
    ping = ("h0", "ping", "-c1", "-W30", "-Mdo", lab.ip("h3"), "-s")
    lab.run(*ping, "1472")
    assert "too long" in lab.run(*ping, "1473", check=False).stderr.lower()


@pytest.mark.parametrize("setting", [{"bandwidth": "100Mbit"}, {"loss": "0.1%"}])
def test_an_open_connection_sends_frames_while_a_cable_is_degraded(lab, setting):
    if "loss" in setting and (lack := needs.nftables()):
        pytest.skip(lack)
    with connection(lab, "h1") as ends:
        transfer(*ends)
        lab.degrade("h0-h1", **setting)
        before = lab.cable_load()["h0-h1"].frames
        transfer(*ends)
        assert lab.cable_load()["h0-h1"].frames - before > len(PAYLOAD) / FULL_FRAME
    assert not offloads(lab)
    lab.restore("h0-h1")
    assert sends_segments(lab)


def test_a_capture_holds_ordinary_frames_with_right_checksums(lab, tmp_path):
    with Capture(lab, (0, 1), tmp_path / "cable.pcap"):
        assert not sends_segments(lab)
    rest, lengths, whole = (tmp_path / "cable.pcap").read_bytes()[24:], [], []
    while rest:
        kept, length = struct.unpack_from("II", rest, 8)
        frame, rest = rest[16 : 16 + kept], rest[16 + kept :]
        lengths.append(length)
        if kept == length and frame[12:14] == b"\x08\x00":
            whole.append(frame)
    assert max(lengths) == FULL_FRAME
    assert whole
    assert all(map(has_right_checksum, whole))


def test_a_capture_by_another_program_is_noticed(lab):
    as_tcpdump_does = """
import socket, struct, sys
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
tap.setsockopt(263, 1, struct.pack("iHH8x", socket.if_nametoindex(sys.argv[1]), 1, 0))
sys.stdin.read()
"""
    command = lab.command("s0", "python3", "-c", as_tcpdump_does, lab.fabric.interface(0, 1))
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        wait_until(lambda: not offloads(lab))
    wait_until(lambda: offloads(lab))


def test_a_smaller_mtu_on_a_cable_stops_tcp(lab):
    set_mtu = ("s1", "ip", "link", "set", lab.fabric.interface(1, 0), "mtu")
    lab.run(*set_mtu, "1000")
    wait_until(lambda: not offloads(lab))
    with connection(lab, "h1") as (sender, receiver):
        sender.sendall(PAYLOAD[:2896])  # two full frames
        receiver.settimeout(0.5)
        with pytest.raises(TimeoutError):
            receiver.recv(1)
    lab.run(*set_mtu, "1500")


def test_tcp_crosses_a_tunnel_between_hosts(lab):
    for near, far, address in (("h0", "h3", "192.168.9.1/24"), ("h3", "h0", "192.168.9.2/24")):
        tunnel = f"link add vx type vxlan id 1 dstport 4789 remote {lab.ip(far)}"
        if lab.run(near, "ip", *tunnel.split(), check=False).returncode:
            pytest.skip("this kernel has no VXLAN")
        lab.run(near, "sh", "-ec", f"ip address add {address} dev vx; ip link set vx up")
    with connection(lab, "h3", "192.168.9.2") as ends:
        transfer(*ends)
    for host in ("h0", "h3"):
        lab.run(host, "ip", "link", "delete", "vx")


def test_a_restarted_daemon_has_room_for_segments():
    with Lab("hypercube,1", datapath="user") as lab:
        lab.run("s0", "sh", "-c", 'kill -KILL "$(cat $OVS_RUNDIR/ovs-vswitchd.pid)"')
        wait_until(lambda: "killed" in " ".join(lab.status()["errors"]))
        lab.restore("all")
        lab.wait_converged()
        assert lab.run("s0", "ss", "--packet", "--memory").stdout.count("rb2097152") >= 4
        assert sends_segments(lab)


@pytest.mark.parametrize("options", [{"offload": False}, {"bandwidth": "1Gbit"}])
def test_some_labs_never_offload(options):
    with Lab("hypercube,1", **options) as lab:
        assert not sends_segments(lab)


def test_a_drill_that_degrades_a_cable_never_offloads(tmp_path):
    (tmp_path / "drill.yaml").write_text("""
topology: hypercube,1
duration: 1s
traffic: [{kind: udp, from: h0, to: h1, rate: 20}]
events: [{at: 0.5s, degrade: h0-h1, bandwidth: 100Mbit}]
""")
    assert drill(tmp_path / "drill.yaml")["options"]["offload"] is False


def test_a_users_own_rules_count_every_frame():
    with Lab("hypercube,1", controller=False) as lab:
        for bridge in ("s0", "s1"):
            ofctl(lab, "add-flow", bridge, "actions=all")
        assert not sends_segments(lab)
