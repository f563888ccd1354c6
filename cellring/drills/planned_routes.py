"""The routes of the streams that suffered most, and the rings, worked out once a round is over.

Only then is it known which streams those are, and it is too late to trace them. But a plan is a
function of the faults, so wherever the controller knew the faults its plan can be found again.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from cellring.controller.planning.rings import rings
from cellring.controller.planning.single_route import route
from cellring.drills.record import RoundRecord
from cellring.drills.targets import routes_are_predictable
from cellring.lab.options import LabOptions
from cellring.lab.requests import FaultRecord
from cellring.pictures.layout import names_along
from cellring.reports.ranking import MAX_PATHS, harm, is_harmed
from cellring.reports.result import Figures
from cellring.topologies import Cable, Network

MAX_PERIODS = 200  # of a round


def routes_of_the_worst(
    record: RoundRecord, traffic: Sequence[Sequence[Figures]], options: LabOptions
) -> dict[int, dict[str, list[str]]]:
    """For each period, the routes of the streams that it or the next event hurt most.

    Args:
        traffic: the streams' figures before the first event, and then after each.
    """
    if not routes_are_predictable(options):
        return {}
    ends = {
        stream.name: (stream.packets.source, stream.packets.target)
        for stream in record.plan.streams
        if stream.packets.target is not None
    }
    routes: dict[int, dict[str, list[str]]] = {}
    for period, network in _planned_networks(record, options):
        routes[period] = {}
        for figures in traffic[period : period + 2]:
            harmed = [each for each in figures if is_harmed(each) and each["name"] in ends]
            for each in sorted(harmed, key=harm, reverse=True)[:MAX_PATHS]:
                if routers := route(network, *ends[each["name"]], options.routing):
                    routes[period][each["name"]] = names_along(network, pairwise(routers))
    return routes


def rings_not_seen(record: RoundRecord, options: LabOptions) -> dict[int, list[list[str]]]:
    """The nodes along each ring, for the periods that fell between the round's snapshots."""
    if not options.is_ours or not record.snapshots:
        return {}
    count = options.policy.rings
    by_cut: dict[frozenset[Cable], list[list[str]]] = {}  # a flap returns to the same few
    planned = {}
    for period, network in _planned_networks(record, options):
        if period in record.snapshots:
            continue
        if network.cut not in by_cut:
            found = [ring for number in range(count) for ring in rings(network, number, count)]
            by_cut[network.cut] = [names_along(network, ring.steps()) for ring in found]
        planned[period] = by_cut[network.cut]
    return planned


def _planned_networks(record: RoundRecord, options: LabOptions) -> Iterator[tuple[int, Network]]:
    """The periods in which the controller knew the faults, each with its network."""
    states = [(record.network, record.faults), *((e.network, e.faults) for e in record.events)]
    for period, (network, faults) in enumerate(states[:MAX_PERIODS]):
        if faults is not None and _are_known(faults, options):
            yield period, network


def _are_known(faults: FaultRecord, options: LabOptions) -> bool:
    """Whether the controller can have planned for them all."""
    is_any_silent = bool(faults.silenced or faults.one_way)
    return not faults.controller_is_stopped and (options.bfd is not None or not is_any_silent)
