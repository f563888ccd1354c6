"""The three-layer fat-tree, in which only switches relay."""

from collections.abc import Sequence

from cellring.errors import InputError
from cellring.topologies.model.digits import DottedFabric
from cellring.topologies.model.fabric import Point
from cellring.topologies.model.rows import place_in_rows

MAX_K = 96


class FatTree(DottedFabric):
    """k pods of k-port switches, with k^3/4 servers that have one cable each.

    A pod has k/2 edge switches and k/2 aggregation switches, and (k/2)^2 core switches join the
    pods. Switches are numbered in that order of layers. A server's label is `pod.edge.place`.

    Args:
        k: Ports on a switch: an even number from 2 to 96.

    Raises:
        InputError: `k` is odd or out of range.

    >>> tree = FatTree(4)
    >>> tree.servers, tree.switches, tree.names(tree.attached(tree.node("w8")))
    (16, 20, ['w0', 'w1', 'w16', 'w17'])
    """

    example = "fattree,4"
    diameter = 6
    no_cycle_because = "each server has only one cable"

    def __init__(self, k: int) -> None:
        self.spec = f"fattree,{k}"
        if k % 2 or not 2 <= k <= MAX_K:
            raise InputError(f"{self.spec}: k must be even, from 2 to {MAX_K}; try {self.example}")
        self._half = half = k // 2
        self.radices = [half, half, k]
        self.servers = k * half * half
        self._edge = range(self.servers, self.servers + k * half)
        self._aggregation = range(self._edge.stop, self._edge.stop + k * half)
        self._core = range(self._aggregation.stop, self._aggregation.stop + half * half)
        self.switches = self.routing_switches = self._core.stop - self.servers
        self.cable_count = 3 * self.servers
        self.connectivity = 1

    def attached(self, node: int) -> Sequence[int]:
        """Downwards first, then upwards."""
        if self.is_server(node):
            return [self._edge[node // self._half]]
        if node in self._edge:
            number = self._edge.index(node)
            servers = self._group(range(self.servers), number)
            return [*servers, *self._group(self._aggregation, number // self._half)]
        if node in self._aggregation:
            pod, place = divmod(self._aggregation.index(node), self._half)
            return [*self._group(self._edge, pod), *self._group(self._core, place)]
        place = self._core.index(node) // self._half
        return self._aggregation[place :: self._half]

    def _group(self, layer: range, number: int) -> range:
        """One of the runs of k/2 nodes that make up a layer."""
        return layer[number * self._half : (number + 1) * self._half]

    def position(self, node: int) -> Point:
        """A row for each layer, with the servers at the bottom."""
        return place_in_rows(node, [range(self.servers), self._edge, self._aggregation, self._core])
