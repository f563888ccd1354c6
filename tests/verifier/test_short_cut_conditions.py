"""Small sets of rules, each of which just breaks a condition that some short cut relies on."""

import pytest

from cellring.rules.ofctl.parse import parse_listing
from cellring.rules.wire import NO_FORWARD, NO_RECEIVE
from cellring.topologies import Network, parse_spec
from cellring.verifier import schedule
from cellring.verifier.model import Model
from cellring.verifier.verdict import verify
from tests.verifier.exhaustive import wrong_packets

# The square's servers in order are 0, 1, 3 and 2. Each has a port forwards and a port back.
PORTS = {0: (2, 3), 1: (3, 2), 3: (2, 3), 2: (3, 2)}
MAC = "02:00:00:00:00:0"
MULTICAST = "dl_dst=01:00:00:00:00:00/01:00:00:00:00:00"

# A frame goes forwards, and turns round at a fault. A broadcast's sender drops it on its return.
FLOWS = """
priority=9,dl_dst={mac},actions=output:1
priority=5,in_port=1,actions=group:1
priority=5,in_port={back},actions=group:2
priority=5,in_port={forwards},actions=output:{back}
priority=20,in_port=1,{multicast},actions=group:1
priority=21,in_port={back},dl_src={mac},{multicast},actions=drop
priority=21,in_port={forwards},dl_src={mac},{multicast},actions=group:3
priority=20,in_port={back},{multicast},actions=output:1,group:2
"""
GROUPS = """
group_id=1,type=ff,bucket=watch_port:{forwards},output:{forwards},bucket=watch_port:{back},output:{back}
group_id=2,type=ff,bucket=watch_port:{forwards},output:{forwards},bucket=watch_port:{back},in_port
group_id=3,type=indirect,bucket=output:{back}
"""


def square(flows="", groups="", port_config=None):
    """Rules under which unicast survives any one fault, with some more on s0."""

    def listing_of(node):
        forwards, back = PORTS[node]
        names = {"mac": f"{MAC}{node}", "forwards": forwards, "back": back, "multicast": MULTICAST}
        its_flows, its_groups = FLOWS.format(**names), GROUPS.format(**names)
        if node == 0:
            return parse_listing("s0", its_flows + flows, its_groups + groups)
        return parse_listing(f"s{node}", its_flows, its_groups)

    return Model(Network(parse_spec("hypercube,2")), listing_of, port_config=port_config)


def kinds(verdict):
    return {each["kind"] for each in verdict["violations"]}


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(schedule, "on_all_cores", lambda work, jobs: [*map(work, jobs)])


def test_the_square_is_right_until_it_is_damaged():
    assert verify(square())["ok"]
    assert verify(square(), 1, only=["unicast"], of="any")["ok"]


TO_3 = f"priority=30,dl_dst={MAC}3"
FOUR_LABELS = ",".join(["push_mpls:0x8847"] * 4)
# It makes a fork: the look-up in table 1 goes three ways, with no trace of the port.
FORK = f"""
priority=30,in_port=3,actions={{}}load:0->in_port,goto_table:1
table=1,dl_dst={MAC}0,actions=output:1
table=1,dl_dst={MAC}1,actions=output:2
table=1,dl_dst={MAC}3,actions={{}}
"""
WITH_NO_FAULTS = {
    "a source is dropped on the way": (f"{TO_3},in_port=3,dl_src={MAC}2,actions=drop", "blackhole"),
    "a source is dropped at home": (f"{TO_3},in_port=1,dl_src={MAC}0,actions=drop", "blackhole"),
    "the source picks the port": (
        f"{TO_3},in_port=3,actions=move:eth_src[0..1]->reg0[0..1],goto_table:1\n"
        "table=1,reg0=2,actions=drop\ntable=1,priority=1,actions=output:2",
        "blackhole",
    ),
    "another source is written": (f"{TO_3},actions=mod_dl_src:{MAC}0,output:2", "altered"),
    "it goes back to its sender": (f"{TO_3},in_port=1,actions=in_port,group:1", "misdelivery"),
    "its TTL runs out": (f"{TO_3},ip,actions=mod_nw_ttl:1,dec_ttl,output:2", "blackhole"),
    "only ARP is dropped": (f"{TO_3},arp,actions=drop", "blackhole"),
    "only ARP is changed": (
        f"priority=30,in_port=1,{MULTICAST},arp,actions=load:0->arp_sha[0..31],load:1->arp_sha[0],group:1",
        "altered",
    ),
    "a hash can drop it": (
        f"{TO_3},actions=multipath(eth_src,0,modulo_n,2,0,reg0[0]),goto_table:1\n"
        "table=1,reg0=0,actions=output:2",
        "blackhole",
    ),
    "a register is read beyond a fork": (
        FORK.format("load:1->reg0,", "resubmit(,2)") + "table=2,reg0=0,actions=output:2",
        "blackhole",
    ),
    "it is abandoned before a departure": (
        f"{TO_3},in_port=1,actions=clone({FOUR_LABELS}),group:1",
        "blackhole",
    ),
    "it is abandoned before a fork": (
        FORK.format(f"clone({FOUR_LABELS}),", "output:2"),
        "blackhole",
    ),
}


@pytest.mark.parametrize(("flows", "kind"), WITH_NO_FAULTS.values(), ids=WITH_NO_FAULTS)
def test_damage_is_found(flows, kind):
    model = square(flows)
    assert kind in kinds(verify(model))
    assert kinds(verify(model)) == {kind for _, kind, _, _ in wrong_packets(model, 0)}
    is_only_arp = "arp" in flows
    assert verify(model, only=["unicast"])["ok"] == is_only_arp


@pytest.mark.parametrize("of", ["cables", "servers"])
def test_a_port_that_the_rules_load_as_the_way_in_may_fail(of):
    model = square(
        f"{TO_3},in_port=1,actions=load:2->in_port,group:9",
        "group_id=9,type=ff,bucket=watch_port:2,in_port",
    )
    assert verify(model, only=["unicast"])["ok"]
    assert kinds(verify(model, 1, only=["unicast"], of=of)) == {"blackhole"}


def test_an_action_set_that_a_failover_bucket_writes_is_run():
    model = square(
        f"{TO_3},in_port=1,actions=group:9\ntable=1,actions=output:2,write_actions(output:2)",
        "group_id=9,type=ff,bucket=watch_port:1,resubmit(,1)",
    )
    assert kinds(verify(model, only=["unicast"])) == {"duplicate"}


def test_a_select_bucket_that_only_a_fault_exposes_is_found():
    model = square(
        f"{TO_3},in_port=1,actions=group:9",
        "group_id=9,type=ff,bucket=watch_port:2,output:2,bucket=watch_port:3,group:8\n"
        "group_id=8,type=select,bucket=output:3,bucket=output:2",
    )
    assert verify(model, only=["unicast"])["ok"]
    assert kinds(verify(model, 1, only=["unicast"])) == {"blackhole"}


@pytest.mark.parametrize("setting", [NO_FORWARD, NO_RECEIVE])
def test_a_setting_on_a_port_that_only_a_fault_uses_is_found(setting):
    port = {NO_FORWARD: 3, NO_RECEIVE: 2}[setting]
    model = square(port_config={0: {port: setting}})
    assert verify(model, only=["unicast"])["ok"]
    assert kinds(verify(model, 1, only=["unicast"])) == {"blackhole"}


@pytest.mark.parametrize(
    ("prerequisite", "bit", "rewritten"),
    [
        ("", "eth_dst[0]", "dl_dst=01:00:5e:00:00:00"),
        ("ip,", "ip_dst[0]", "ip,nw_dst=10.255.255.254"),
        ("ip,", "ip_dst[0]", "ip,nw_dst=224.0.0.0"),
    ],
)
@pytest.mark.parametrize("elsewhere", ["", "table=9,actions=mod_dl_dst:ff:ff:ff:ff:ff:ff"])
def test_broadcasts_that_a_match_tells_apart_only_after_a_rewrite(
    prerequisite, bit, rewritten, elsewhere
):
    model = square(f"""
        priority=30,in_port=1,{MULTICAST},{prerequisite}actions=load:0->{bit},goto_table:1
        table=1,priority=2,{rewritten},actions=drop
        table=1,priority=1,{prerequisite}actions=load:1->{bit},output:2
        {elsewhere}
    """)
    assert kinds(verify(model, only=["broadcast"])) == {"blackhole"}


def test_a_broadcast_that_is_readdressed_piece_by_piece_is_altered():
    model = square(
        f"priority=30,in_port=1,{MULTICAST},ip,"
        "actions=mod_nw_dst:255.255.255.254,load:1->ip_dst[0],output:2"
    )
    assert kinds(verify(model, only=["broadcast"])) == {"altered"}
