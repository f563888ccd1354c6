"""What can fail or be degraded in a lab: a server, a switch, a cable, or one direction of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cellring.errors import InputError
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.wiring import cable_between


@dataclass(frozen=True)
class Direction:
    """One way along a cable, written `h3>h16`."""

    source: int
    target: int

    @classmethod
    def both(cls, cable: Cable) -> list["Direction"]:
        a, b = cable
        return [cls(a, b), cls(b, a)]

    @property
    def cable(self) -> Cable:
        return cable_between(self.source, self.target)


Site = int | Cable | Direction
"""Where a fault is."""


def sites_called(name: str, fabric: Fabric) -> Sequence[Site]:
    """Like `Fabric.components`, but `A>B` is a direction, unless a node has that very label."""
    if ">" not in name or fabric.labelled(name) is not None:
        return fabric.components(name)
    before, _, after = name.partition(">")
    try:
        way = Direction(fabric.node(before), fabric.node(after))
    except InputError as not_a_direction:
        try:
            return fabric.components(name)  # a cable or pattern, among labels that contain `>`
        except InputError:
            raise not_a_direction from None
    fabric.cable(fabric.cable_name((way.source, way.target)))  # raises if there is none
    return [way]


def site_name(site: Site, fabric: Fabric) -> str:
    if isinstance(site, Direction):
        return ">".join(fabric.names([site.source, site.target]))
    return fabric.component_name(site)


def directions_of(sites: Iterable[Site], fabric: Fabric) -> set[Direction]:
    """A server or switch stands for both directions of all its cables."""
    ways = set()
    for site in sites:
        if isinstance(site, Direction):
            ways.add(site)
        else:
            for cable in fabric.cut_by([site]):
                ways.update(Direction.both(cable))
    return ways
