"""Real packets on an undamaged lab, and after the controller has repaired one."""

import random
import socket
from contextlib import ExitStack
from itertools import pairwise

import networkx as nx
import pytest

from cellring import Lab
from cellring.topologies import Network
from cellring.traffic.checks import check_broadcasts, check_pairs
from tests.helpers import cellring, hop_graph
from tests.lab.support import assert_delivers, frames_on_cables


@pytest.fixture(scope="module", params=["dcell,4,1", "hypercube,4", "octagon,2"])
def lab(request):
    with Lab(request.param) as lab:
        yield lab


def assert_ordinary_programs_work(lab, pairs):
    for source, target in pairs:
        address = lab.fabric.ip(target)
        lab.run(f"h{source}", "ping", "-c1", "-W10", "-M", "do", "-s", "1472", address)
        with (
            lab.socket(f"h{target}", kind=socket.SOCK_STREAM) as server,
            lab.socket(f"h{source}", kind=socket.SOCK_STREAM) as client,
        ):
            server.listen()
            client.settimeout(30)
            client.connect((address, server.getsockname()[1]))
            with server.accept()[0] as connection:
                connection.sendall(payload := random.randbytes(40_000))
            assert client.makefile("rb").read() == payload


def test_hosts_ping_all_others_with_ordinary_arp(lab):
    addresses = " ".join(map(lab.fabric.ip, range(lab.fabric.servers)))
    senders = {0, *random.Random(1).sample(range(lab.fabric.servers), 8)}
    each_host = f"for ip in {addresses}; do ping -q -c1 -W10 $ip || exit 1; done"
    for server in senders:
        lab.run(f"h{server}", "sh", "-c", each_host)
    assert f"{lab.fabric.mac(1)} " in lab.run("h0", "ip", "neighbour").stdout
    lab.run("h0", "sh", "-c", "ip -all netns exec ip neighbour flush all")  # or probes would follow


def test_a_broadcast_takes_one_lap_and_stops(lab):
    assert_delivers(lab)
    network, order = Network(lab.fabric), lab.status()["ring"]["order"]
    ring = [lab.fabric.node(name) for name in order]
    last_new = max(ring.index(server) for server in ring)
    before = frames_on_cables(lab)
    assert check_broadcasts(lab, ring[:1], network.parts).ok  # it sends two
    assert frames_on_cables(lab) - before == 2 * len(
        network.cables_along(pairwise(ring[: last_new + 1]))
    )


@pytest.mark.parametrize("forged", ["02:00:00:00:00:05", "de:ad:be:ef:00:01"])
@pytest.mark.parametrize("destination", ["ff:ff:ff:ff:ff:ff", "01:00:5e:01:02:03"])
def test_a_forged_frame_cannot_circulate(lab, forged, destination):
    to, source, true_source = (
        bytes.fromhex(m.replace(":", "")) for m in (destination, forged, lab.fabric.mac(0))
    )
    with ExitStack() as stack:
        hosts = []
        for server in range(0, lab.fabric.servers, 3):
            hosts.append(
                stack.enter_context(lab.socket(f"h{server}", socket.AF_PACKET, socket.SOCK_RAW))
            )
            hosts[-1].bind((f"h{server}-eth0", 0x88B5))
            hosts[-1].settimeout(30)
        for body in (b"\x88\xb5first", b"\x88\xb5again", b"\x88\xb5last!"):
            hosts[0].send(to + source + body)
            assert {host.recv(19) for host in hosts[1:]} == {to + true_source + body}


def test_tcp_and_full_size_pings(lab):
    assert_ordinary_programs_work(lab, [(0, lab.fabric.servers - 1), (5, 2)])


def assert_routes_are_shortest(lab, network, pairs):
    """By counting the frames that one packet puts on the servers' ends of cables."""
    graph, fabric = hop_graph(network), lab.fabric
    for pair in pairs:
        before = lab.cable_load()
        assert check_pairs(lab, [pair]).ok
        used = [name for name, load in lab.cable_load().items() if load != before[name]]
        ends = sum(fabric.is_server(end) for name in used for end in fabric.cable(name))
        assert ends == 2 * nx.shortest_path_length(graph, *pair)


def test_a_cable_taken_down_by_hand_needs_no_other_action(lab):
    fabric, chance = lab.fabric, random.Random(1)
    lab.run("h0", "sh", "-c", "ip -all netns exec ip neighbour flush all")
    for cable in chance.sample(fabric.cables, 4):
        near, far = chance.sample(cable, 2)
        for state, failed in (("down", [fabric.cable_name(cable)]), ("up", [])):
            link = ("ip", "link", "set", fabric.interface(near, far), state)
            cellring("exec", "--lab", lab.name, fabric.bridge(near), "--", *link)
            assert lab.wait_converged()["faults"] == failed
            assert_delivers(lab, failed, origins=chance.sample(range(fabric.servers), 4))
            pairs = [(cable[0], other) for other in fabric.adjacency[cable[0]]]
            assert_routes_are_shortest(lab, Network.without(fabric, failed), pairs)


def test_dead_servers_switches_and_partitions(lab):
    fabric = lab.fabric
    pair = {0, fabric.adjacency[0][-1]}
    island = [fabric.cable_name(c) for c in fabric.cut_by(pair) if set(c) != pair]
    for failed in (["h3"], [fabric.name(fabric.nodes[-1])], island):
        lab.fail(*failed)
        assert sorted(lab.wait_converged()["faults"]) == sorted(failed)
        assert_delivers(lab, failed)
        assert_ordinary_programs_work(lab, [tuple(pair)])
        lab.restore(*failed)
        lab.wait_converged()
        assert_delivers(lab, origins=[0, 3])


def test_a_ring_longer_than_any_ttl():
    with Lab("dcell,4,2", routing="native") as lab:
        before = frames_on_cables(lab)
        assert check_broadcasts(lab, [0], [range(420)]).ok
        one_lap = Network(lab.fabric).cables_along(pairwise(lab.fabric.ring().order))
        assert frames_on_cables(lab) - before == 2 * len(one_lap)
        assert_delivers(lab, origins=[7, 419], most_pairs=500)
        assert_ordinary_programs_work(lab, [(0, 419), (333, 21)])


def test_multipath_spreads_one_pairs_flows_over_every_path():
    with Lab("hypercube,3", routing="multipath") as lab, lab.socket("h1") as receiver:
        receiver.bind(("", 9))
        receiver.settimeout(30)
        for _ in range(60):
            with lab.socket("h0") as sender:
                sender.sendto(b"x", (lab.ip("h1"), 9))
            receiver.recv(1)
        assert all(lab.cable_load()[cable][0] > 4 for cable in ("h0-h1", "h0-h2", "h0-h4"))


def test_the_bridges_take_the_octagon_papers_detour():
    with Lab("octagon,2", routing="native") as lab:
        lab.fail("1.4")
        lab.wait_converged()
        before = lab.cable_load()
        assert check_pairs(lab, [(lab.fabric.node("1.3"), lab.fabric.node("1.6"))]).ok
        used = {name for name, load in lab.cable_load().items() if load != before[name]}
        detour = ["1.3", "2.2", "3.2", "4.3", "4.4", "5.3", "4.5", "4.6", "3.4", "2.4", "1.6"]
        assert used == {
            lab.fabric.cable_name(lab.fabric.cable("-".join(hop))) for hop in pairwise(detour)
        }
        assert_delivers(lab, ["1.4"], origins=[0])
