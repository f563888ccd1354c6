"""What stock Mininet printed, verified as it stands."""

import pytest

from cellring import InputError, compare, trace, verify
from tests.helpers import ROOT, cellring

SESSION = (ROOT / "examples/mininet.txt").read_text()
NO_SSH = [{"deny": {"from": "h1", "to": "h3", "match": "tcp,tp_dst=22"}}]
TRIANGLE = """
h1 h1-eth0:s1-eth7
h2 h2-eth0:s2-eth1
s1 lo:  s1-eth2:s2-eth2 s1-eth3:s3-eth1 s1-eth7:h1-eth0
s2 lo:  s2-eth1:h2-eth0 s2-eth2:s1-eth2 s2-eth3:s3-eth2
s3 lo:  s3-eth1:s1-eth3 s3-eth2:s2-eth3
c0
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="pasted.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def dumps(**flows):
    return "".join(f"*** {bridge} -------\n{text}\n" for bridge, text in flows.items())


def test_a_session_is_proved_with_its_own_names_and_addresses(saved):
    file = saved(SESSION)
    assert "h1 to h3: tcp,tp_dst=22" in cellring("verify", file, status=1).stdout
    assert verify(file, intent=NO_SSH, failures=1, of="any")["ok"]
    way = trace(file, "h1", "h3")
    assert way["path"] == ["h1", "s1", "s2", "s3", "h3"]
    assert [(each["bridge"], each["in_port"]) for each in way["steps"]][1] == ("s2", 2)
    moved = saved(SESSION.replace("h3-eth0:10.0.0.3", "h3-eth0:192.168.0.3"))
    assert [each["kind"] for each in verify(moved, intent=NO_SSH)["violations"]] == ["leak"]


def test_the_flows_may_be_a_file_of_their_own(saved):
    net, flows = SESSION.split("mininet> dpctl dump-flows")
    net, old = saved(net, "net.txt"), saved(flows, "old.txt")
    assert verify(net, old, intent=NO_SSH)["ok"]
    changes = compare(net, saved(flows.replace("=22", "=23")), against=old)["changes"]
    fates = {each["packets"][0]: each["after"][0]["fate"] for each in changes}
    assert fates == {"tcp,tp_dst=22": "delivered", "tcp,tp_dst=23": "dropped"}


def test_normal_loops_on_a_looped_network_until_a_cable_is_cut(saved):
    file = saved(TRIANGLE + dumps(**dict.fromkeys(["s1", "s2", "s3"], "actions=NORMAL")))
    assert {each["kind"] for each in verify(file)["violations"]} == {"loop"}
    assert verify(file, fail=["s1-s2"])["ok"]


def test_normal_is_undecided_where_what_it_learns_could_matter(saved):
    file = saved(TRIANGLE + dumps(s1="actions=NORMAL", s2="actions=NORMAL", s3=""))
    assert {each["kind"] for each in verify(file)["violations"]} == {"undecided"}


def test_a_cut_between_switches_is_not_excused_while_there_is_a_way_round(saved):
    s1, s2 = "in_port=7 actions=2\nin_port=2 actions=7", "in_port=1 actions=2\nin_port=2 actions=1"
    file = saved(TRIANGLE + dumps(s1=s1, s2=s2, s3=""))
    assert verify(file)["ok"]
    assert {each["failures"][0] for each in verify(file, failures=1)["violations"]} == {"s1-s2"}


def test_a_reactive_app_with_random_addresses_does_not_fail(saved):
    one, two = "5a:00:00:00:00:aa", "7e:00:00:00:00:bb"
    miss = "priority=0 actions=CONTROLLER:65535"

    def learnt(to_one, to_two):
        return (
            f"priority=1,in_port={to_one},dl_src={one},dl_dst={two} actions=output:{to_two}\n"
            f"priority=1,in_port={to_two},dl_src={two},dl_dst={one} actions=output:{to_one}\n{miss}"
        )

    file = saved(TRIANGLE + dumps(s1=learnt('"s1-eth7"', 2), s2=learnt(2, 1), s3=miss))
    result = verify(file)
    assert result["ok"]
    assert {each["packet"][:3] for each in result["to_controller"]} == {"ARP", "IPv"}
    assert any("took the MAC addresses of h1 h2" in each for each in result["warnings"])
    assert trace(file, "h1", "h2")["delivered"]
    shown = f"h1-eth0: flags=4163<UP>  mtu 1500\n    ether {two[:-2]}cc  txqueuelen 1000\n"
    assert trace(saved(shown + file.read_text()), "h1", "h2")["ending"].startswith("to controller")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("*** s3 --", "*** s9 --", ":21: the network has no switch s9"),
        ("*** s3 --", "mininet> --", "no `\\*\\*\\* s1 ---` banner says"),
        ("*** s3 --", "*** s2 --", "dumped twice"),
        ("tp_dst=22", "tp_dst=ssh", ":17: 'ssh' is not a number"),
        ("h3 h3-eth0:s3-eth1", "", "cut short"),
        ("h3-eth0:10.0.0.3", "h3-eth0:None", "no IPv4 address for h3"),
        ("h3-eth0:10.0.0.3", "h3-eth0:10.0.0.2", "h2 and h3 both"),
    ],
)
def test_a_damaged_session_is_refused(saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        verify(saved(SESSION.replace(old, new)))
