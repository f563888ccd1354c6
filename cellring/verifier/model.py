"""A fabric with rules and port settings on its bridges."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from cellring.rules.ofctl.parse import Listing
from cellring.rules.values import Actions, Bits
from cellring.rules.wire import PORT_DOWN
from cellring.topologies import Cable, Network
from cellring.topologies.model.fabric import HOST_PORT, cable_between
from cellring.verifier.action_sets import in_set_order
from cellring.verifier.faults import Fault
from cellring.verifier.tables import FlowTable, tables_of

_CACHED = 1 << 12  # sets of faults; those near one bridge are tried together


class Peer(NamedTuple):
    """What a port is cabled to."""

    cable: Cable
    node: int
    port: int


@dataclass(frozen=True)
class BridgeModel:
    node: int
    listing: Listing
    tables: dict[int, FlowTable]
    ports: tuple[int, ...]
    """The host's port, if there is one, and the cabled ports."""
    peers: dict[int, Peer]
    unnoticed: Collection[Cable]
    """Cut cables that still look live."""
    port_config: Mapping[int, int]
    """The OFPPC_* bits of each port that has any."""

    def is_host_port(self, port: int) -> bool:
        return port not in self.peers and port in self.ports

    @cached_property
    def bucket_actions(self) -> dict[int, list[Actions]]:
        """For each group, what each of its buckets does, in the order in which it does it."""
        return {
            number: [in_set_order(bucket.actions) for bucket in group.buckets]
            for number, group in self.listing.rules.groups.items()
        }

    @cached_property
    def ports_set_down(self) -> set[int]:
        return {port for port, bits in self.port_config.items() if bits & PORT_DOWN}


class Model:
    """Everything that the verifier knows about a network.

    Args:
        network: The fabric, and the cables that are already cut.
        listing_of: Gives a node's rules. It is called when a packet first reaches that node.
        unnoticed: Those of the cut cables whose ports still look live.
        port_config: OpenFlow 1.0's OFPPC_* bits, by node and then by port. Absent means none.
        tag: The named parts of a tag that the rules write over the source address, for traces.
    """

    def __init__(
        self,
        network: Network,
        listing_of: Callable[[int], Listing],
        unnoticed: Collection[Cable] = (),
        *,
        port_config: Mapping[int, Mapping[int, int]] | None = None,
        tag: Mapping[str, Bits] | None = None,
    ) -> None:
        self.tag = tag
        self.network, self.fabric = network, network.fabric
        self._listing_of, self._unnoticed = listing_of, unnoticed
        self._port_config = port_config or {}
        self.bridge = cache(self._bridge)
        self.network_with = lru_cache(_CACHED)(self._network_with)
        self.cuts_by_node = lru_cache(_CACHED)(self._cuts_by_node)

    def listings(self) -> list[Listing]:
        """The rules of each node that has a bridge."""
        return [self.bridge(node).listing for node in self.fabric.nodes if self.has_bridge(node)]

    def has_bridge(self, node: int) -> bool:
        return not self.bridge(node).listing.is_plain_host

    @cached_property
    def has_cycle(self) -> bool:
        """Whether the cables that are not cut form a loop."""
        import networkx as nx  # it is slow to load

        live = nx.Graph(cable for cable in self.fabric.cables if cable not in self.network.cut)
        return bool(nx.cycle_basis(live))

    def parts_with(self, faults: frozenset[Fault]) -> list[set[int]]:
        """The connected parts of the network with these faults as well. A dead server is one."""
        return self.network_with(faults).parts

    def is_split_by(self, faults: frozenset[Fault]) -> bool:
        """Whether these faults leave no path between two live servers that had one."""

        def with_a_live_server(parts: list[set[int]]) -> int:
            return sum(not part <= faults for part in parts)

        return with_a_live_server(self.parts_with(faults)) > with_a_live_server(self.network.parts)

    def _network_with(self, faults: frozenset[Fault]) -> Network:
        if not faults:
            return self.network
        return Network(self.fabric, self.network.cut | self.fabric.cut_by(faults))

    def _cuts_by_node(self, faults: frozenset[Fault]) -> dict[int, tuple[Cable, ...]]:
        """The cables that these faults take down, at each bridge that has any."""
        cuts: dict[int, tuple[Cable, ...]] = {}
        for cable in sorted(self.fabric.cut_by(faults)):
            for node in cable:
                cuts[node] = (*cuts.get(node, ()), cable)
        return cuts

    def _bridge(self, node: int) -> BridgeModel:
        fabric, listing = self.fabric, self._listing_of(node)
        peers = {
            port: Peer(cable_between(node, far), far, fabric.port(far, node))
            for port, far in fabric.ports(node).items()
        }
        return BridgeModel(
            node=node,
            listing=listing,
            tables=tables_of(listing.rules.flows),
            ports=(HOST_PORT, *peers) if fabric.is_server(node) else tuple(peers),
            peers=peers,
            unnoticed=self._unnoticed,
            port_config=self._config_of(node, peers),
        )

    def _config_of(self, node: int, peers: dict[int, Peer]) -> dict[int, int]:
        """A port whose peer is set down has no carrier, and so is down too."""
        config = dict(self._port_config.get(node, {}))
        for port, peer in peers.items():
            if self._port_config.get(peer.node, {}).get(peer.port, 0) & PORT_DOWN:
                config[port] = config.get(port, 0) | PORT_DOWN
        return config
