"""The routes of the streams that suffered most, worked out once a round is over.

Only then is it known which streams those are, and it is too late to trace them. But a plan is a
function of the faults, so wherever the controller knew the faults its routes can be found again.
"""

from collections.abc import Sequence
from itertools import pairwise

from cellring.controller.planning.single_route import route
from cellring.drills.record import RoundRecord
from cellring.drills.targets import routes_are_predictable
from cellring.lab.options import LabOptions
from cellring.lab.requests import FaultRecord
from cellring.pictures.layout import names_along
from cellring.reports.ranking import MAX_PATHS, harm, is_harmed
from cellring.reports.result import Figures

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
    states = [(record.network, record.faults), *((e.network, e.faults) for e in record.events)]
    routes: dict[int, dict[str, list[str]]] = {}
    for period, (network, faults) in enumerate(states[:MAX_PERIODS]):
        if faults is None or not _are_known(faults, options):
            continue
        routes[period] = {}
        for figures in traffic[period : period + 2]:
            harmed = [each for each in figures if is_harmed(each) and each["name"] in ends]
            for each in sorted(harmed, key=harm, reverse=True)[:MAX_PATHS]:
                if routers := route(network, *ends[each["name"]], options.routing):
                    routes[period][each["name"]] = names_along(network, pairwise(routers))
    return routes


def _are_known(faults: FaultRecord, options: LabOptions) -> bool:
    """Whether the controller can have planned for them all."""
    is_any_silent = bool(faults.silenced or faults.one_way)
    return not faults.controller_is_stopped and (options.bfd is not None or not is_any_silent)
