from collections import Counter
from itertools import combinations

import networkx as nx
import pytest

from cellring import InputError, fabric
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.lanes import assign_lanes
from cellring.controller.pipeline.layout import (
    PROBE,
    PROBE_REPLY,
    PROBE_REPLY_PRIORITY,
    SOURCE,
    Table,
    Tag,
)
from cellring.controller.updates.versions import Versioning, loadable
from cellring.rules.values import DROP, IN_PORT, Goto, Load, Output
from cellring.topologies.model.fabric import HOST_PORT
from tests.controller.support import overlap


def ingress_flows(rules):
    return [where for where in rules.flows if where.table == Table.INGRESS]


def taken(rules, **frame):
    matching = [
        where
        for where in ingress_flows(rules)
        if all(frame[term.field] & term.mask == term.value for term in where.terms)
    ]
    return rules.flows[max(matching, key=lambda where: where.priority)]


@pytest.mark.parametrize("spec", ["dcell,4,1", "hypercube,3", "bcube,3,1"])
def test_every_bridge_answers_probes_from_cables_only_and_drops_stray_replies(spec):
    subject = fabric(spec)
    for node, rules in enumerate(loadable(Compiler(subject), frozenset())):
        for port in subject.ports(node):
            answer = taken(rules, in_port=port, eth_src=PROBE)
            assert answer == (Load(SOURCE, PROBE_REPLY), Output(IN_PORT))
            assert taken(rules, in_port=port, eth_src=PROBE_REPLY) == DROP
        if subject.is_server(node):
            for forged in (PROBE, PROBE_REPLY):
                assert taken(rules, in_port=HOST_PORT, eth_src=forged)[-1] == Goto(Table.FROM_HOST)
        assert all(where.priority < PROBE_REPLY_PRIORITY for where in ingress_flows(rules))
        for one, other in combinations(ingress_flows(rules), 2):
            assert one.priority != other.priority or not overlap(one, other)


def test_probe_flows_are_read_back_as_belonging_to_no_version():
    compiler = Compiler(fabric("dcell,4,1"))
    installed = Versioning(compiler).read(0, loadable(compiler, frozenset())[0])
    assert installed.base == compiler.compile().rules[0]
    assert list(installed.versions) == [0, 1]  # the one in use, and the spare


@pytest.mark.parametrize("spec", ["hypercube,1", "bcube,16,2", nx.star_graph(40)])
def test_no_frame_is_given_the_lane_of_a_probe(spec):
    tag = Tag.of(fabric(spec))
    highest = assign_lanes([0] * tag.lanes, Counter(), tag)[-1].lane
    assert highest < tag.lane.read(PROBE) == tag.lane.read(PROBE_REPLY)
    with pytest.raises(InputError, match="tell apart"):
        assign_lanes([0] * (tag.lanes + 1), Counter(), tag)
