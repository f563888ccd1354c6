"""A user's routing function: its rules, its mistakes and its random numbers."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellring import InputError, route, verify
from cellring.controller.own_routing import asking
from cellring.controller.own_routing.answers import NotAPathError, paths_in
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.by_destination import by_destination
from cellring.controller.planning.next_hops import shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.topologies import Network, parse_spec
from cellring.topologies.custom import CustomFabric
from tests.helpers import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture
def routing(tmp_path):
    def write(body):
        (tmp_path / "mine.py").write_text(f"def route(graph, source, target):\n    {body}")
        return f"{tmp_path}/mine.py:route"

    return write


def test_valiant_on_the_torus_survives_any_cut():
    valiant = f"{EXAMPLES}/valiant.py:valiant"
    result = verify(f"{EXAMPLES}/torus.py:torus,3,3", failures=1, routing=valiant, only=["unicast"])
    assert result["ok"]
    assert result["stretch"]["mean"] > 1.2


def test_a_plain_function_sees_what_is_alive_and_its_settings():
    cabling = nx.cycle_graph(["h0", "h1", "h2", "h3"])
    cabling.add_edge("h0", "h2", delay="9ms")

    def quickest(graph, source, target):
        assert "h1" not in graph
        return nx.shortest_path(graph, source, target, lambda a, b, cable: cable.get("delay", 0))

    assert route(cabling, "h0", "h2", quickest, fail=["h1"]) == ["h0", "h3", "h2"]


def test_routes_by_destination_are_as_compact_as_our_own():
    tree = parse_spec("fattree,4")
    theirs = Compiler(tree, Policy("networkx:all_shortest_paths")).compile()
    ours = Compiler(tree, Policy("ecmp")).compile()
    assert theirs.rules[:16] == ours.rules[:16]
    assert sum(map(len, theirs.rules)) <= sum(map(len, ours.rules))


def test_paths_that_share_flows_may_return_to_their_source(routing):
    both = routing(
        "import networkx; path = networkx.shortest_path(graph, source, target);"
        "return [[source, min(graph[source]), *path], path, [source, max(graph[source]), *path]]"
    )
    assert verify("dcell,2,1", routing=both, only=["unicast"])["ok"]


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_every_pair_gets_just_its_routes(chance):
    graph = nx.circular_ladder_graph(3)
    routes = {}
    for pair in permutations(graph, 2):
        choices = [*nx.all_simple_paths(graph, *pair, cutoff=3)]
        routes[pair] = chance.sample(choices, chance.randint(1, 2))
    shortest = shortest_hops(Network(CustomFabric(graph)))
    hop_sets, by_pair = by_destination(routes, np.array(shortest), servers=6)
    for target in graph:
        hops = nx.DiGraph((node, hop) for node in graph for hop in hop_sets.towards(node, target))
        assert nx.is_directed_acyclic_graph(hops)
        for source in set(graph) - {target}:
            taken = by_pair.get((source, target)) or nx.all_simple_paths(hops, source, target)
            assert sorted(taken) == sorted(routes[source, target])


def test_random_numbers_give_one_plan(routing):
    capricious = routing(
        "import random, secrets, networkx, numpy.random as numpy;"
        "draws = [random.random(), random.Random().random(), secrets.randbits(8), hash(source),"
        "numpy.random(), numpy.default_rng().random()];"
        "via = sorted(graph)[hash(tuple(draws)) % len(graph)]; way = networkx.shortest_path;"
        "return way(graph, source, via) + way(graph, via, target)[1:]"
    )
    own = Policy(capricious).routing
    first, second = (asking.ask(own, Network(parse_spec("hypercube,3"))) for _ in range(2))
    assert first is not second
    assert first == second


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("1 / 0", r"it raised ZeroDivisionError.*\(mine.py, line 2\)"),
        ("None", "it returned None"),
        ("__import__('time').sleep(60)", "it gave no answer in 1 s"),
        ("__import__('os')._exit(3)", "it ended its process, with status 3"),
    ],
)
def test_a_failure_names_the_pair(routing, monkeypatch, mistake, message):
    monkeypatch.setattr(asking, "CALL_LIMIT", 1)
    faulty = routing(f"return ['h0', 'h1'] if source == 'h0' else {mistake}")
    with pytest.raises(InputError, match=f"from h1 to h0: {message}"):
        route("hypercube,1", "h0", "h1", faulty)


@pytest.mark.parametrize(
    "answer", ["abc", [], [[]], ["a", "c"], ["a", "b"], ["a", 1, "c"], ["a", [], "c"], {"a": "c"}]
)
def test_what_is_not_a_path(answer):
    with pytest.raises(NotAPathError):
        paths_in(answer, nx.path_graph("abc"), "a", "c")


@pytest.mark.parametrize(
    ("given_routing", "message"),
    [("absent.py:f", "no file"), ("mine.py", "mine.py:route"), ("a b:", "names no"), (3, "not 3")],
)
def test_what_is_not_a_routing(given_routing, message):
    with pytest.raises(InputError, match=message):
        Policy(given_routing)
