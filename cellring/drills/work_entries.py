"""From the entries under a drill file's `traffic` that have an end to workloads."""

import random
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from cellring.controller.planning.rings import rings
from cellring.drills.scenario import Command, Workload
from cellring.drills.schema import TrafficEntry
from cellring.drills.traffic_entries import pairs_of, servers_named
from cellring.errors import InputError, unknown
from cellring.topologies import Fabric, Network
from cellring.traffic.collectives import ALGORITHMS, Collective
from cellring.traffic.flows import Transfers

MAX_FLOWS = 16_384  # a shuffle among 128 servers; each flow holds two sockets
MAX_MEMBERS = 512
MAX_VECTOR_BYTES = 2**29  # of all the members of collectives, since one process holds them
MAX_PROGRAMS = 256


def task_of(
    entry: TrafficEntry, fabric: Fabric, chance: random.Random, folder: Path
) -> Transfers | Collective | Command:
    """`folder` is where a program is to run."""
    if entry.kind == "run":
        assert entry.host
        host = fabric.server(entry.host)
        return Command(host, tuple(entry.command), str(folder), entry.background, entry.exit_status)
    assert entry.bytes
    if entry.kind in ALGORITHMS:
        return _collective(entry, entry.bytes, fabric)
    pairs = islice(pairs_of(entry, fabric, chance), MAX_FLOWS + 1)
    transfers = Transfers(tuple(pairs), entry.bytes)
    if not transfers.pairs:
        raise InputError("traffic must go from one server to a different one")
    return transfers


def require_feasible(workloads: Sequence[Workload]) -> None:
    """Refuse more work than one process can drive."""
    tasks = [each.task for each in workloads]
    flows = sum(len(task.pairs) for task in tasks if isinstance(task, Transfers))
    collectives = [task for task in tasks if isinstance(task, Collective)]
    vector_bytes = sum(task.size * len(task.members) for task in collectives)
    limits = {
        "finite flows": (flows, MAX_FLOWS),
        "bytes in collectives, counting each member's copy": (vector_bytes, MAX_VECTOR_BYTES),
        "programs": (sum(isinstance(task, Command) for task in tasks), MAX_PROGRAMS),
    }
    for what, (amount, limit) in limits.items():
        if amount > limit:
            raise InputError(f"a drill takes at most {limit:,} {what}: ask for less")


def _collective(entry: TrafficEntry, size: int, fabric: Fabric) -> Collective:
    if entry.algorithm not in ALGORITHMS[entry.kind]:
        raise unknown(f"{entry.kind} algorithm", entry.algorithm, ALGORITHMS[entry.kind])
    members = sorted(servers_named(entry.among, fabric))
    root = members[0]
    if entry.kind == "broadcast":
        root, *others = servers_named(entry.sources, fabric)
        if others:
            raise InputError("a broadcast with `bytes` comes from one server")
        members = sorted({root, *members})
    if not 2 <= len(members) <= MAX_MEMBERS:
        raise InputError(f"{entry.kind} takes from 2 to {MAX_MEMBERS} servers: change `among`")

    is_cube = _is_hypercube(members, fabric)
    if entry.algorithm == "doubling" and not is_cube:
        raise InputError("doubling needs servers that form a hypercube: use ring or tree")
    if entry.algorithm == "ring":
        visits = dict.fromkeys(rings(Network(fabric))[0].order)
        members = [server for server in visits if server in members]
    first = members.index(root)
    if is_cube and entry.algorithm != "ring":  # this keeps every pair of partners neighbours
        ranked = [members[rank ^ first] for rank in range(len(members))]
    else:
        ranked = members[first:] + members[:first]
    return Collective(entry.kind, entry.algorithm, tuple(ranked), size)


def _is_hypercube(members: list[int], fabric: Fabric) -> bool:
    """Whether members whose places differ in one bit are always neighbours."""
    dimensions = len(members).bit_length() - 1
    return len(members) == 1 << dimensions and all(
        members[place ^ (1 << bit)] in fabric.adjacency[server]
        for place, server in enumerate(members)
        for bit in range(dimensions)
    )
