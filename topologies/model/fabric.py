"""The fabric model: servers, switches and cables, with their names, ports and addresses."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cached_property

from cellring.errors import InputError, require_name
from cellring.topologies.algorithms.disjoint import cable_disjoint
from cellring.topologies.algorithms.traversal import Adjacency as Adjacency
from cellring.topologies.algorithms.traversal import Neighbours
from cellring.topologies.model.theory import Cable as Cable
from cellring.topologies.model.theory import Point, Theory

HOST_PORT = 1
MAC_BASE = 0x02_00_00_00_00_00  # locally administered
PORT_MAC_PREFIX = "0a:ce:11:"
MAX_SERVERS = 2**62  # so that node numbers fit machine integers
MAX_WIRED = 250_000  # servers whose whole cabling we will hold in memory


def cable_between(a: int, b: int) -> Cable:
    return (a, b) if a < b else (b, a)


class Fabric(Theory, ABC):
    """A network in which servers relay for each other and switches only join servers.

    Nodes are numbers: servers from 0, then switches. A family describes its wiring one node at
    a time, so a fabric of millions of servers costs nothing until all its cables are wanted.
    """

    spec: str
    switches: int = 0
    notes: Sequence[str] = ()
    """What had to be changed to make a user's graph a fabric."""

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
    def position(self, node: int) -> Point:
        """Where to draw a server or switch, at any scale."""

    def coordinates(self, node: int) -> dict[str, float]:
        """Its `Longitude` and `Latitude`, if it has a place on a map."""
        return {}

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

    @cached_property
    def cable_count(self) -> int:
        return len(self.cables)

    @cached_property
    def connectivity(self) -> int:
        """The fewest cables whose loss separates two servers. Any such cut separates a hop."""
        attached, fewest = self.cabling.__getitem__, len(self.cabling[0])
        for server, near in enumerate(self.adjacency):
            if fewest > 1:
                counts = (
                    len(cable_disjoint(attached, server, other, limit=fewest)) for other in near
                )
                fewest = min(counts)
        return fewest

    def one_hop_from(self, server: int, attached: Neighbours) -> list[int]:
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

    def component_name(self, component: int | Cable) -> str:
        return self.name(component) if isinstance(component, int) else self.cable_name(component)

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

    def port_mac(self, far: int) -> str:
        """A bridge port's address tells where its cable leads, so a controller can check."""
        return PORT_MAC_PREFIX + far.to_bytes(3, "big").hex(":")

    # Reading names

    def node(self, name: str) -> int:
        """The server or switch called `name`: `h3`, its bridge `s3`, `w0`, or a label."""
        node = self._named(name)
        if node is None:
            raise InputError(f"{self.spec} has nothing called {name!r}: {self._instead_of(name)}")
        return node

    def server(self, name: str) -> int:
        node = self.node(name)
        if not self.is_server(node):
            raise InputError(f"{name} is a switch: name a server, such as h0")
        return node

    def components(self, name: str) -> Sequence[int | Cable]:
        """What a name stands for: a server, a switch, a cable such as `h0-w0`, or a pattern."""
        if (node := self._named(name)) is not None:
            return [node]
        if "*" in name:
            return self.servers_like(name)
        return [self.cable(name) if "-" in name else self.node(name)]

    def servers_like(self, pattern: str) -> list[int]:
        """`01**` is a subcube and `4.*` a sub-cell or line; a plain name is that one server."""
        if "*" not in pattern or self._named(pattern) is not None:
            return [self.server(pattern)]
        one_bit_each = "*" if pattern.strip("01*") or pattern == "*" else "?"
        wanted = re.compile(translate(pattern.strip().replace("*", one_bit_each)))
        self.require_at_most(MAX_WIRED, "a pattern")
        found = [server for server in range(self.servers) if wanted.match(self.label(server))]
        if not found:
            raise InputError(
                f"no label of {self.spec} fits {pattern}: they look like {self.label(0)}"
            )
        return found

    def ends(self, name: str) -> tuple[int, int]:
        """The two nodes in `A-B`. A label may itself have dashes."""
        dashes = [at for at, letter in enumerate(name) if letter == "-"] or [len(name)]
        splits = [(name[:at], name[at + 1 :]) for at in dashes]
        known = (split for split in splits if None not in map(self._named, split))
        one, other = next(known, splits[0])
        return self.node(one), self.node(other)

    def cable(self, name: str) -> Cable:
        a, b = self.ends(name)
        if b not in self.attached(a):
            choices = ", ".join(map(self.cable_name, self.cables_of(a)[:12]))
            raise InputError(f"{self.spec} has no cable {name}: {self.name(a)} has {choices}")
        return cable_between(a, b)

    def cut_by(self, components: Iterable[int | Cable]) -> frozenset[Cable]:
        """The cables that go dark when these cables, servers and switches fail."""
        return frozenset(
            cable
            for component in components
            for cable in (self.cables_of(component) if isinstance(component, int) else [component])
        )

    def _instead_of(self, unknown_name: str) -> str:
        last = self.servers - 1
        switches = f", and switches w0 to w{self.switches - 1}" if self.switches else ""
        return f"use servers h0 to h{last} (or {self.label(0)} to {self.label(last)}){switches}"

    def _named(self, name: str) -> int | None:
        require_name(name)
        numbered = re.fullmatch(r"([hsw])([0-9]{1,20})", name.strip().lower())
        if not numbered:
            return self.labelled(" ".join(name.split()))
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
