"""How a lab stands, in the form that the page shows."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from cellring.controller.planning.policy import Policy
from cellring.lab.fault_names import Site, site_name
from cellring.lab.requests import FaultRecord, Load
from cellring.lab.status import ControllerState, Status
from cellring.pictures.layout import rings_along
from cellring.pictures.scene import Fault, FaultKind
from cellring.topologies import Fabric, Network
from cellring.topologies.model.cable_settings import in_words

BY_HAND = "taken down by hand"


class Situation(TypedDict):
    faults: list[Fault]
    rings: list[list[str]]
    controller: ControllerState
    settled: bool
    problems: list[str]
    rules: int | None
    version: int | None


def situation_of(fabric: Fabric, policy: Policy, status: Status, record: FaultRecord) -> Situation:
    network = Network.without(fabric, status["faults"])
    return Situation(
        faults=_faults(network, record),
        rings=rings_along(network, status["ring"]) if policy.rings else [],
        controller=status["controller"],
        settled=status["settled"],
        problems=status["problems"],
        rules=status["rules"],
        version=status["version"],
    )


def _faults(network: Network, record: FaultRecord) -> list[Fault]:
    """From the record, since the status cannot tell a dead server from one whose cables are cut."""
    fabric = network.fabric

    def shown(sites: Iterable[Site], kind: FaultKind, note: str = "") -> list[Fault]:
        names = sorted(site_name(site, fabric) for site in sites)
        return [Fault(name=name, kind=kind, note=note) for name in names]

    faults = [
        *shown(record.failed, "failed"),
        *shown(network.cut - fabric.cut_by(record.components), "failed", BY_HAND),
        *shown(record.silenced, "silent"),
        *shown(record.one_way, "one-way"),
    ]
    for site, settings in record.degraded:
        faults += shown([site], "degraded", in_words(settings.described()))
    return faults


def megabits_between(
    before: Mapping[str, Load], after: Mapping[str, Load], seconds: float
) -> dict[str, float]:
    """The rate on each cable that carried anything between two readings of the counters.

    >>> idle = Load(3, 300)
    >>> before = {"h0-h1": Load(0, 0), "h0-h2": idle}
    >>> megabits_between(before, {"h0-h1": Load(200, 250_000), "h0-h2": idle}, 2)
    {'h0-h1': 1.0}
    """
    carried = {cable: load.bytes - before[cable].bytes for cable, load in after.items()}
    return {
        cable: round(8 * size / seconds / 1e6, 4) for cable, size in carried.items() if size > 0
    }
