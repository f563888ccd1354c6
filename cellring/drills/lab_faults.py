"""Brings a lab back to the faults that a drill found in it."""

from cellring.lab.api import Lab
from cellring.lab.requests import CONTROLLER, FaultRecord
from cellring.topologies import Network


def faults_found(lab: Lab) -> FaultRecord:
    """The lab's faults. Cables that were taken down by hand are first put on its record."""
    fabric = lab.fabric
    cut = Network.without(fabric, lab.status(read_bridges=False)["faults"]).cut
    by_hand = cut - fabric.cut_by(lab.faults().components)
    lab.fail(*map(fabric.cable_name, by_hand))
    return lab.faults()


def return_to(found: FaultRecord, lab: Lab) -> float:
    """Restore what has been failed since, fail what has been restored, and return the time."""
    now, name = lab.faults(), lab.fabric.component_name
    added = (now.failed - found.failed) | (now.silenced - found.silenced)
    to_restore = [name(each) for each in added]
    if now.controller_is_stopped and not found.controller_is_stopped:
        to_restore.append(CONTROLLER)
    at = lab.restore(*to_restore)

    now = lab.faults()
    lab.fail(*map(name, found.failed - now.failed))
    lab.fail(*map(name, found.silenced - now.silenced), silent=True)
    if found.controller_is_stopped:
        lab.fail(CONTROLLER)
    return at
