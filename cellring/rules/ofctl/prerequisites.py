"""What a flow's match guarantees about a packet, as its actions change that packet.

OpenFlow 1.3 refuses an action on a header that the match does not guarantee, where 1.0 skips it.
The source is `ofpacts_check` in Open vSwitch's lib/ofp-actions.c.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from cellring.rules.fields import (
    ARP,
    FIELDS,
    ICMP,
    ICMPV6,
    IPV4,
    IPV6,
    MPLS,
    SCTP,
    TCP,
    UDP,
    VLAN_PRESENT,
    as_pattern,
    has_vlan,
    header_with,
    mask_of,
)
from cellring.rules.values import Term

_RELEVANT = mask_of("eth_type", "nw_proto", "nw_frag") | header_with(vlan_tci=VLAN_PRESENT)
_PROTOCOL_WORDS = {TCP: "tcp", UDP: "udp", SCTP: "sctp", ICMP: "icmp", ICMPV6: "icmp6"}
_ETH_TYPE_WORDS = {IPV4: "ip", IPV6: "ipv6", ARP: "arp", MPLS[0]: "mpls"}


@dataclass(frozen=True)
class Guarantees:
    """The headers that a packet is sure to have. By default there are none, as in a bucket."""

    header: int = 0
    has_inner_vlan: bool = False

    @property
    def has_vlan(self) -> bool:
        return has_vlan(self.header)

    def has(self, field: str) -> bool:
        return FIELDS[field].exists_in(self.header)

    def with_fields(self, **values: int) -> "Guarantees":
        header = self.header
        for name, value in values.items():
            header = FIELDS[name].write(header, value)
        return replace(self, header=header)

    def after_push_vlan(self) -> "Guarantees":
        return replace(self.with_fields(vlan_tci=VLAN_PRESENT), has_inner_vlan=self.has_vlan)

    def after_pop_vlan(self) -> "Guarantees":
        outer = VLAN_PRESENT if self.has_inner_vlan else 0
        return replace(self.with_fields(vlan_tci=outer), has_inner_vlan=False)


@lru_cache(1 << 16)
def guaranteed_by(terms: tuple[Term, ...]) -> Guarantees:
    value, _ = as_pattern(terms)
    return Guarantees(value & _RELEVANT)


def match_that_guarantees(name: str) -> str:
    """What to add to a match so that the field is sure to exist.

    >>> match_that_guarantees("tp_dst")
    'tcp or udp or sctp'
    """
    field = FIELDS[name]
    if field.needs_vlan:
        return "dl_vlan or vlan_tci=0x1000/0x1000"
    if field.protocols:
        return " or ".join(_PROTOCOL_WORDS[protocol] for protocol in field.protocols)
    return _ETH_TYPE_WORDS[field.eth_types[0]]
