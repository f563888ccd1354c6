"""A lab's faults: those that a drill found, their names, and the way back to them."""

from collections.abc import Iterable
from functools import partial

from cellring.lab.api import Lab
from cellring.lab.fault_names import Site, site_name
from cellring.lab.requests import CONTROLLER, FaultRecord
from cellring.reports.result import Faults
from cellring.topologies import Fabric, Network
from cellring.topologies.model.cable_settings import in_words


def faults_found(lab: Lab) -> FaultRecord:
    """The lab's faults. Cables that were taken down by hand are first put on its record."""
    fabric = lab.fabric
    cut = Network.without(fabric, lab.status(read_bridges=False)["faults"]).cut
    by_hand = cut - fabric.cut_by(lab.faults().components)
    lab.fail(*map(fabric.cable_name, by_hand))
    return lab.faults()


def named_faults(faults: FaultRecord, fabric: Fabric) -> Faults:
    def names(sites: Iterable[Site]) -> list[str]:
        return sorted(site_name(site, fabric) for site in sites)

    settings: dict[str, dict[str, str | float]] = {}
    for site, more in faults.degraded:
        settings.setdefault(site_name(site, fabric), {}).update(more.described())
    return {
        "failed": names(faults.failed),
        "silent": names(faults.silenced),
        "one_way": names(faults.one_way),
        "degraded": {name: in_words(each) for name, each in settings.items()},
        "controller_is_stopped": faults.controller_is_stopped,
    }


def return_to(found: FaultRecord, lab: Lab) -> float:
    """Restore what has been failed since, fail what has been restored, and return the time."""
    now, name = lab.faults(), partial(site_name, fabric=lab.fabric)
    added: list[Site] = [*now.failed - found.failed, *now.silenced - found.silenced]
    added += now.one_way - found.one_way
    added += [each.site for each in now.degraded if each not in found.degraded]
    to_restore = [name(each) for each in added]
    if now.controller_is_stopped and not found.controller_is_stopped:
        to_restore.append(CONTROLLER)
    at = lab.restore(*to_restore)

    remaining = lab.faults().degraded
    if remaining != found.degraded:  # all are done again, because their order matters
        lab.restore(*(name(each.site) for each in remaining))
        for site, settings in found.degraded:
            lab.degrade(name(site), **settings.given())
    now = lab.faults()
    lab.fail(*map(name, found.failed - now.failed), *map(name, found.one_way - now.one_way))
    lab.fail(*map(name, found.silenced - now.silenced), silent=True)
    if found.controller_is_stopped:
        lab.fail(CONTROLLER)
    return at
