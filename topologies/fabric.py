"""The fabric model: servers, switches and cables, with their names, ports and addresses."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from topologies.errors import InputError
from topologies.ring import Ring

Cable = tuple[int, int]
"""The two nodes that a cable joins, lower first."""

Adjacency = Sequence[Sequence[int]]
"""For each node, the nodes next to it."""

HOST_PORT = 1
MAC_BASE = 0x02_00_00_00_00_00  # locally administered
MAX_SERVERS = 2**62  # so that node numbers fit machine integers
MAX_WIRED = 250_000  # servers whose whole cabling we will hold in memory


def cable_between(a: int, b: int) -> Cable:
    return (a, b) if a < b else (b, a)


class Fabric(ABC):
    """A network in which servers relay for each other and switches only join servers.

    Nodes are numbers: servers from 0, then switches. A family describes its wiring one node at
    a time, so a fabric of millions of servers costs nothing until all its cables are wanted.
    """

    example: str
    """A spec of this family, for error messages."""

    spec: str
    servers: int
    switches: int = 0
    cable_count: int
    connectivity: int
    """The fewest cables whose loss separates two servers."""

    diameter: int | None = None
    """In hops, where a formula gives it."""

    # What each family defines

    @abstractmethod
    def attached(self, node: int) -> Sequence[int]:
        """The nodes at the far ends of this node's cables, in port order."""

    @abstractmethod
    def label(self, server: int) -> str:
        """The server's name in the family's paper."""

    @abstractmethod
    def labelled(self, label: str) -> int | None:
        """The server with this label, if there is one."""

    @abstractmethod
    def ring(self) -> Ring:
        """The broadcast ring of the undamaged fabric."""

    def hamiltonian_path(self, first: int, last: int) -> list[int] | None:
        """A path through every server, if the family has a construction for these ends."""
        return None

    def distance(self, source: int, target: int) -> int | None:
        """Hops between two servers, if the family has a formula."""
        return None

    def address(self, server: int) -> int:
        """The number in the server's MAC and IP address.

        Addresses rise with the server's number, and clearing the lowest set bit of one must
        give another: prefix rules rely on both.
        """
        return server

    # Wiring

    @property
    def nodes(self) -> range:
        return range(self.servers + self.switches)

    def is_server(self, node: int) -> bool:
        return node < self.servers

    def require_at_most(self, limit: int, job: str) -> None:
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
        """For every server, the servers one hop away."""
        attached = self.cabling.__getitem__
        return [self.one_hop_from(server, attached) for server in range(self.servers)]

    def one_hop_from(self, server: int, attached: Callable[[int], Sequence[int]]) -> list[int]:
        """The servers reached over one cable or through one switch, given the usable cables."""
        reached: list[int] = []
        for node in attached(server):
            reached += [node] if node < self.servers else attached(node)
        return [other for other in dict.fromkeys(reached) if other != server]

    def cables_of(self, node: int) -> list[Cable]:
        return [cable_between(node, far) for far in self.attached(node)]

    def ports(self, node: int) -> dict[int, int]:
        """For each port of the node's bridge that has a cable, the node at its far end."""
        return dict(enumerate(self.cabling[node], self._first_port(node)))

    def port(self, node: int, far: int) -> int:
        return self.cabling[node].index(far) + self._first_port(node)

    def _first_port(self, node: int) -> int:
        return HOST_PORT + 1 if self.is_server(node) else 1

    # Names and addresses

    def name(self, node: int) -> str:
        return f"h{node}" if self.is_server(node) else f"w{node - self.servers}"

    def names(self, nodes: Iterable[int]) -> list[str]:
        return [self.name(node) for node in nodes]

    def bridge(self, node: int) -> str:
        return f"s{node}" if self.is_server(node) else self.name(node)

    def cable_name(self, cable: Cable) -> str:
        return "-".join(self.names(cable))

    def interface(self, node: int, far: int) -> str:
        return f"{self.bridge(node)}-eth{self.port(node, far)}"

    def dpid(self, node: int) -> int:
        return node + 1  # Open vSwitch does not accept 0

    def ip(self, server: int) -> str:
        """10.x.y.1, with the address in x.y: no server is left with the network's own address."""
        address = self.address(server)
        return f"10.{address >> 8 & 255}.{address & 255}.{1 + (address >> 16)}"

    def mac(self, server: int) -> str:
        return (MAC_BASE | self.address(server)).to_bytes(6, "big").hex(":")

    # Reading names

    def node(self, name: str) -> int:
        """The server or switch called `name`: `h3`, its bridge `s3`, `w0`, or a label."""
        node = self._named(name)
        if node is None:
            last = self.servers - 1
            switches = f", and switches w0 to w{self.switches - 1}" if self.switches else ""
            raise InputError(
                f"{self.spec} has nothing called {name!r}: use servers h0 to h{last} "
                f"(or {self.label(0)} to {self.label(last)}){switches}"
            )
        return node

    def server(self, name: str) -> int:
        node = self.node(name)
        if not self.is_server(node):
            raise InputError(f"{name} is a switch: name a server, such as h0")
        return node

    def component(self, name: str) -> int | Cable:
        """Something that can fail: a server, a switch, or a cable such as `h0-w0`."""
        one, dash, other = name.partition("-")
        if not dash:
            return self.node(name)
        a, b = self.node(one), self.node(other)
        if b not in self.attached(a):
            choices = ", ".join(map(self.cable_name, self.cables_of(a)))
            raise InputError(f"{self.spec} has no cable {name}: {one} has {choices}")
        return cable_between(a, b)

    def cut_by(self, components: Iterable[int | Cable]) -> frozenset[Cable]:
        """The cables that go dark when these cables, servers and switches fail."""
        return frozenset(
            cable
            for component in components
            for cable in (self.cables_of(component) if isinstance(component, int) else [component])
        )

    def _named(self, name: str) -> int | None:
        numbered = re.fullmatch(r"([hsw])([0-9]{1,20})", name.strip().lower())
        if not numbered:
            return self.labelled(name.strip())
        number = int(numbered[2])
        if numbered[1] == "w":
            return self.servers + number if number < self.switches else None
        return number if number < self.servers else None


def dotted(label: str, length: int) -> list[int] | None:
    """The numbers in a label such as `4.3`, if it has exactly `length` of them."""
    parts = label.split(".")
    if len(parts) == length and all(re.fullmatch("[0-9]{1,20}", part) for part in parts):
        return [int(part) for part in parts]
    return None
