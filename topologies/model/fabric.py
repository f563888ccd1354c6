"""`Fabric`, the base of every family, and the constants that go with it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from cellring.topologies.model.addressing import MAC_BASE, PORT_MAC_PREFIX, Addressing
from cellring.topologies.model.cable_settings import Cables
from cellring.topologies.model.naming import Naming
from cellring.topologies.model.theory import Theory
from cellring.topologies.model.wiring import HOST_PORT, MAX_SERVERS, MAX_WIRED, Cable, cable_between

__all__ = [
    "HOST_PORT",
    "MAC_BASE",
    "MAX_SERVERS",
    "MAX_WIRED",
    "PORT_MAC_PREFIX",
    "Cable",
    "Fabric",
    "Point",
    "cable_between",
]

Point = tuple[float, float]


class Fabric(Naming, Addressing, Cables, Theory, ABC):
    """A network of servers, which may relay for each other, and switches.

    `Wiring` has its nodes, cables and ports, `Naming` their names, and `Addressing` their
    addresses. `Cables` has each cable's own bandwidth, delay and weight, if it has any. `Theory`
    has what a family's paper may add, such as its own routing.

    A family sets `spec`, `servers` and `switches`, and defines `attached`, `label`, `labelled`
    and `position`.

    >>> import cellring
    >>> dcell = cellring.fabric("dcell,4,1")
    >>> server = dcell.server("4.3")
    >>> dcell.name(server), dcell.ip(server), dcell.names(dcell.attached(server))
    ('h19', '10.0.19.1', ['w4', 'h15'])
    """

    notes: Sequence[str] = ()
    """What had to be changed to make a user's graph a fabric."""

    @abstractmethod
    def position(self, node: int) -> Point:
        """Where to draw a server or switch, at any scale."""

    def coordinates(self, node: int) -> dict[str, float]:
        """Its `Longitude` and `Latitude`, if it has a place on a map."""
        return {}
