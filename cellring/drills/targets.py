"""Chooses what to break on a stream's path."""

from collections.abc import Sequence
from itertools import pairwise, permutations

from cellring.controller.planning.single_route import route
from cellring.drills.scenario import UsedBy
from cellring.lab.options import LabOptions
from cellring.topologies import Cable, Fabric, Network
from cellring.topologies.model.fabric import cable_between


def routes_are_predictable(options: LabOptions) -> bool:
    """Whether every packet of a pair takes the route that cellring would compute for it."""
    return options.is_ours and options.routing in ("shortest", "native")


def chosen_on(path: Sequence[int], target: UsedBy, fabric: Fabric) -> str | None:
    """The name of the cable or relay that `target` stands for; None if the path has none."""
    if target.what == "relay":
        relay = middle_relay([node for node in path if fabric.holds_routes(node)])
        return None if relay is None else fabric.name(relay)
    cables = [cable_between(*ends) for ends in pairwise(path)]
    if not cables:
        return None
    if target.what == "redundant cable":
        return fabric.cable_name(redundant_cable(cables, fabric))
    return fabric.cable_name(cables[len(cables) // 2])


def pair_across(cable: Cable, fabric: Fabric, routing: str) -> tuple[int, int]:
    """Two servers whose traffic crosses the cable, or if none does, some other two."""
    network, near_end = Network(fabric), cable[0]
    if not fabric.routing_switches:
        neighbours = fabric.adjacency[near_end]
        beyond = [each for each in neighbours if cable in network.cables_along([(near_end, each)])]
        return near_end, (beyond or neighbours)[0]
    for source, target in permutations(range(fabric.servers), 2):
        if cable in network.cables_along(pairwise(route(network, source, target, routing) or ())):
            return source, target
    return 0, 1


def middle_relay(servers: Sequence[int]) -> int | None:
    return servers[len(servers) // 2] if len(servers) > 2 else None


def redundant_cable(cables: list[Cable], fabric: Fabric) -> Cable:
    """From the middle on, the first cable whose loss separates no servers; else the middle one."""
    middle = len(cables) // 2
    for cable in cables[middle:] + cables[:middle]:
        if len(Network(fabric, frozenset([cable])).parts) == 1:
            return cable
    return cables[middle]
