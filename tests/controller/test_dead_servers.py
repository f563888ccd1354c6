"""The compiled rules under dead nodes, on graphs with leaves, cut vertices and switches."""

from itertools import combinations, pairwise

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.diversions import ON_THE_RING
from cellring.controller.pipeline.layout import Diversion
from cellring.controller.planning.bypasses import bypass_of
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.single_route import route
from cellring.controller.updates.versions import Release, Versioning, loadable
from cellring.rules.fields import FIELDS, located
from cellring.rules.ofctl.parse import Listing
from cellring.studies.unaided import Unaided
from cellring.topologies import Network, parse_spec
from cellring.topologies.algorithms.failover import failover_paths
from cellring.topologies.custom import CustomFabric
from cellring.topologies.model.fabric import MAC_BASE, cable_between
from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass, ipv4, packet_classes
from cellring.verifier.packets import PacketSpace
from cellring.verifier.search import search
from cellring.verifier.simulator import Simulator
from tests.helpers import cable_graph, hop_graph


@st.composite
def uneven_fabrics(draw, most_nodes=9):
    """A random tree with some more cables, in which some nodes are switches."""
    size = draw(st.integers(3, most_nodes))
    graph = nx.Graph((node, draw(st.integers(0, node - 1))) for node in range(1, size))
    graph.add_edges_from(draw(st.lists(st.sampled_from([*combinations(graph, 2)]), max_size=size)))
    for node in draw(st.lists(st.sampled_from([*graph]), max_size=2)):
        if len(graph[node]) > 1 and not any(graph.nodes[far] for far in graph[node]):
            graph.nodes[node]["kind"] = "switch"
    return CustomFabric(graph)


def components(fabric):
    return st.sampled_from([*fabric.nodes, *fabric.cables])


def model_of(network, policy=Policy()):  # noqa: B008
    rules = loadable(Compiler(network.fabric, policy), network.cut)
    return Model(network, [Listing(each) for each in rules].__getitem__)


def classes_of(model):
    rules = [model.bridge(node).listing.rules for node in model.fabric.nodes]
    return packet_classes(rules, ["unicast", "broadcast"])[:2]


def findings(model, budget):
    servers = range(model.fabric.servers)
    searches = (search(model, each, servers, budget) for each in classes_of(model))
    return [finding for each in searches for finding in each.findings]


@settings(max_examples=60)
@given(uneven_fabrics(), st.data())
def test_some_failover_path_survives_all_that_the_graph_does(fabric, data):
    network = Network(fabric)
    graph = cable_graph(network)
    ends = data.draw(st.sampled_from([*combinations(range(fabric.servers), 2)]))
    direct = network.links(*ends) if ends[1] in fabric.adjacency[ends[0]] else []
    paths = failover_paths(fabric.attached, *ends, limit=16, direct=direct)
    assert all(nx.is_simple_path(graph, path) and (path[0], path[-1]) == ends for path in paths)
    assert not direct or paths[0] == direct

    anything = [*(set(fabric.nodes) - set(ends)), *fabric.cables]
    share_no_node = len(list(nx.node_disjoint_paths(graph, *ends)))
    fault_sets = [
        *combinations(anything, min(3, max(1, share_no_node - 1))),
        *combinations(fabric.cables, min(3, nx.edge_connectivity(graph, *ends) - 1)),
    ]
    cables_of_paths = [{cable_between(*step) for step in pairwise(path)} for path in paths]
    for faults in fault_sets:
        cut = fabric.cut_by(faults)
        if not any(map(cut.isdisjoint, cables_of_paths)):
            assert not nx.has_path(cable_graph(Network(fabric, cut)), *ends), faults


@settings(max_examples=40)
@given(uneven_fabrics())
def test_a_bypass_joins_the_neighbours_that_a_death_leaves_connected(fabric):
    network = Network(fabric)
    for server in range(fabric.servers):
        if len(fabric.attached(server)) > 1:
            rest = hop_graph(network)
            neighbours = set(rest[server])
            rest.remove_node(server)
            walks = bypass_of(network, server)
            assert all(len(walk) == 1 or nx.is_path(rest, walk + walk[:1]) for walk in walks)
            assert {frozenset(neighbours.intersection(walk)) for walk in walks} == {
                frozenset(neighbours & part) for part in nx.connected_components(rest)
            }


@settings(max_examples=20)
@given(uneven_fabrics(), st.sampled_from(["shortest", "multipath"]), st.data())
def test_one_more_fault_costs_only_what_it_cuts_off(fabric, routing, data):
    repaired = fabric.cut_by(data.draw(st.lists(components(fabric), max_size=2)))
    model = model_of(Network(fabric, repaired), Policy(routing))
    assert findings(model, FaultBudget(1, "any")) == []


@settings(max_examples=10)
@given(uneven_fabrics(most_nodes=6))
def test_beyond_the_guarantee_frames_are_only_dropped(fabric):
    model = model_of(Network(fabric))
    for packet_class in classes_of(model):
        for source in range(fabric.servers):
            space = PacketSpace(fabric, packet_class, [source], range(fabric.servers))
            simulator, budget = Simulator(model, space), FaultBudget(3, "any")
            start = simulator.first_arrival(source)
            for _, _, simulation in simulator.simulate_all(start, space.everything, budget):
                hosts = [visit.arrival.node for visit, _ in simulation.deliveries]
                assert not simulation.loops
                assert len({source, *hosts}) == len(hosts) + 1


@settings(max_examples=15)
@given(uneven_fabrics(), st.data())
def test_a_broadcast_ends_although_its_sender_is_lost_on_the_way(fabric, data):
    model, everyone = model_of(Network(fabric)), range(fabric.servers)
    source = data.draw(st.sampled_from(everyone))
    space = PacketSpace(fabric, classes_of(model)[1], [source], everyone)
    simulator, packet = Simulator(model, space), space.everything
    undisturbed = simulator.simulate(simulator.first_arrival(source), packet, Conditions())
    heard = []
    for visit, _ in undisturbed.deliveries:
        here = visit.arrival.node
        for fault in {*fabric.nodes, *fabric.cables} - {here}:
            rest = simulator.simulate(visit.arrival, packet, Conditions(frozenset([fault])))
            part = next(part for part in model.parts_with(frozenset([fault])) if here in part)
            later = [each.arrival.node for each, _ in rest.deliveries]
            assert not rest.loops
            assert sorted(later) == sorted(part - {source, *heard})
        heard.append(here)


def test_a_frame_for_an_unused_address_never_loops():
    fabric = parse_spec("dcell,3,1")
    model, unused = model_of(Network(fabric)), 3
    assert unused not in map(fabric.address, range(fabric.servers))
    header = FIELDS["eth_dst"].write(ipv4().header, MAC_BASE | unused)
    space = PacketSpace(fabric, PacketClass("stray", header, target_fields=()), [7], [0])
    simulator = Simulator(model, space)
    start, budget = simulator.first_arrival(7), FaultBudget(3, "servers")
    for _, _, simulation in simulator.simulate_all(start, space.everything, budget):
        assert (simulation.loops, simulation.deliveries) == ([], [])


@pytest.mark.parametrize("spec", ["dcell,4,1", "octagon,2", "hypercube,4", "bcube,3,1"])
def test_one_dead_server_never_needs_the_ring(spec):
    fabric = parse_spec(spec)
    model, servers = model_of(Network(fabric)), range(fabric.servers)
    simulator = Simulator(model, PacketSpace(fabric, ipv4(), [0], servers))
    start, packets = simulator.first_arrival(0), simulator.space.everything
    places = {
        located(Diversion.PLACE).read(sent.header.bits)
        for _, _, simulation in simulator.simulate_all(start, packets, FaultBudget(1, "servers"))
        for _, outcome in simulation.steps
        for sent, _ in outcome.sent
    }
    assert len(places) > 1
    assert ON_THE_RING not in places


@settings(max_examples=15)
@given(uneven_fabrics(), st.data())
def test_a_plan_forgets_the_last_and_protects_as_soon_as_an_update_switches(fabric, data):
    faults = st.lists(components(fabric), max_size=2)
    compiler = Compiler(fabric)
    old, new = (compiler.compile(fabric.cut_by(data.draw(faults))) for _ in range(2))
    assert new.rules == Compiler(fabric).compile(new.network.cut).rules

    versioning, release = Versioning(compiler), Release(1, new.fingerprint)

    def switched(node):
        before = versioning.settled(node, old.rules[node], Release(0, old.fingerprint))
        staged = versioning.staged(node, before, new.rules[node], release)
        return Listing(versioning.written(node, versioning.switched(node, staged, release)))

    assert findings(Model(new.network, switched), FaultBudget(1, "any")) == []


def test_studies_count_the_hops_that_the_rules_take():
    square = parse_spec("hypercube,2")
    unaided, network = Unaided(square), Network.without(square, ["h1"])
    hops = unaided.hops_taken(network, [(0, 2), (0, 1), (0, 3)])
    # By h1, it tries the long way there and back before it goes round.
    assert hops == {(0, 2): 1, (0, 3): 6 if route(Network(square), 0, 3)[1] == 1 else 2}
    assert unaided.receivers(network, [0, 2, 3]) == 6
