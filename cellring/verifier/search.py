"""Checks one class of packet from some sources: by proof, then by following unproved packets."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from cellring.topologies.algorithms.distances import distance_matrix, neighbour_columns
from cellring.verifier.conditions import Conditions
from cellring.verifier.diagnosis import Finding, PacketTracer
from cellring.verifier.faults import Fault, FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import PacketSpace
from cellring.verifier.proof import Proof, Unproved
from cellring.verifier.simulator import Simulator

MAX_EXAMINED = 100  # packets followed one at a time, once one has gone wrong


@dataclass
class SearchResult:
    findings: list[Finding] = field(default_factory=list)
    partitions: set[frozenset[Fault]] = field(default_factory=set)
    hops: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How many packets there are for each (hops taken, fewest hops possible)."""


def search(
    model: Model, packet_class: PacketClass, sources: range, budget: FaultBudget
) -> SearchResult:
    """Look for packets that go wrong, from these sources to every server.

    It tries no faults, then one, and so on up to the budget. It stops at the first number that does
    harm, so each finding's faults are a smallest set.

    Raises:
        NotModelledError: A packet meets something that the verifier cannot follow.
    """
    space = PacketSpace(model.fabric, packet_class, sources, range(model.fabric.servers))
    proof = Proof(Simulator(model, space, departures=True))
    result = SearchResult()
    if not packet_class.is_broadcast and not packet_class.others_may_hear:
        result.hops = _hops(model, space, proof)
    for most in range(budget.most + 1):
        so_far = FaultBudget(most, budget.of)
        unproved = proof.unproved(so_far)
        result.partitions.update(each.faults for each in unproved.partitions)
        result.findings = _examine(model, space, unproved, so_far)
        if result.findings:
            break
    return result


def _examine(
    model: Model, space: PacketSpace, unproved: Unproved, budget: FaultBudget
) -> list[Finding]:
    findings = []
    for pair, conditions in islice(_suspects_in_turn(space, unproved), MAX_EXAMINED):
        if finding := PacketTracer(model, space.packet_class, *pair).examine(conditions):
            findings.append(finding)

    # Trying every set of faults on a packet is slow, so under faults one finding is enough.
    enough = len(findings) + MAX_EXAMINED if budget.most == 0 else 1
    for pair in space.pairs(unproved.packets):
        if len(findings) >= enough:
            break
        tracer = PacketTracer(model, space.packet_class, *pair)
        if finding := tracer.examine(Conditions(), budget):
            findings.append(finding)
    return findings


def _suspects_in_turn(
    space: PacketSpace, unproved: Unproved
) -> Iterator[tuple[tuple[int, int], Conditions]]:
    """One packet from each suspect in turn, so that every separate fault is looked at."""
    suspects = unproved.suspects[:MAX_EXAMINED]
    queue = deque((space.pairs(packets), conditions) for conditions, packets in suspects)
    while queue:
        pairs, conditions = queue.popleft()
        pair = next(pairs, None)
        if pair is not None:
            yield pair, conditions
            queue.append((pairs, conditions))


def _hops(model: Model, space: PacketSpace, proof: Proof) -> Counter[tuple[int, int]]:
    from_routers = distance_matrix(neighbour_columns(model.network.adjacency), space.sources)
    distance = from_routers[: model.fabric.servers].T
    hops: Counter[tuple[int, int]] = Counter()
    for fewest in range(1, distance.max() + 1):
        packed = np.packbits(distance == fewest, axis=None, bitorder="little")
        at_this_distance = int.from_bytes(packed.tobytes(), "little")
        for taken, packets in proof.delivered_after.items():
            if count := (packets & at_this_distance).bit_count():
                hops[taken, fewest] = count
    return hops
