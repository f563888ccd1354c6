"""Verifies and traces the rules that a lab's bridges really hold."""

import time
from collections.abc import Callable, Collection, Iterator

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.report import Phase
from cellring.controller.updates.versions import loadable
from cellring.errors import InputError, LabError
from cellring.lab.client import Client
from cellring.lab.options import LabOptions
from cellring.lab.requests import BridgeDump, DumpBridges, TakeSnapshot
from cellring.lab.status import Snapshot
from cellring.rules.fields import ICMP
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import Listing, parse_listing
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Rules, differing, differing_groups
from cellring.topologies import Fabric, Network
from cellring.verifier import diagnosis, verdict
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ipv4
from cellring.verifier.results import Trace, Verdict

STEADY_LIMIT = 120.0  # seconds

PortConfig = dict[int, dict[int, int]]

_PING = ipv4("ping", nw_proto=ICMP, tp_src=8, tp_dst=0)


class LabVerdict(Verdict):
    differences: list[str] | None
    """From what cellring's controller last meant the bridges to hold. None without it."""


def trace(keeper: Client, fabric: Fabric, options: LabOptions, source: str, target: str) -> Trace:
    """Bridges that are read at different moments of an update may disagree, and so seem to drop."""
    for seen in _until_steady(keeper, options):
        result = _trace_once(keeper, fabric, options, seen, source, target)
        if result["delivered"]:
            break
    return result


def _until_steady(keeper: Client, options: LabOptions) -> Iterator[Snapshot]:
    """Yield again whenever our controller was at work during the caller's last reading."""
    seen = keeper.ask(TakeSnapshot(read_bridges=False))
    deadline = time.monotonic() + STEADY_LIMIT
    while True:
        yield seen
        before, seen = seen, keeper.ask(TakeSnapshot(read_bridges=False))
        was_still = before.report == seen.report and not _is_updating(seen)
        if was_still or not options.is_ours:
            return
        while _is_updating(seen) and time.monotonic() < deadline:
            time.sleep(0.02)
            seen = keeper.ask(TakeSnapshot(read_bridges=False))
        if time.monotonic() > deadline:
            raise LabError("the controller keeps changing the rules: try again when it has settled")


def _is_updating(seen: Snapshot) -> bool:
    return seen.controller == "running" and seen.report.phase not in (Phase.IDLE, Phase.WAITING)


def _trace_once(
    keeper: Client, fabric: Fabric, options: LabOptions, seen: Snapshot, source: str, target: str
) -> Trace:
    ends = fabric.server(source), fabric.server(target)
    if ends[0] == ends[1]:
        raise InputError(f"a trace needs two different servers, not {source} twice")

    # Only the bridges that the ping reaches are read, each as it gets there.
    port_config: PortConfig = {node: {} for node in fabric.nodes}

    def listing_of(node: int) -> Listing:
        (dump,) = keeper.ask(DumpBridges([node]))
        listing, port_config[node] = _listing(fabric, node, dump), dump.port_config
        if listing.not_modelled:
            raise NotModelledError(next(iter(listing.not_modelled)))
        return listing

    model = _model(fabric, options, seen, listing_of, port_config)
    try:
        return diagnosis.trace(model, _PING, *ends)
    except NotModelledError as what:
        raise LabError(f"cannot trace through what the verifier does not model: {what}") from None


def verify(
    keeper: Client,
    fabric: Fabric,
    options: LabOptions,
    failures: int,
    only: Collection[str],
    of: str,
) -> LabVerdict:
    for each in _until_steady(keeper, options):
        seen, dumps = each, keeper.ask(DumpBridges(list(fabric.nodes)))
    listings = [_listing(fabric, node, dump) for node, dump in enumerate(dumps)]
    port_config = {node: dump.port_config for node, dump in enumerate(dumps)}
    model = _model(fabric, options, seen, listings.__getitem__, port_config)
    differences = _differences(fabric, options, seen, listings) if options.is_ours else None
    return {**verdict.verify(model, failures, only, of), "differences": differences}


def _listing(fabric: Fabric, node: int, dump: BridgeDump) -> Listing:
    return parse_listing(fabric.bridge(node), dump.flows, dump.groups)


def _model(
    fabric: Fabric,
    options: LabOptions,
    seen: Snapshot,
    listing_of: Callable[[int], Listing],
    port_config: PortConfig,
) -> Model:
    unnoticed = seen.cut - seen.noticeable(options)
    return Model(Network(fabric, seen.cut), listing_of, unnoticed, port_config=port_config)


def _differences(
    fabric: Fabric, options: LabOptions, seen: Snapshot, listings: list[Listing]
) -> list[str]:
    compiler = Compiler(fabric, options.policy)
    intended = loadable(compiler, seen.report.planned_cut, seen.report.version or 0)
    return [
        f"{fabric.bridge(node)}: {difference}"
        for node, listing in enumerate(listings)
        for difference in _compared(listing, intended[node])
    ]


def _compared(held: Listing, intended: Rules) -> Iterator[str]:
    for where, wanted_actions in sorted(differing(held.rules.flows, intended.flows).items()):
        if wanted_actions is None:
            yield f"extra flow {held.describe(where)}"
        elif where in held.rules.flows:
            yield f"changed flow {held.describe(where)}"
        else:
            yield f"missing flow {render.flow(where, wanted_actions)}"
    for number in sorted(differing_groups(held.rules.groups, intended.groups)):
        if number not in intended.groups:
            yield f"extra group {number}"
        elif number in held.rules.groups:
            yield f"changed group {number}"
        else:
            yield f"missing group {number}"
    for what in held.not_modelled:
        yield f"extra rule at {what}"
