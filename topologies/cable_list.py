"""Settings for chosen cables of any fabric, as a drill file's `cables:` or Python gives them."""

from collections.abc import Iterable, Mapping
from typing import Any

from cellring.errors import InputError, listed
from cellring.topologies.model.cable_settings import CableSettings
from cellring.topologies.model.fabric import Fabric

CableEntry = Mapping[str, Any]


def with_cables(fabric: Fabric, entries: Iterable[CableEntry]) -> Fabric:
    """A copy of the fabric in which some cables have settings of their own.

    Args:
        fabric: It is not changed.
        entries: Each has `cables`, which is one name or a list, and any of `bandwidth`, `delay`,
            `loss`, `queue` and `weight`. A server, switch or pattern stands for all its cables.
            Where entries give a cable the same setting, the last wins.

    Raises:
        InputError: A name, key or value is wrong.

    >>> import cellring
    >>> entries = [{"cables": "h0-h1", "weight": 5}]
    >>> cellring.route(with_cables(cellring.fabric("hypercube,2"), entries), "h0", "h1")
    ['h0', 'h2', 'h3', 'h1']
    """
    for entry in entries:
        if not isinstance(entry, Mapping) or not entry.get("cables"):
            raise InputError("give a list of entries like {'cables': 'h0-h1', 'loss': '1%'}")
        given = CableSettings.checked({key: entry[key] for key in entry if key != "cables"})
        if given == CableSettings():
            raise InputError(f"give the cables at least one of {', '.join(CableSettings._fields)}")
        named = [each for name in listed(entry["cables"]) for each in fabric.components(name)]
        changed = {
            cable: given.or_else(fabric.settings_of(cable)) for cable in fabric.cut_by(named)
        }
        fabric = fabric.with_settings({**fabric.cable_settings, **changed})
        if given.delay:
            fabric.insists_on_delays = True
    return fabric
