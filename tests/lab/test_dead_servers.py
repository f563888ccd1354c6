"""Dead servers with the controller stopped, by real packets."""

import random
import socket

import networkx as nx
import pytest

from cellring import Lab, ring
from cellring.traffic.checks import check_pairs
from tests.helpers import wait_until
from tests.lab.support import assert_delivers, await_failover, frames_on_cables


def assert_survives_unaided(lab, fault_sets, origins=None, most_pairs=None):
    lab.fail("controller")
    for names in fault_sets:
        lab.fail(*names)
        await_failover(lab, names)
        alive = origins and [each for each in origins if lab.fabric.name(each) not in names]
        assert_delivers(lab, names, alive, most_pairs)
        lab.restore(*names)


def mixed_samples(fabric, count):
    """As many faults as the guarantee allows: neighbours on the ring, then seeded mixtures."""
    chance, size = random.Random(1), fabric.connectivity - 1
    samples = [ring(fabric)["order"][3 : 3 + size]]
    for _ in range(count):
        server = chance.randrange(fabric.servers)
        near = {node for far in fabric.adjacency[server] for node in fabric.cabling[far]} - {server}
        cables = {cable for node in near for cable in fabric.cables_of(node)}
        others = chance.sample([*sorted(near), *sorted(cables)], size - 1)
        samples.append([fabric.component_name(each) for each in (server, *others)])
    return samples


def test_every_single_dead_server_and_switch():
    with Lab("dcell,4,1") as lab:
        nodes = lab.fabric.names(lab.fabric.nodes)
        assert_survives_unaided(lab, [[name] for name in nodes], origins=[0, 7, 19])
        await_failover(lab, [])
        assert lab.check()["ok"], "a server that comes back needs no controller either"


@pytest.mark.parametrize(
    ("spec", "policy"),
    [
        ("octagon,2", {"routing": "native"}),
        ("hypercube,4", {"routing": "multipath", "broadcast": "rings=2"}),
    ],
)
def test_mixed_faults_up_to_the_guarantee(spec, policy):
    with Lab(spec, **policy) as lab:
        assert_survives_unaided(lab, mixed_samples(lab.fabric, 3), [0, 5, 11], most_pairs=500)


def test_a_split_costs_only_what_it_cuts_off():
    with Lab(nx.barbell_graph(3, 2)) as lab:
        assert_survives_unaided(lab, [["h2"], ["h3-h4"], ["h4"]])


def test_frames_for_a_dead_server_are_dropped_near_it():
    with Lab("dcell,4,1") as lab:
        lab.fail("controller", "h19")
        await_failover(lab, ["h19"])
        nodes = lab.trace("h0", "h19")["nodes"]
        before = frames_on_cables(lab)
        assert check_pairs(lab, [(0, 19)]).missing == [(0, 19)]
        assert frames_on_cables(lab) - before == len(nodes) - 1
        assert len(set(nodes)) < lab.fabric.servers // 2


def test_a_host_cannot_forge_a_diversion():
    with Lab("hypercube,2") as lab, lab.socket("h0", socket.AF_PACKET) as sender:
        before = frames_on_cables(lab)
        for destination in ("02:80:00:01:00:01", "02:00:00:00:00:01"):
            sender.sendto(
                b"hello", ("h0-eth0", 0x88B5, 0, 0, bytes.fromhex(destination.replace(":", "")))
            )
        wait_until(lambda: frames_on_cables(lab) > before)
        assert frames_on_cables(lab) == before + 1


def test_a_silent_death_under_bfd():
    with Lab("hypercube,3", bfd=0.3) as lab:
        lab.fail("controller")
        lab.fail("h3", silent=True)
        await_failover(lab, ["h3"])
        assert_delivers(lab, ["h3"])
