"""The drill that `cellring drill SPEC` runs."""

from itertools import pairwise

from controller.rings import rings
from controller.routing import route
from testbed.drill.scenario import Event, Scenario
from testbed.lab.machine import MAX_SERVERS
from testbed.lab.options import LabOptions
from testbed.traffic.streams import Stream
from topologies import Network, parse_spec
from topologies.traversal import distances_from

UDP_RATE = 1_000
BROADCAST_RATE = 100
BROADCAST_HOPS_A_SECOND = 2_000  # a long ring is sent to less often, to spare the processor


def default_drill(options: LabOptions) -> Scenario:
    """Cut a cable that a UDP stream and a broadcast share, restore it, then kill a relay."""
    fabric = parse_spec(options.spec)
    fabric.require_at_most(MAX_SERVERS, "a lab")
    network = Network(fabric)
    ring = rings(network)[0]
    source = ring.order[0]
    on_ring = set(network.cables_along(pairwise(ring.order)))  # the closing hop is never taken

    distance = distances_from(source, fabric.adjacency)
    for target in sorted(distance, key=distance.__getitem__, reverse=True):
        path = route(network, source, target) or []
        if shared := [c for c in network.cables_along(pairwise(path)) if c in on_ring]:
            break
    cable = (fabric.cable_name(shared[len(shared) // 2]),)
    events = [Event("fail", cable), Event("restore", cable)]
    if len(path) > 2:
        events.append(Event("fail", (fabric.name(path[len(path) // 2]),)))

    rate = max(1, min(BROADCAST_RATE, BROADCAST_HOPS_A_SECOND // ring.hops))
    streams = [Stream(source, target, UDP_RATE), Stream(source, None, rate)]
    return Scenario(options, streams, events, check_delivery=True)
