"""Chooses the scenario for what the user asked: a file, a sweep, or the default drill."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from cellring.controller.planning.rings import rings
from cellring.controller.planning.single_route import route
from cellring.drills.scenario import DrillStream, Event, Round, Scenario, flow_name
from cellring.errors import InputError
from cellring.lab.needs import MAX_SERVERS
from cellring.lab.options import LabOptions
from cellring.topologies import Cable, Fabric, Network, parse_spec
from cellring.topologies.algorithms.traversal import distances_from
from cellring.traffic.streams import Stream

UDP_RATE = 1_000
BROADCAST_RATE = 100
# A long route or ring is sent to less often, or the drill would measure only the processor.
UDP_HOPS_A_SECOND = 12_000
BROADCAST_HOPS_A_SECOND = 1_000


def plan(what: str, sweep: bool, lab_options: dict[str, Any]) -> Scenario:
    if Path(what).suffix.lower() in (".yaml", ".yml"):
        from cellring.drills.reading import read_drill  # Pydantic is slow to load

        scenario = read_drill(Path(what), lab_options)
    else:
        fabric, options = parse_spec(what), LabOptions(**lab_options)
        fabric.require_at_most(MAX_SERVERS, "a lab")
        options.policy.require_fit(fabric)
        rounds = [] if sweep else [_default_round(fabric, options.routing)]
        scenario = Scenario(f"{'sweep' if sweep else 'default drill'}", fabric, options, rounds)
    return _swept(scenario) if sweep or scenario.sweep else scenario


def _default_round(fabric: Fabric, routing: str) -> Round:
    """Cut a cable that a UDP stream and a broadcast share, restore it, then kill a relay."""
    network = Network(fabric)
    ring = rings(network)[0]
    source = ring.order[0]
    on_ring = set(network.cables_along(pairwise(ring.order)))  # the closing hop is never taken

    distance = distances_from(source, fabric.adjacency)
    for target in sorted(distance, key=distance.__getitem__, reverse=True):
        path = route(network, source, target, routing) or []
        if shared := [cable for cable in network.cables_along(pairwise(path)) if cable in on_ring]:
            break
    from_the_middle = shared[len(shared) // 2 :] + shared[: len(shared) // 2]
    survivable = (c for c in from_the_middle if len(Network(fabric, frozenset([c])).parts) == 1)
    cable = (fabric.cable_name(next(survivable, from_the_middle[0])),)
    events = [Event("fail", cable), Event("restore", cable)]
    if len(path) > 2:
        events.append(Event("fail", (fabric.name(path[len(path) // 2]),)))

    rate = max(1, min(BROADCAST_RATE, BROADCAST_HOPS_A_SECOND // ring.hops))
    broadcast = DrillStream(
        flow_name(fabric, "broadcast", source, None), Stream(source, None, rate)
    )
    udp = _udp(fabric, source, target, min(UDP_RATE, UDP_HOPS_A_SECOND // (len(path) - 1)))
    return Round([udp, broadcast], events, check_delivery=True)


def _swept(scenario: Scenario) -> Scenario:
    """A round for each cable, under the file's traffic or else a stream across that cable."""
    fabric = scenario.fabric
    if any(each.events or any(flow.tcp for flow in each.flows) for each in scenario.rounds):
        raise InputError("a sweep makes its own events, and takes no TCP: leave those out")
    rounds = [
        Round(given.flows or [_across(fabric, cable)], [Event("fail", (fabric.cable_name(cable),))])
        for given in scenario.rounds or [Round([], [])]
        for cable in fabric.cables
    ]
    return replace(scenario, rounds=rounds, sweep=True)


def _across(fabric: Fabric, cable: Cable) -> DrillStream:
    network, near = Network(fabric), fabric.adjacency[cable[0]]
    using = (other for other in near if cable in network.cables_along([(cable[0], other)]))
    return _udp(fabric, cable[0], next(using, near[0]))


def _udp(fabric: Fabric, source: int, target: int, rate: int = UDP_RATE) -> DrillStream:
    return DrillStream(flow_name(fabric, "udp", source, target), Stream(source, target, rate))
