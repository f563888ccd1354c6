"""Times every command and Python function that needs no lab, on every kind of fabric."""

import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import networkx as nx

import cellring
from cellring import Fabric
from scripts.benchmarks.timing import timed

ROOT = Path(__file__).parents[2]
MEMORY = 4 * 10**9  # bytes of address space for each command
TIME_LIMIT = 150  # seconds for each command


class Sizes(NamedTuple):
    """Two specs of one kind. The large has about ten times the servers of the small."""

    small: str
    large: str


FAMILIES = [
    Sizes("dcell,5,1", "dcell,17,1"),
    Sizes("hypercube,5", "hypercube,8"),
    Sizes("octagon,2", "octagon,5"),
    Sizes("buscube,5,3", "buscube,8,7"),
    Sizes("bcube,5,1", "bcube,7,2"),
    Sizes("ficonn,6,1", "ficonn,22,1"),
    Sizes("fattree,4", "fattree,10"),
    Sizes("leafspine,6,3,5", "leafspine,15,5,20"),
    Sizes(f"{ROOT}/examples/torus.py:Torus,5,6", f"{ROOT}/examples/torus.py:Torus,15,19"),
]
EXTREMES = {
    "300 fully joined nodes": partial(nx.complete_graph, 300),
    "a path of 4,096": partial(nx.path_graph, 4_096),
    "a star of 4,096": partial(nx.star_graph, 4_095),
}

ONE_OFFS = [
    "--help",
    "route dcell,6,3 h0 h3000000",
    "ring dcell,6,3",
    "embed 32x32",
    "automorphism 0000000000 1010101010",
    "examples {folder}/examples",
    "report {root}/tests/interface/format_1 -o {folder}/report.html",
]
COMMANDS = [
    "info {spec}",
    "route {spec} h1 {last} --fail h2",
    "route {spec} h1 {last} --disjoint",
    "ring {spec} --fail h2",
    "export {spec} -o {folder}/f.graphml",
    "draw {spec} --ring -o {folder}/f.svg",
    "rules {spec} -o {folder}/rules",
    "trace h1 {last} --spec {spec}",
    "verify {spec}",
    "study cycles {spec} --rates 1%,5% --trials 3",
    "study routing {spec} --rates 1%,5% --trials 3",
    "study broadcast {spec} --rates 1%,5% --trials 3",
]
ON_EXTREMES = ["info {spec}", "rules {spec} -o {folder}/rules", "verify {spec}"]

Call = Callable[[Fabric, Path], object]
CALLS: dict[str, Call] = {
    "graph": lambda fabric, _: cellring.graph(fabric),
    "info": lambda fabric, _: cellring.info(fabric),
    "route": lambda fabric, _: cellring.route(fabric, "h1", _last(fabric), fail=["h2"]),
    "disjoint_routes": lambda fabric, _: cellring.disjoint_routes(fabric, "h1", _last(fabric)),
    "ring": lambda fabric, _: cellring.ring(fabric, fail=["h2"]),
    "with_cables": lambda fabric, _: cellring.with_cables(fabric, [{"cables": "h1", "weight": 2}]),
    "write_rules": lambda fabric, folder: cellring.write_rules(fabric, folder / "rules"),
    "trace": lambda fabric, _: cellring.trace(fabric, "h1", _last(fabric)),
}


def every_kind(folder: Path) -> list[Sizes]:
    """The built-in families, a plug-in family and a graph file."""
    graphs = (nx.connected_watts_strogatz_graph(nodes, 4, 0.2, seed=1) for nodes in (33, 330))
    files = (graph_file(graph, folder / f"small-world-{len(graph)}.graphml") for graph in graphs)
    return [*FAMILIES, Sizes(*files)]


def graph_file(graph: nx.Graph, path: Path) -> str:
    nx.write_graphml(graph, path)
    return str(path)


def command_seconds(command: str, folder: Path, spec: str = "") -> float:
    """Raises `RuntimeError` unless the command finishes."""
    seconds, outcome = run(command, folder, spec)
    if outcome != "finished":
        raise RuntimeError(f"`{command}` on {spec}: {outcome}")
    return seconds


def run(command: str, folder: Path, spec: str) -> tuple[float, str]:
    """How long a command took, and how it ended."""
    last = _last(cellring.fabric(spec)) if "{last}" in command else ""
    values = {"spec": spec, "last": last, "folder": folder, "root": ROOT}
    program = str(Path(sys.executable).with_name("cellring"))
    line = [program, *(word.format(**values) for word in command.split())]
    outcomes = []
    seconds = timed(lambda: outcomes.append(_outcome(line)))
    shutil.rmtree(folder / "rules", ignore_errors=True)
    return seconds, outcomes[0]


def call_seconds(call: Call, folder: Path, spec: str) -> float:
    """The fabric is made afresh, so that the call gains nothing from an earlier one."""
    seconds = timed(lambda: call(cellring.fabric(spec), folder))
    shutil.rmtree(folder / "rules", ignore_errors=True)
    return seconds


def verify(fabric: Fabric, _folder: Path) -> object:
    return cellring.verify(fabric, failures=1)


def comparison_seconds(folder: Path, spec: str) -> float:
    cellring.write_rules(spec, folder / "rules", protection=False)
    return call_seconds(
        lambda fabric, _: cellring.compare(fabric, against=folder / "rules"), folder, spec
    )


def on_both_sizes(
    seconds_on: Callable[[str], float], kinds: list[Sizes]
) -> Iterator[tuple[str, list[float]]]:
    """A caption and the times for the small fabrics, and then for the large."""
    small = {Path(kind.small).name: seconds_on(kind.small) for kind in kinds}
    yield f"small, slowest on {max(small, key=small.__getitem__)}", [*small.values()]
    large = {Path(kind.large).name: seconds_on(kind.large) for kind in kinds}
    growth = max(b / a for a, b in zip(small.values(), large.values(), strict=True))
    slowest = max(large, key=large.__getitem__)
    yield f"large, slowest on {slowest}, at most {growth:.0f} times small", [*large.values()]


def _last(fabric: Fabric) -> str:
    return fabric.name(fabric.servers - 1)


def _outcome(line: list[str]) -> str:
    limit_memory = partial(resource.setrlimit, resource.RLIMIT_AS, (MEMORY, MEMORY))
    try:
        done = subprocess.run(
            line, capture_output=True, text=True, timeout=TIME_LIMIT, preexec_fn=limit_memory
        )
    except subprocess.TimeoutExpired:
        return "FAILED to end in time"
    if done.returncode == 0:
        return "finished"
    if done.returncode == 2 and "limit" in done.stderr:
        return "refused"
    return f"FAILED with status {done.returncode}: {done.stderr.strip()[-200:]!r}"
