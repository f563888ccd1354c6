"""Asks a routing function for the paths of every connected pair.

Each set of faults gets a fresh process. So the function can be stopped if it hangs, cannot harm
the controller, and remembers nothing of earlier faults.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
from functools import lru_cache
from itertools import groupby, permutations
from typing import NamedTuple

import networkx as nx

from cellring.controller.own_routing.function import OwnRouting, PackedFunction
from cellring.errors import InputError
from cellring.topologies import Fabric, Network
from cellring.topologies.formats.export import to_networkx

CALL_LIMIT, LOADING_LIMIT = 10.0, 60.0  # seconds

_WORKER = "cellring.controller.own_routing.worker"

PairPaths = dict[tuple[int, int], list[list[int]]]


class Job(NamedTuple):
    function: PackedFunction
    graph: nx.Graph
    pairs: list[tuple[str, str]]
    call_limit: float


def ask(routing: OwnRouting, network: Network) -> PairPaths:
    """Each ordered pair's routes, as the routers that they pass.

    Raises:
        InputError: The function cannot be loaded, or for some pair it raised, hung or gave no path.
    """
    return _ask(str(routing), routing.function, network)


def live_graph(network: Network) -> nx.Graph:
    """As `cellring.graph`, less what has failed, and with cable settings as plain numbers."""
    fabric = network.fabric
    graph = to_networkx(fabric)
    for cable in fabric.cable_settings:
        settings = fabric.settings_of(cable)._asdict()
        numbers = {key: value for key, value in settings.items() if value is not None}
        graph.edges[fabric.names(cable)].update(numbers)
    graph.remove_edges_from(fabric.names(cable) for cable in network.cut)
    graph.remove_nodes_from(fabric.names(network.dead))
    return nx.freeze(graph)


@lru_cache(maxsize=2)  # a restored fault brings back the plan before
def _ask(name: str, function: PackedFunction, network: Network) -> PairPaths:
    fabric = network.fabric
    pairs = [pair for part in network.parts for pair in permutations(sorted(part), 2)]
    named_pairs = [(fabric.name(source), fabric.name(target)) for source, target in pairs]
    steps, failure = _run(Job(function, live_graph(network), named_pairs, CALL_LIMIT))
    if not steps:
        raise InputError(f"routing {name}: {failure}")
    answers = steps[1:]
    if len(answers) < len(pairs):
        source, target = named_pairs[len(answers)]
        raise InputError(f"routing {name}, from {source} to {target}: {failure}")
    numbers = {fabric.name(node): node for node in fabric.nodes}
    return {
        pair: [_as_route(fabric, [numbers[node] for node in path]) for path in paths]
        for pair, paths in zip(pairs, answers, strict=True)
    }


def _as_route(fabric: Fabric, path: list[int]) -> list[int]:
    """A server keeps a frame that is addressed to it, so a route ends when it first gets there."""
    until_delivery = path[: path.index(path[-1]) + 1]
    return [router for router, _ in groupby(filter(fabric.holds_routes, until_delivery))]


def _run(job: Job) -> tuple[list[list[list[str]]], str]:
    """The steps that the worker finished, and why it stopped if those are not all."""
    done = subprocess.run(
        [sys.executable, "-u", "-m", _WORKER],
        input=pickle.dumps(job),
        stdout=subprocess.PIPE,
        cwd="/",  # a file in the user's folder could otherwise hide a standard module
        env={**os.environ, "PYTHONHASHSEED": "0"},  # sets of names then keep one order
    )
    whole_lines = done.stdout.split(b"\n")[:-1]
    steps = [json.loads(line) for line in whole_lines]
    if steps and isinstance(steps[-1], str):
        return steps[:-1], steps[-1]
    if done.returncode == -signal.SIGALRM:
        return steps, f"it gave no answer in {job.call_limit if steps else LOADING_LIMIT:g} s"
    return steps, f"it ended its process, with status {done.returncode}"
