"""Verifies and traces the rules that a lab's bridges really hold."""

from collections.abc import Callable, Collection, Iterator

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.updates.versions import loadable
from cellring.errors import InputError
from cellring.lab.channel import Message
from cellring.lab.client import Lab
from cellring.lab.options import LabError
from cellring.rules.fields import ICMP
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import Listing, parse_listing
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Rules, differing, differing_groups
from cellring.topologies import Cable, Network
from cellring.verifier import diagnosis, verdict
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ipv4

_PING = ipv4("ping", nw_proto=ICMP, tp_src=8, tp_dst=0)


def trace(lab: Lab, source: str, target: str) -> Message:
    fabric = lab.fabric
    ends = fabric.server(source), fabric.server(target)
    if ends[0] == ends[1]:
        raise InputError(f"a trace needs two different servers, not {source} twice")

    def listing_of(node: int) -> Listing:
        listing = parse_listing(fabric.bridge(node), *lab.dumps([node])[0])
        for what in listing.not_modelled:
            raise NotModelledError(what)
        return listing

    try:
        return diagnosis.trace(_model(lab, lab.status(), listing_of), _PING, *ends)
    except NotModelledError as what:
        raise LabError(f"cannot trace through what the verifier does not model: {what}") from None


def verify(lab: Lab, failures: int, only: Collection[str]) -> Message:
    fabric, status = lab.fabric, lab.status()
    if status["controller"] == "running" and not status["unreachable"]:
        status = lab.wait_converged()  # bridges dumped in mid-update would not agree
    dumps = lab.dumps(fabric.nodes)
    listings = [parse_listing(fabric.bridge(node), *dump) for node, dump in enumerate(dumps)]
    result = verdict.verify(_model(lab, status, listings.__getitem__), failures, only)
    return {
        **result,
        "differences": _differences(lab, status, listings) if lab.options.is_ours else None,
    }


def _differences(lab: Lab, status: Message, listings: list[Listing]) -> list[str]:
    """Where the bridges differ from what the controller last meant them to hold."""
    compiler = Compiler(lab.fabric, lab.options.policy)
    intended = loadable(compiler, _cables(status["planned_cut"]), status["version"] or 0)
    return [
        f"{lab.fabric.bridge(node)}: {difference}"
        for node, listing in enumerate(listings)
        for difference in _compared(listing, intended[node])
    ]


def _compared(held: Listing, intended: Rules) -> Iterator[str]:
    for where, actions in sorted(differing(held.rules.flows, intended.flows).items()):
        if where in held.rules.flows:
            yield f"{'extra' if actions is None else 'changed'} flow {held.describe(where)}"
        elif actions is not None:
            yield f"missing flow {render.flow(where, actions)}"
    for number, (found, wanted) in sorted(
        differing_groups(held.rules.groups, intended.groups).items()
    ):
        yield f"{'changed' if found and wanted else 'extra' if found else 'missing'} group {number}"
    yield from (f"extra rule at {what}" for what in held.not_modelled)


def _model(lab: Lab, status: Message, listing_of: Callable[[int], Listing]) -> Model:
    return Model(
        Network(lab.fabric, _cables(status["cut"])), listing_of, _cables(status["unnoticed"])
    )


def _cables(pairs: list[list[int]]) -> frozenset[Cable]:
    return frozenset((a, b) for a, b in pairs)
