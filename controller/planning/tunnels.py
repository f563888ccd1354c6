"""Tunnels: the paths between two servers that a frame tries in turn.

If a tunnel has more paths than there are faults, and they share no node, then all of them can
fail only because the far server is dead. That is how a bridge learns of it with no controller.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cellring.topologies import Network
from cellring.topologies.algorithms.failover import Paths, failover_paths
from cellring.topologies.algorithms.traversal import Neighbours, without

# Each path that fails at its first port nests two levels deeper, and Open vSwitch stops at 64.
# A frame can go through the paths of two tunnels before it leaves a bridge.
MAX_PATHS = 16


class Tunnel(NamedTuple):
    """It serves both directions. Between neighbours, and with nothing presumed, it is a hop."""

    lower: int
    higher: int
    presumed_dead: frozenset[int]
    """The tunnel is used only when these nodes have failed, so its paths avoid them."""

    @classmethod
    def between(cls, one: int, other: int, presumed_dead: frozenset[int] = frozenset()) -> "Tunnel":
        if one < other:
            return cls(one, other, presumed_dead)
        return cls(other, one, presumed_dead)


class PathFinder:
    """Finds the paths of each tunnel in one network, once.

    Args:
        network: The fabric and its faults.
        limit: The most paths that a tunnel may have.
        known: Paths that need not be searched for.
    """

    def __init__(self, network: Network, limit: int, known: Mapping[Tunnel, Paths]) -> None:
        self.network, self._limit, self._found = network, limit, dict(known)
        self.most_faults = 0
        """How many faults to provide for. Even a fabric that one fault can split gets one."""
        if limit > 1:
            self.most_faults = max(1, min(limit, network.fabric.connectivity) - 1)

    def paths(self, tunnel: Tunnel) -> Paths:
        """Node paths from the lower server to the higher. For a hop, the direct one is first."""
        paths = self._found.get(tunnel)
        if paths is None:
            paths = self._found[tunnel] = self._search(tunnel)
        return paths

    def is_hop(self, tunnel: Tunnel) -> bool:
        return not tunnel.presumed_dead and tunnel.higher in self.network.adjacency[tunnel.lower]

    def cabling_without(self, dead: frozenset[int]) -> Neighbours:
        return without(self.network.cabling.__getitem__, dead)

    def _search(self, tunnel: Tunnel) -> Paths:
        lower, higher, dead = tunnel
        attached = self.cabling_without(dead)
        if dead:
            faults_left = self.most_faults - len(dead)
            return failover_paths(attached, lower, higher, limit=faults_left + 1)
        direct = self.network.links(lower, higher) if self.is_hop(tunnel) else []
        return failover_paths(attached, lower, higher, limit=self._limit, direct=direct)
