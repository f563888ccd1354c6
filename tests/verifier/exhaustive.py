"""Every packet under every set of faults, one by one, with no proof or short cut to lean on."""

from itertools import combinations, permutations

from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import FaultBudget
from cellring.verifier.intent import Duties
from cellring.verifier.judging import Judge
from cellring.verifier.packet_classes import ARP_REPLY, ARP_REQUEST, BROADCASTS, ipv4
from cellring.verifier.packets import PacketSpace
from cellring.verifier.simulator import Simulator


class PlainSimulator(Simulator):
    """Runs the rules afresh for each header and each set of cuts."""

    _new_outcome = Simulator._pass_through


def wrong_packets(model, failures, of="cables"):
    """Yield (number of faults, kind of violation, source, target), for rules blind to ports."""
    fabric, servers = model.fabric, range(model.fabric.servers)
    parts = [*fabric.cables, *fabric.nodes] if of == "any" else fabric.cables
    fault_sets = [frozenset(c) for n in range(failures + 1) for c in combinations(parts, n)]
    for packet_class in (ipv4(), ARP_REQUEST, ARP_REPLY, *BROADCASTS):
        if packet_class.is_broadcast:
            ends = [(source, servers) for source in servers]
        else:
            ends = [(source, [target]) for source, target in permutations(servers, 2)]
        for source, targets in ends:
            space = PacketSpace(fabric, packet_class, [source], targets)
            simulator, judge = PlainSimulator(model, space), Judge(model, space, Duties(space))
            start = simulator.first_arrival(source)
            for faults in (each for each in fault_sets if source not in each):
                hashes = simulator.simulate_all(
                    start, space.everything, FaultBudget(), given=Conditions(faults)
                )
                for _, packets, simulation in hashes:
                    for problem in judge.problems(simulation, packets, faults):
                        for target in space.targets_of(problem.packets):
                            yield len(faults), problem.kind, source, target


def brute_force(model, failures, of="cables"):
    """Whether every packet is delivered as it should be."""
    return not any(wrong_packets(model, failures, of))
