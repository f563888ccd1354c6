"""Measurements that need no lab. Each is a list of samples."""

import random
import subprocess
import sys
import time

from ortools.sat.python import cp_model

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.rings import rings
from cellring.controller.updates.versions import loadable
from cellring.topologies import Network, parse_spec
from scripts.benchmarks.timing import timed

REPAIRS = 15


def ring_repair(spec: str, direct_only: bool) -> dict[str, list[float]]:
    """Cut three cables of the ring. A switch's cable can carry two of its hops."""
    fabric, chance = parse_spec(spec), random.Random(1)
    undamaged = Network(fabric)
    steps = rings(undamaged)[0].steps()
    before = {frozenset(step) for step in steps}
    cables = sorted(
        {c for c in undamaged.cables_along(steps) if fabric.is_server(c[1]) or not direct_only}
    )
    samples: dict[str, list[float]] = {"ours": [], "solver": [], "new_hops": [], "lost_hops": []}
    for _ in range(REPAIRS):
        cut = frozenset(chance.sample(cables, 3))
        began = time.perf_counter()
        ring = rings(network := Network(fabric, cut))[0]
        samples["ours"].append(1000 * (time.perf_counter() - began))
        samples["solver"].append(1000 * timed(lambda: _solve(network)))
        samples["new_hops"].append(len({frozenset(step) for step in ring.steps()} - before))
        samples["lost_hops"].append(sum(b not in network.adjacency[a] for a, b in steps))
    return samples


def _solve(network: Network) -> None:
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    arcs = [(a, b) for a, near in enumerate(network.adjacency) for b in near]
    model.add_circuit([(a, b, model.new_bool_var("")) for a, b in arcs])
    solver.parameters.num_workers = 1
    solver.solve(model)


def cycle(spec: str) -> dict[str, list[float]]:
    """Each in a fresh process, so that nothing is remembered and its memory can be read."""
    script = (
        "import resource, time; from cellring.topologies import parse_spec; "
        f"fabric = parse_spec({spec!r}); began = time.perf_counter(); fabric.ring(); "
        "print((time.perf_counter() - began) / fabric.servers * 1e9, "
        "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script]).split() for _ in range(5)]
    return {"time": [float(run[0]) for run in runs], "memory": [float(run[1]) for run in runs]}


def rules_per_server(spec: str) -> list[float]:
    fabric = parse_spec(spec)
    return [
        len(each)
        for each in loadable(Compiler(fabric, Policy("native")), frozenset())[: fabric.servers]
    ]
