"""Kinds of packet, each of which stands for all that the rules cannot tell from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address
from typing import NamedTuple

from cellring.rules.fields import ARP, FIELDS, IPV4, header_with
from cellring.verifier.header_sets import USUAL_VALUES, HeaderSet

BROADCAST_MAC = (1 << 48) - 1


class Block(NamedTuple):
    """From each of the sources to each of the targets, a class stands for these headers."""

    sources: frozenset[int]
    targets: frozenset[int]
    headers: HeaderSet


@dataclass(frozen=True)
class PacketClass:
    """A kind of packet. Each listed field holds the MAC or IP address of the source or target."""

    name: str
    header: int
    source_fields: tuple[str, ...] = ("eth_src", "ip_src")
    target_fields: tuple[str, ...] = ("eth_dst", "ip_dst")
    others_may_hear: bool = False
    """It is for one server, but is sent to the broadcast address, as an ARP request is."""
    blocks: tuple[Block, ...] = field(default=(), compare=False)
    """What it stands for. With none, that is every header of its kind between every pair."""

    @property
    def is_broadcast(self) -> bool:
        return not self.target_fields

    @property
    def has_one_receiver(self) -> bool:
        return not (self.is_broadcast or self.others_may_hear)

    @property
    def is_ipv4(self) -> bool:
        return FIELDS["eth_type"].read(self.header) == IPV4

    @property
    def qualifier(self) -> str:
        """What a match needs, after its protocol, to tell this kind from unicast IPv4."""
        if not self.is_ipv4:
            return f",arp_op={FIELDS['arp_op'].read(self.header)}"
        if self.is_broadcast:
            return f",nw_dst={IPv4Address(FIELDS['ip_dst'].read(self.header))}"
        return ""

    def sources(self, servers: int) -> Sequence[int]:
        named = {source for block in self.blocks for source in block.sources}
        return sorted(named) or range(servers)

    def targets(self, servers: int) -> Sequence[int]:
        named = {target for block in self.blocks for target in block.targets}
        return sorted(named) or range(servers)

    def having(self, **values: int) -> "PacketClass":
        """The same kind of IPv4 packet with other values, which its name then shows."""
        header, unusual = self.header, ""
        for name, value in values.items():
            if value != FIELDS[name].read(header):
                header = FIELDS[name].write(header, value)
                unusual += f" {name}={value}"
        return replace(self, name=self.name.replace("IPv4", f"IPv4{unusual}"), header=header)


_ARP_SENDER = ("eth_src", "arp_sha", "arp_spa")
ARP_REQUEST = PacketClass(
    "ARP request",
    header_with(eth_type=ARP, arp_op=1),
    _ARP_SENDER,
    ("eth_dst", "arp_tpa"),
    others_may_hear=True,
)
ARP_REPLY = PacketClass(
    "ARP reply", header_with(eth_type=ARP, arp_op=2), _ARP_SENDER, ("eth_dst", "arp_tha", "arp_tpa")
)


def ipv4(name: str = "IPv4", **values: int) -> PacketClass:
    """Unicast IPv4. It is UDP, unless `values` for the fields say otherwise."""
    return PacketClass(name, header_with(eth_type=IPV4, nw_ttl=64, **(USUAL_VALUES | values)))


def _broadcast(address: str, mac: int) -> PacketClass:
    header = ipv4().header | header_with(eth_dst=mac, ip_dst=int(IPv4Address(address)))
    return PacketClass(f"IPv4 to {address}", header, target_fields=())


BROADCASTS = (
    _broadcast("255.255.255.255", BROADCAST_MAC),
    _broadcast("10.255.255.255", BROADCAST_MAC),
    _broadcast("224.0.0.1", 0x01005E000001),
)
