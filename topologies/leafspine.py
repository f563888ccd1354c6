"""The two-layer Clos network, in which only switches relay."""

from collections.abc import Sequence

from cellring.errors import InputError
from cellring.topologies.model.digits import DottedFabric
from cellring.topologies.model.fabric import Point
from cellring.topologies.model.rows import place_in_rows

MAX_SIZE = 256


class LeafSpine(DottedFabric):
    """Every leaf switch is cabled to every spine switch, and to its own servers.

    The leaves are numbered before the spines. A server's label is `leaf.place`.

    Args:
        leaves: From 2 to 256.
        spines: From 1 to 256.
        hosts: The servers on each leaf, from 1 to 256.

    Raises:
        InputError: A size is out of range.

    >>> clos = LeafSpine(4, 2, 3)
    >>> clos.servers, clos.switches, clos.names(clos.attached(clos.node("w1")))
    (12, 6, ['h3', 'h4', 'h5', 'w4', 'w5'])
    """

    example = "leafspine,4,2,4"
    diameter = 4
    no_cycle_because = "each server has only one cable"

    def __init__(self, leaves: int, spines: int, hosts: int) -> None:
        self.spec = f"leafspine,{leaves},{spines},{hosts}"
        if leaves < 2 or min(spines, hosts) < 1 or max(leaves, spines, hosts) > MAX_SIZE:
            raise InputError(
                f"{self.spec}: leaves must be 2 to {MAX_SIZE}, and spines and hosts 1 to "
                f"{MAX_SIZE}; try {self.example}"
            )
        self._hosts, self.radices = hosts, [hosts, leaves]
        self.servers = leaves * hosts
        self._leaves = range(self.servers, self.servers + leaves)
        self._spines = range(self._leaves.stop, self._leaves.stop + spines)
        self.switches = self.routing_switches = leaves + spines
        self.cable_count = self.servers + leaves * spines
        self.connectivity = 1

    def attached(self, node: int) -> Sequence[int]:
        """Downwards first, then upwards."""
        if self.is_server(node):
            return [self._leaves[node // self._hosts]]
        if node in self._spines:
            return self._leaves
        first = self._leaves.index(node) * self._hosts
        return [*range(first, first + self._hosts), *self._spines]

    def position(self, node: int) -> Point:
        """A row for each layer, with the servers at the bottom."""
        return place_in_rows(node, [range(self.servers), self._leaves, self._spines])
