"""Clears a whole class of packet at once, with sets far smaller than those of `search`.

Each function gives what `search` would for all the servers, or None if it cannot clear them all.
"""

import os
from functools import partial

from cellring.parallel import on_all_cores
from cellring.verifier.broadcast_proof import BroadcastProof
from cellring.verifier.faults import FaultBudget
from cellring.verifier.hop_counts import fewest_hops, hops_taken, paired
from cellring.verifier.merged_sources import MergedSources, SourceMattersError
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import PacketSpace
from cellring.verifier.proof import Proof
from cellring.verifier.search import SearchResult
from cellring.verifier.simulator import Simulator

MAX_SHARES = 4  # of one proof's faults; each takes memory, and repeats some of the others' work


def prove_with_sources_merged(
    model: Model, packet_class: PacketClass, budget: FaultBudget
) -> SearchResult | None:
    """For unicast, unless the rules look at the source on the way."""
    space = MergedSources(model.fabric, packet_class)
    simulator = Simulator(model, space, departures=True)
    starts = {
        simulator.first_arrival(source): space.everything ^ space.to_server(source)
        for source in space.sources
    }

    def prove(proof: Proof, share: FaultBudget) -> SearchResult | None:
        counts_hops = packet_class.has_one_receiver and share == shares[0]
        usual_ways = proof.ways_to_delivery() if counts_hops else {}
        unproved = proof.unproved(share, any_will_do=True)
        if unproved.packets:
            return None
        result = SearchResult(partitions={each.faults for each in unproved.partitions})
        if counts_hops:
            taken = hops_taken(model.fabric, usual_ways, list(starts))
            for its_taken, its_fewest in zip(taken, fewest_hops(model, space), strict=True):
                result.hops.update(paired(its_taken, its_fewest))
        return result

    shares = budget.divided(min(len(os.sched_getaffinity(0)), MAX_SHARES))
    try:
        work = partial(prove, Proof(simulator, starts))
        results = on_all_cores(work, shares) if len(shares) > 1 else [work(budget)]
    except SourceMattersError:
        return None
    whole = SearchResult()
    for result in results:
        if result is None:
            return None
        whole.partitions |= result.partitions
        whole.hops += result.hops
    return whole


def prove_with_targets_merged(
    model: Model, broadcast: PacketClass, budget: FaultBudget
) -> SearchResult | None:
    """For a broadcast, unless it is hashed or some faults split the network."""
    space = PacketSpace(model.fabric, broadcast, range(model.fabric.servers), targets=[0])
    if not BroadcastProof(Simulator(model, space, departures=True)).holds(budget):
        return None
    return SearchResult(touched=space.touched)
