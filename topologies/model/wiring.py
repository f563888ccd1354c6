"""A fabric's nodes, the cables between them, and the ports that those cables use."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

from cellring.errors import InputError
from cellring.topologies.algorithms.connectivity import cable_connectivity
from cellring.topologies.algorithms.traversal import Adjacency, Neighbours

HOST_PORT = 1
MAX_SERVERS = 2**62  # so that node numbers fit machine integers
MAX_WIRED = 250_000  # servers whose whole cabling we will hold in memory

Cable = tuple[int, int]
"""The two nodes that a cable joins, lower first."""


def cable_between(a: int, b: int) -> Cable:
    return (a, b) if a < b else (b, a)


class Wiring(ABC):
    """Nodes are numbers: servers from 0, then routing switches, then mini-switches.

    Only a server has a host. Servers and routing switches are the *routers*, which hold routes.
    A mini-switch holds none, so it may be cabled only to routers.

    A family describes its wiring one node at a time, so a fabric of millions of servers costs
    nothing until all its cables are wanted.
    """

    spec: str
    servers: int
    switches: int = 0
    routing_switches: int = 0
    """How many of the `switches` hold routes."""

    @abstractmethod
    def attached(self, node: int) -> Sequence[int]:
        """The nodes at the far ends of this node's cables, in port order."""

    @property
    def nodes(self) -> range:
        return range(self.servers + self.switches)

    @property
    def routers(self) -> int:
        return self.servers + self.routing_switches

    def holds_routes(self, node: int) -> bool:
        return node < self.routers

    def is_server(self, node: int) -> bool:
        return node < self.servers

    def require_at_most(self, limit: int, job: str) -> None:
        """Raise `InputError` if there are more than `limit` servers, naming the `job`."""
        if self.servers > limit:
            raise InputError(
                f"{self.spec} has {self.servers:,} servers, and {job} takes at most {limit:,}: "
                "choose a smaller size"
            )

    @cached_property
    def cabling(self) -> Adjacency:
        """`attached` for every node."""
        self.require_at_most(MAX_WIRED, "work on the whole cabling")
        return [self.attached(node) for node in self.nodes]

    @cached_property
    def cables(self) -> list[Cable]:
        return [(a, b) for a, far_ends in enumerate(self.cabling) for b in far_ends if a < b]

    @cached_property
    def adjacency(self) -> Adjacency:
        """For every router, the routers one hop away."""
        attached = self.cabling.__getitem__
        return [self.one_hop_from(router, attached) for router in range(self.routers)]

    @cached_property
    def cable_count(self) -> int:
        return len(self.cables)

    @cached_property
    def connectivity(self) -> int:
        """The fewest cables whose loss separates two routers."""
        return cable_connectivity(self.cabling, self.routers)

    def one_hop_from(self, router: int, attached: Neighbours) -> list[int]:
        """The routers reached over one of the usable cables, or through one mini-switch."""
        reached: list[int] = []
        routers = self.routers
        for node in attached(router):
            if node < routers:
                reached.append(node)
            else:
                reached.extend(attached(node))
        return [other for other in dict.fromkeys(reached) if other != router]

    def cables_of(self, node: int) -> list[Cable]:
        return [cable_between(node, far) for far in self.attached(node)]

    def cut_by(self, components: Iterable[int | Cable]) -> frozenset[Cable]:
        """The cables that go down when these cables, servers and switches fail."""
        cut: set[Cable] = set()
        for component in components:
            if isinstance(component, int):
                cut.update(self.cables_of(component))
            else:
                cut.add(component)
        return frozenset(cut)

    def ports(self, node: int) -> dict[int, int]:
        """For each port of the node's bridge that has a cable, the node at its far end."""
        return dict(enumerate(self.cabling[node], self._first_cabled_port(node)))

    def port(self, node: int, far: int) -> int:
        """The port of the node's bridge whose cable leads to `far`."""
        return self.cabling[node].index(far) + self._first_cabled_port(node)

    def _first_cabled_port(self, node: int) -> int:
        return HOST_PORT + 1 if self.is_server(node) else 1
