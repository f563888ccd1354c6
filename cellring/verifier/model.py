"""A fabric with rules on its bridges, and the circumstances that a packet may meet in it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from cellring.rules.ofctl.parse import Listing
from cellring.topologies import Cable, Network
from cellring.topologies.model.fabric import cable_between
from cellring.verifier.tables import FlowTable, tables_of


class Pick(NamedTuple):
    """A choice by hash, such as a select group's among its live buckets."""

    node: int
    chooser: int
    """A group's number, or for a `Spread` its count negated."""
    option: int


class Circumstances(NamedTuple):
    """Cuts beyond the network's own, and the hashed choices that are not the first option."""

    cuts: frozenset[Cable] = frozenset()
    picks: frozenset[Pick] = frozenset()


class Link(NamedTuple):
    cable: Cable
    far: int
    far_port: int


@dataclass(frozen=True)
class BridgeModel:
    node: int
    listing: Listing
    tables: dict[int, FlowTable]
    links: dict[int, Link]
    has_host: bool
    unnoticed: Collection[Cable]
    """Cut cables that still look live."""
    port_config: Mapping[int, int]


class Model:
    def __init__(
        self,
        network: Network,
        listing_of: Callable[[int], Listing],
        unnoticed: Collection[Cable] = (),
        *,
        port_config: Callable[[int], Mapping[int, int]] = lambda _: {},
    ) -> None:
        """A bridge's rules are asked for when a packet first reaches it.

        `port_config` gives OpenFlow 1.0's OFPPC_* bits by node and port; absent means none.
        """
        self._port_config = port_config
        self.network, self.fabric = network, network.fabric
        self._listing_of, self._unnoticed = listing_of, unnoticed
        self.bridge = cache(self._bridge)

    def _bridge(self, node: int) -> BridgeModel:
        fabric, listing = self.fabric, self._listing_of(node)
        links = {
            port: Link(cable_between(node, far), far, fabric.port(far, node))
            for port, far in fabric.ports(node).items()
        }
        tables = tables_of(listing.rules.flows)
        config = self._port_config(node)
        has_host = fabric.is_server(node)
        return BridgeModel(node, listing, tables, links, has_host, self._unnoticed, config)

    def parts_with(self, cuts: frozenset[Cable]) -> list[set[int]]:
        return Network(self.fabric, self.network.cut | cuts).parts if cuts else self.network.parts
