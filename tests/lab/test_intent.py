"""Verdicts on intents, against real packets."""

import os
import random
import socket
from contextlib import ExitStack
from itertools import permutations

from cellring import Lab, write_rules
from cellring.rules.fields import IPV4
from cellring.traffic.frames import frame
from cellring.verifier.packet_text import read_packet
from cellring.verifier.packets import PacketSpace
from tests.helpers import cellring_json, wait_until
from tests.lab.support import assert_delivers, ofctl, on_every_daemon

SQUARE = "hypercube,2"
PACKETS = [f"{protocol},tp_dst={port}" for protocol in ("tcp", "udp") for port in (22, 80)]
MATCHES = ["ip", "tcp", "udp", *PACKETS]


def fits(packet, match):
    return match == "ip" or packet.startswith(match)


def deliveries(lab, packet, pairs):
    """The pairs between which a real frame arrives. A frame that no flow drops marks the end."""
    with ExitStack() as sockets:
        hosts = []
        for server in range(lab.fabric.servers):
            raw = sockets.enter_context(lab.socket(f"h{server}", socket.AF_PACKET, socket.SOCK_RAW))
            raw.bind((f"h{server}-eth0", IPV4))
            raw.settimeout(30)
            hosts.append(raw)
        arrived = set()
        for source, target in pairs:
            sent = []
            for kind in (read_packet(packet), read_packet("udp,tp_dst=9")):
                header = PacketSpace(lab.fabric, kind, [source], [target]).as_sent.bits
                sent.append(frame(header, os.urandom(18)))
                hosts[source].send(sent[-1])
            while (received := hosts[target].recv(2_048)) != sent[-1]:
                if received == sent[0]:
                    arrived.add((source, target))
        return arrived


def predicted(lab, violations, packet):
    """Each (kind, source, target) for which the violations list this packet."""
    protocol, port = packet.split(",tp_dst=")

    def covers(line):
        name, _, ports = line.partition(",tp_dst=")
        ranges = [each.split("-") for each in (ports or "0-65535").split("|")]
        is_listed = any(int(each[0]) <= int(port) <= int(each[-1]) for each in ranges)
        return name in ("ip", protocol) and is_listed

    return {
        (violation["kind"], lab.fabric.server(each["from"]), lab.fabric.server(target))
        for violation in violations
        for each in violation["affected"]
        for target in each["to"]
        if any(map(covers, each["packets"]))
    }


def test_random_rules_and_intents_agree_with_real_packets(tmp_path):
    chance, kinds_seen = random.Random(1), set()
    write_rules(SQUARE, tmp_path)
    with Lab(SQUARE, rules=str(tmp_path)) as lab:
        pairs = list(permutations(range(4), 2))
        for number in range(3):
            for _ in range(3):
                address = (
                    f"{chance.choice(['nw_src', 'nw_dst'])}={lab.ip(f'h{chance.randrange(4)}')}"
                )
                flow = f"priority={900 + number},{chance.choice(PACKETS)},{address},actions=drop"
                ofctl(lab, "add-flow", f"s{chance.randrange(4)}", flow)
            entries = [
                (chance.choice(["allow", "deny", "deny", "ignore"]), *pair, chance.choice(MATCHES))
                for pair in chance.choices(pairs, k=10)
            ]
            intent = [
                {verb: {"from": f"h{source}", "to": f"h{target}", "match": match}}
                for verb, source, target, match in entries
            ]
            violations = lab.verify(only="unicast", intent=intent)["violations"]
            on_every_daemon(lab, "ovs-appctl revalidator/purge")
            for packet in PACKETS:
                arrived = deliveries(lab, packet, pairs)
                real = set()
                for pair in pairs:
                    verbs = (e[0] for e in entries if e[1:3] == pair and fits(packet, e[3]))
                    verb = next(verbs, "allow")
                    if verb == ("deny" if pair in arrived else "allow"):
                        real.add(("leak" if pair in arrived else "blackhole", *pair))
                assert predicted(lab, violations, packet) == real
                kinds_seen |= {kind for kind, _, _ in real}
    assert kinds_seen == {"leak", "blackhole"}


def test_examples_are_replayed_and_the_lab_is_restored(tmp_path):
    (tmp_path / "intent.yaml").write_text("- allow: {from: h0, to: h1, avoid: h2}")
    with Lab(SQUARE) as lab:
        command = ("verify", "--lab", lab.name, "--intent", tmp_path / "intent.yaml", "--replay")
        (bypass,) = cellring_json(*command, "--failures", 1, status=1)["violations"]
        assert (bypass["kind"], bypass["failures"]) == ("bypass", ["h0-h1"])
        assert bypass["replay"] == {"agreed": True, "seen": "it crossed 3 cable(s), and h1 got 1"}
        assert (lab.wait_converged()["controller"], lab.faults().components) == ("running", set())
        assert lab.trace("h0", "broadcast", packet="udp")["delivered"]
        assert_delivers(lab)


def test_a_replayed_loop_is_stopped_and_a_wrong_prediction_is_noticed(tmp_path):
    wire = "priority=1,in_port=1,actions=2\npriority=1,in_port=2,actions=1\n"
    for bridge in ("s0", "s1"):
        bounce = "udp,tp_dst=7,in_port=2,actions=in_port"
        (tmp_path / f"{bridge}.flows").write_text(wire + bounce)
    with Lab("hypercube,1", rules=str(tmp_path)) as lab:
        (loop,) = lab.verify(only="unicast", replay=True)["violations"]
        assert loop["replay"] == {"agreed": True, "seen": "it went round and round"}
        wait_until(lambda: lab.cable_load() == lab.cable_load())

        # No rule shows a queue with no room.
        lab.run("s0", "tc", "qdisc", "replace", "dev", "s0-eth1", "root", "pfifo", "limit", "0")
        intent = [{"deny": {"from": "h1", "to": "h0", "match": "tcp"}}, {"ignore": {}}]
        (leak,) = lab.verify(intent=intent, replay=True)["violations"]
        assert leak["replay"]["agreed"] is False
