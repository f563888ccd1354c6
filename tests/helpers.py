import io
import json
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from itertools import pairwise
from pathlib import Path
from unittest import mock

import networkx as nx
import pytest
from hypothesis import strategies as st

from cellring.cli import main
from cellring.topologies import Network, parse_spec

ROOT = Path(__file__).parents[1]
CELLRING = str(Path(sys.executable).with_name("cellring"))
SMALL = [
    "dcell,3,1",
    "dcell,4,1",
    "dcell,2,2",
    "hypercube,3",
    "hypercube,4",
    "octagon,2",
    "buscube,4,3",
    "bcube,3,1",
    "ficonn,4,1",
    "dcell,2,2,blocks=4",
]


def cellring(*arguments, status=0, **options):
    """Run a command. One that starts a lab or a program, or needs `options`, gets a process."""
    command = [CELLRING, *map(str, arguments)]
    if options or arguments[0] in ("up", "exec", "drill", "controller"):
        done = subprocess.run(command, capture_output=True, text=True, **options)
    else:
        done = run_in_this_process(command)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def run_in_this_process(command):
    with (
        mock.patch("sys.argv", command),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
        pytest.raises(SystemExit) as ending,
    ):
        main()
    code = ending.value.code or 0
    return subprocess.CompletedProcess(command, code, stdout.getvalue(), stderr.getvalue())


def cellring_json(*arguments, status=0):
    return json.loads(cellring(*arguments, "--json", status=status).stdout)


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.01)
    return outcome


@st.composite
def damaged_networks(draw, specs=SMALL, most=6):
    fabric = parse_spec(draw(st.sampled_from(specs)))
    components = st.sampled_from([*fabric.cables, *fabric.nodes])
    return Network(fabric, fabric.cut_by(draw(st.lists(components, max_size=most))))


def cable_graph(network):
    graph = nx.Graph(cable for cable in network.fabric.cables if cable not in network.cut)
    graph.add_nodes_from(network.fabric.nodes)
    return graph


def hop_graph(network):
    """Servers joined by hops, worked out by NetworkX rather than by the code under test."""
    cables, servers = cable_graph(network), range(network.fabric.servers)
    graph = cables.subgraph(servers).copy()
    for switch in network.fabric.nodes[len(servers) :]:
        graph.add_edges_from(nx.complete_graph(list(cables[switch])).edges)
    return graph


def assert_visits_all(ring, graph, servers):
    assert set(ring.order) == set(servers)
    assert all(graph.has_edge(*step) for step in ring.steps())
    assert (len(ring.order) == len(servers)) == (ring.kind != "walk")


def assert_hamiltonian_path(path, graph, first, last):
    assert (path[0], path[-1]) == (first, last)
    assert sorted(path) == sorted(graph)
    assert all(graph.has_edge(*step) for step in pairwise(path))


def children_of(pid):
    children = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # that thread has just ended
            children += map(int, (task / "children").read_text().split())
    return children


def has_ended(pid):
    try:
        return not Path(f"/proc/{pid}/cmdline").read_bytes()  # a zombie has none
    except OSError:
        return True
