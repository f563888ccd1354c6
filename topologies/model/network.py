"""What remains of a fabric when some of its cables are cut."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from cellring.errors import listed
from cellring.topologies.algorithms.traversal import Adjacency, distances_from
from cellring.topologies.algorithms.weighted import Costs
from cellring.topologies.model.fabric import Cable, Fabric, cable_between


@dataclass(frozen=True)
class Network:
    """A fabric less the cables in `cut`.

    Cables are the only fault: a dead server or switch is one whose cables are all cut, which is
    also all that its neighbours can see of it.
    """

    fabric: Fabric
    cut: frozenset[Cable] = frozenset()

    @classmethod
    def without(cls, fabric: Fabric, names: Iterable[str]) -> "Network":
        """The fabric after the named cables, servers and switches have failed."""
        failed = [component for name in listed(names) for component in fabric.components(name)]
        return cls(fabric, fabric.cut_by(failed))

    def attached(self, node: int) -> Sequence[int]:
        far_ends = self.fabric.attached(node)
        if node not in self._damaged:
            return far_ends
        return [far for far in far_ends if cable_between(node, far) not in self.cut]

    def neighbours(self, server: int) -> Sequence[int]:
        """The routers one hop away."""
        # The whole adjacency is quicker once it is cached, but a huge fabric never builds it.
        if "adjacency" in vars(self):
            return self.adjacency[server]
        return self.fabric.one_hop_from(server, self.attached)

    @cached_property
    def cabling(self) -> Adjacency:
        cabling = list(self.fabric.cabling)
        for node in self._damaged:
            cabling[node] = self.attached(node)
        return cabling

    @cached_property
    def adjacency(self) -> Adjacency:
        fabric = self.fabric
        adjacency = list(fabric.adjacency)
        for node in self._damaged:
            affected = [node] if fabric.holds_routes(node) else fabric.cabling[node]
            for server in affected:
                adjacency[server] = fabric.one_hop_from(server, self.cabling.__getitem__)
        return adjacency

    @cached_property
    def parts(self) -> list[set[int]]:
        """The sets of servers that can still reach each other, largest first."""
        return [set(filter(self.fabric.is_server, part)) for part in self.router_parts]

    @cached_property
    def router_parts(self) -> list[set[int]]:
        """Each of the `parts`, with the routing switches that it can reach."""
        parts: list[set[int]] = []
        unseen = set(range(self.fabric.servers))
        for server in range(self.fabric.servers):
            if server in unseen:
                parts.append(set(distances_from(server, self.adjacency)))
                unseen -= parts[-1]
        return sorted(parts, key=lambda part: sum(map(self.fabric.is_server, part)), reverse=True)

    @cached_property
    def dead(self) -> list[int]:
        """The servers and switches with no cable left."""
        return [node for node in sorted(self._damaged) if not self.attached(node)]

    @cached_property
    def failed(self) -> list[int | Cable]:
        """The dead servers and switches, then the cut cables that belong to none of them."""
        return [*self.dead, *sorted(self.cut - self.fabric.cut_by(self.dead))]

    def faults(self) -> list[str]:
        """The names of `failed`."""
        return [self.fabric.component_name(each) for each in self.failed]

    def links(self, server: int, neighbour: int) -> list[int]:
        """The nodes that a hop passes, ends included: a direct cable, or else a shared switch.

        Where cables have weights, it is the lightest of those ways.
        """
        mine, theirs = self.cabling[server], self.cabling[neighbour]
        if self.fabric.is_weighted:
            switches = sorted(node for node in mine if node >= self.fabric.routers)
            ways = [[server, neighbour]] if neighbour in mine else []
            ways += [[server, switch, neighbour] for switch in switches if switch in theirs]
            return min(ways, key=self._cost_along)
        if neighbour in mine:
            return [server, neighbour]
        shared = (node for node in mine if node >= self.fabric.routers and node in theirs)
        return [server, min(shared), neighbour]

    @cached_property
    def hop_costs(self) -> Costs:
        """For each server, the cost of the hop to each of its neighbours."""
        return [
            {other: self._cost_along(self.links(server, other)) for other in neighbours}
            for server, neighbours in enumerate(self.adjacency)
        ]

    def _cost_along(self, nodes: list[int]) -> int:
        return sum(self.fabric.cost(*ends) for ends in pairwise(nodes))

    def cables_along(self, hops: Iterable[tuple[int, int]]) -> list[Cable]:
        return [cable_between(*ends) for hop in hops for ends in pairwise(self.links(*hop))]

    @cached_property
    def _damaged(self) -> set[int]:
        """The nodes at the ends of cut cables."""
        return {node for cable in self.cut for node in cable}
