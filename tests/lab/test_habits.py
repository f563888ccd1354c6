"""What a Mininet user expects of hosts."""

import pytest

from cellring import Lab


@pytest.fixture(scope="module")
def lab():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cellring.lab.machine.neighbour_limit", lambda: 16)  # so entries are reserved
        with Lab("dcell,3,1", mtu=9000) as lab:
            yield lab


def test_hosts_have_names(lab):
    assert f"({lab.ip('h5')})" in lab.run("h0", "ping", "-c1", "h5").stdout
    assert lab.run("h3", "hostname").stdout == "h3\n"
    lookup = lab.run("h0", "ping", "-c1", "nowhere.invalid", check=False, timeout=4)  # DNS takes 5
    assert "nowhere.invalid" in lookup.stderr


def test_every_host_answers_a_broadcast_ping(lab):
    shown = lab.run("h0", "ping", "-b", "-c2", "10.255.255.255").stdout
    assert all(f"from {lab.fabric.ip(server)}: icmp_seq=1 " in shown for server in range(1, 12))


@pytest.mark.parametrize("address", ["10.9.9.9", "10.0.200.1", "10.0.3.1"])
def test_an_added_address_is_reachable(lab, address):
    assert address not in map(lab.fabric.ip, range(lab.fabric.servers))
    lab.run("h7", "ip", "address", "add", f"{address}/8", "dev", "h7-eth0")
    lab.run("h0", "ping", "-c1", "-W10", address)


def test_jumbo_frames(lab):
    lab.run("h0", "ping", "-c1", "-W10", "-M", "do", "-s", "8972", "h11")


def test_reserved_neighbour_entries_are_filled_by_real_arp(lab):
    def entry():
        return lab.run("h1", "ip", "neighbour", "show", "nud", "all", "to", lab.ip("h9")).stdout

    assert "extern_learn" in entry()
    assert "lladdr" not in entry()
    lab.run("h1", "ping", "-c1", "-W10", "h9")
    assert f"lladdr {lab.fabric.mac(9)} extern_learn" in entry()
