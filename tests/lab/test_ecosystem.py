"""Stock Mininet and stock Ryu."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.lab.stock import in_private_machine, mn, with_controller

EXERCISE = [
    "await faults: none",
    "pingall",
    "py net.iperf([h0, h1], seconds=1)",
    "py h0.cmd('ping -b -c2 10.255.255.255')",
    "py net.configLinkStatus('s0', s0.intfs[max(s0.intfs)].link.intf2.node.name, 'down')",
    "await faults: h0-",
    "pingall",
]


@pytest.mark.parametrize(
    ("spec", "servers"),
    [
        ("dcell,2,1", 6),
        ("hypercube,2", 4),
        ("octagon,1", 8),
        ("buscube,3,2", 8),
        ("bcube,n=2,k=1", 4),
        ("ficonn,4,1", 12),
    ],
)
def test_stock_mn(spec, servers):
    shown = with_controller(spec, mn(spec, EXERCISE))
    assert shown.count("*** Results: 0% dropped") == 2, shown
    assert "bits/sec" in shown
    assert len(re.findall(r"from 10\.0\.[1-9]\d*\.1: icmp_seq=1 ", shown)) == servers - 1
    assert "does not match" not in shown


@pytest.mark.parametrize(
    ("wired_as", "complaint"),
    [
        ("hypercube,3", "it has ports [1, 2, 3, 4], not [1, 2, 3]"),
        ("dcell,3,1,rule=beta", "should lead to"),
    ],
)
def test_the_controller_says_when_the_network_is_not_its_spec(wired_as, complaint):
    assert complaint in with_controller("dcell,3,1", mn(wired_as, ["await does not match"]))


@pytest.mark.parametrize("family", ["dcell", "hypercube", "octagon"])
def test_the_mininet_scripts(family):
    script = ROOT / f"scripts/mininet_{family}.py"
    (spec,) = re.findall(r'FabricTopo\("(.*)"\)', script.read_text())
    shown = with_controller(spec, f"{sys.executable} {script}")
    assert shown.count(" 0% dropped (2/2") == 2, shown


def test_ryus_own_manager_beside_ofctl_rest():
    manual = (ROOT / "docs/ecosystem.md").read_text()
    (config,), (start,) = (
        re.findall(f"(?s)```{kind}\n(.*?)```", manual) for kind in ("ini", "sh ryu")
    )
    ask = "sh curl -s --noproxy '*' 127.0.0.1:8080/stats/{portdesc,flow,groupdesc}/1"
    script = [
        f"cd /run; touch controller.py; echo {shlex.quote(config)} >cellring.conf",
        f"(PATH={Path(sys.executable).parent}; {start}) 2>/run/log &",
        "await 'ss -ltn | grep 127.0.0.1:6653'",
        mn("dcell,4,1", ["await faults: none", "pingall", ask]),
    ]
    shown = in_private_machine("\n".join(script))
    assert " 0% dropped (380/380" in shown
    assert all(each in shown for each in ('"s0-eth3"', '"GOTO_TABLE:2"', '"type": "FF"')), shown


def test_iperf_over_shaped_links_in_a_users_own_script():
    script = """
from mininet.link import TCLink
from mininet.net import Mininet
from mininet.node import RemoteController
from cellring.topologies.topo import FabricTopo
topo = FabricTopo("hypercube,2", lopts={"bw": 10})
net = Mininet(topo, controller=RemoteController, link=TCLink, waitConnected=True)
net.start()
assert not all(net.pingAll(timeout="1") for _ in range(9))
ends = [end for link in net.links for end in (link.intf1, link.intf2)]
assert {end.cmd(f"sysctl -n net.ipv6.conf.{end}.disable_ipv6").strip() for end in ends} == {"1"}
print("rates", net.iperf([net["h0"], net["h3"]], seconds=1))
"""
    shown = with_controller("hypercube,2", f"{sys.executable} -c {shlex.quote(script)}")
    assert re.search(r"rates \['[0-9.]+ [KM]bits/sec", shown), shown
