"""Chooses the scenario for what the user asked: a file, a sweep, or the default drill."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TypeGuard

from cellring.controller.planning.rings import rings
from cellring.controller.planning.single_route import route
from cellring.drills.scenario import DrillStream, Event, Round, Scenario, UsedBy, stream_name
from cellring.drills.setting import Setting
from cellring.drills.targets import (
    middle_relay,
    pair_across,
    redundant_cable,
    routes_are_predictable,
)
from cellring.errors import InputError
from cellring.lab.options import LabOptions
from cellring.topologies import Cable, Fabric, Network, Ring
from cellring.topologies.algorithms.traversal import distances_from
from cellring.topologies.spec import Spec
from cellring.traffic.streams import Stream

UDP_RATE = 1_000
BROADCAST_RATE = 100
# Another controller may handle every packet itself while it floods.
OTHERS_UDP_RATE, OTHERS_BROADCAST_RATE = 200, 10
# A long route or ring is sent to less often, or the drill would measure only the processor.
UDP_HOPS_A_SECOND = 12_000
BROADCAST_HOPS_A_SECOND = 1_000
UDP_RATE_TIMES_SERVERS = 500_000  # a large lab's repairs leave the sender little of the processor


def is_drill_file(what: object) -> TypeGuard[str | Path]:
    return isinstance(what, str | Path) and Path(what).suffix.lower() in (".yaml", ".yml")


def swept_if(sweep: bool, scenario: Scenario) -> Scenario:
    """The scenario as a sweep, if either the caller or its file asks for one."""
    return _swept(scenario) if sweep or scenario.sweep else scenario


def plan(what: "Spec | None", sweep: bool, setting: Setting) -> Scenario:
    """The scenario for a drill file or a spec."""
    if is_drill_file(what):
        from cellring.drills.reading import read_drill  # Pydantic is slow to load

        return swept_if(sweep, read_drill(Path(what), setting))

    fabric = setting.fabric(what)
    setting.require_same_cables(fabric)
    options = setting.options(fabric, {})
    if sweep:
        return _swept(Scenario("sweep", fabric, options, rounds=[]))
    network = Network.without(fabric, setting.running.status()["faults"] if setting.running else [])
    return Scenario("default drill", fabric, options, [_default_round(network, options)])


def _default_round(network: Network, options: LabOptions) -> Round:
    """Cut a cable that a UDP stream and a broadcast share, restore it, then kill a relay."""
    fabric = network.fabric
    ring = rings(network, count=max(1, options.rings))[0]
    path, shared_cables = _long_route_along(ring, network, options.routing)
    source, target = path[0], path[-1]

    cable_name = fabric.cable_name(redundant_cable(shared_cables, fabric))
    relay = middle_relay(path)
    relay_name = None if relay is None else fabric.name(relay)
    cable: str | UsedBy = cable_name
    server: str | UsedBy | None = relay_name
    if not routes_are_predictable(options):
        cable = UsedBy(0, 0, "redundant cable", otherwise=cable_name)
        server = UsedBy(0, 1, "relay", otherwise=relay_name)
    events = [Event("fail", (cable,)), Event("restore", (cable,))]
    if server:
        events.append(Event("fail", (server,)))

    udp_rate = min(UDP_RATE, UDP_HOPS_A_SECOND // (len(path) - 1))
    broadcast_rate = max(1, min(BROADCAST_RATE, BROADCAST_HOPS_A_SECOND // ring.hops))
    udp_rate = min(udp_rate, UDP_RATE_TIMES_SERVERS // fabric.servers)
    if options.has_other_controller:
        udp_rate = min(udp_rate, OTHERS_UDP_RATE)
        broadcast_rate = min(broadcast_rate, OTHERS_BROADCAST_RATE)
    broadcast = DrillStream(
        stream_name(fabric, "broadcast", source, None), Stream(source, None, broadcast_rate)
    )
    return Round([_udp(fabric, source, target, udp_rate), broadcast], events, check_delivery=True)


def _long_route_along(ring: Ring, network: Network, routing: str) -> tuple[list[int], list[Cable]]:
    """The longest route from the ring's start that shares cables with it, and those cables."""
    source = next(filter(network.fabric.is_server, ring.order))
    on_ring = set(network.cables_along(pairwise(ring.order)))  # the closing hop is never taken
    to_routers = distances_from(source, network.adjacency)
    distance = {node: hops for node, hops in to_routers.items() if network.fabric.is_server(node)}
    for target in sorted(distance, key=distance.__getitem__, reverse=True):
        path = route(network, source, target, routing) or []
        if shared := [cable for cable in network.cables_along(pairwise(path)) if cable in on_ring]:
            return path, shared
    if len(distance) > 1:  # routes may shun all the ring's cables
        path = route(network, source, max(distance, key=distance.__getitem__), routing) or []
        return path, network.cables_along(pairwise(path))
    raise InputError(f"{network.fabric.spec} has no route to cut: write a drill file for it")


def _swept(scenario: Scenario) -> Scenario:
    """A round for each cable, under the file's traffic or else a stream across that cable."""
    fabric = scenario.fabric
    rounds = []
    for given in scenario.rounds or [Round([], [])]:
        if given.workloads:
            raise InputError("a sweep takes only streams: leave out the workloads")
        if given.events or any(stream.tcp for stream in given.streams):
            raise InputError("a sweep makes its own events, and takes no TCP: leave those out")
        for cable in fabric.cables:
            streams = given.streams or _across(cable, fabric, scenario.lab)
            rounds.append(Round(streams, [Event("fail", (fabric.cable_name(cable),))]))
    return replace(scenario, rounds=rounds, sweep=True)


def _across(cable: Cable, fabric: Fabric, options: LabOptions) -> list[DrillStream]:
    server, neighbour = pair_across(cable, fabric, options.routing)
    rate = OTHERS_UDP_RATE if options.has_other_controller else UDP_RATE
    streams = [_udp(fabric, server, neighbour, rate)]
    if not options.is_ours:  # a user's rules may use the cable in one direction only
        streams.append(_udp(fabric, neighbour, server, rate))
    return streams


def _udp(fabric: Fabric, source: int, target: int, rate: int) -> DrillStream:
    return DrillStream(stream_name(fabric, "udp", source, target), Stream(source, target, rate))
