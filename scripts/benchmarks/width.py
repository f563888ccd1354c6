"""Times every command that needs no lab, on every family and a graph file."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import networkx as nx

from cellring.topologies import parse_spec
from scripts.benchmarks.timing import timed

SMALL = ["dcell,5,1", "hypercube,5", "octagon,2", "buscube,5,3", "bcube,5,1", "ficonn,6,1"]
LARGE = ["dcell,5,2", "hypercube,9", "octagon,6", "buscube,8,6", "bcube,7,2", "ficonn,8,2"]
COMMANDS = [
    "info {spec}",
    "route {spec} h1 {last} --fail h2",
    "route {spec} h1 {last} --disjoint",
    "ring {spec}",
    "ring {spec} --fail h2",
    "export {spec} -o {folder}/f.graphml",
    "draw {spec} --ring -o {folder}/f.svg",
    "rules {spec} -o {folder}/{number}",
    "verify {spec}",
    "study cycles {spec} --trials 10",
    "study routing {spec} --trials 10",
    "study broadcast {spec} --trials 10",
]


def graph_file(folder: Path, nodes: int) -> str:
    path = folder / f"small-world-{nodes}.graphml"
    nx.write_graphml(nx.connected_watts_strogatz_graph(nodes, 4, 0.2, seed=1), path)
    return str(path)


def seconds_for(arguments: list[str]) -> float:
    line = [str(Path(sys.executable).with_name("cellring")), *arguments]
    return timed(lambda: subprocess.run(line, capture_output=True, check=True))


def on_each(command: str, specs: list[str], folder: Path) -> Iterator[tuple[str, float]]:
    for number, spec in enumerate(specs):
        servers = parse_spec(spec).servers
        values = {"spec": spec, "last": f"h{servers - 1}", "number": number, "folder": folder}
        yield Path(spec).name, seconds_for([word.format(**values) for word in command.split()])
