"""Checks one kind of traffic from some sources: by proof, then by following doubtful packets."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np

from cellring.topologies import Cable
from cellring.topologies.algorithms.distances import distance_matrix, neighbour_columns
from cellring.verifier.diagnosis import Finding, PacketTracer
from cellring.verifier.journey import Simulator
from cellring.verifier.model import Circumstances, Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import Universe
from cellring.verifier.proof import Proof, Unproved

MAX_EXAMINED = 100  # packets followed singly, once one has gone wrong


@dataclass
class Results:
    findings: list[Finding] = field(default_factory=list)
    partitions: set[frozenset[Cable]] = field(default_factory=set)
    hops: Counter[tuple[int, int]] = field(default_factory=Counter)
    """How many packets took each number of hops, against the fewest possible."""


def search(model: Model, traffic: PacketClass, sources: range, most_cuts: int) -> Results:
    """It stops at the fewest cuts that do harm, so each finding's cuts are a smallest set."""
    universe = Universe(model.fabric, traffic, sources, range(model.fabric.servers))
    proof = Proof(Simulator(model, universe))
    results = Results()
    if not traffic.is_broadcast and not traffic.shouted:
        results.hops = _hops(model, universe, proof)
    for cuts in range(most_cuts + 1):
        doubts = proof.doubts(cuts)
        results.partitions.update(each.cuts for each in doubts.partitions)
        results.findings = _examine(model, universe, doubts, cuts)
        if results.findings:
            break
    return results


def _examine(model: Model, universe: Universe, doubts: Unproved, most_cuts: int) -> list[Finding]:
    def examined(pair: tuple[int, int], given: Circumstances, cuts: int) -> Finding | None:
        return PacketTracer(model, universe.traffic, *pair).examine(given, cuts)

    # One packet from each lead in turn, so that every separate fault gets a hearing.
    leads = [
        zip(universe.pairs(packets), [circumstances] * MAX_EXAMINED, strict=False)
        for circumstances, packets in doubts.leads[:MAX_EXAMINED]
    ]
    cases = (case for turn in zip_longest(*leads) for case in turn if case)
    found = [
        each for case in islice(cases, MAX_EXAMINED) if (each := examined(case[0], case[1], 0))
    ]
    if most_cuts and found:
        return found
    doubted = universe.pairs(doubts.uncleared)
    rest = (examined(pair, Circumstances(), most_cuts) for pair in doubted)
    return found + list(islice(filter(None, rest), 1 if most_cuts else MAX_EXAMINED))


def _hops(model: Model, universe: Universe, proof: Proof) -> Counter[tuple[int, int]]:
    distance = distance_matrix(neighbour_columns(model.network.adjacency), universe.sources).T
    hops: Counter[tuple[int, int]] = Counter()
    for least in range(1, distance.max() + 1):
        packed = np.packbits(distance == least, axis=None, bitorder="little")
        so_far_apart = int.from_bytes(packed.tobytes(), "little")
        for taken, packets in proof.delivered_after.items():
            hops[taken, least] = (packets & so_far_apart).bit_count()
    return +hops
