"""The header fields that the verifier models, laid side by side in one integer.

That integer is called a header. Names, widths and prerequisites are those of ovs-fields(7).
"""

from dataclasses import dataclass, replace
from functools import cached_property

from cellring.rules.values import Bits, Term

IPV4, ARP, RARP, IPV6 = 0x0800, 0x0806, 0x8035, 0x86DD
MPLS = (0x8847, 0x8848)
ICMP, TCP, UDP, ICMPV6, SCTP = 1, 6, 17, 58, 132
VLAN_PRESENT = 0x1000
"""The bit of `vlan_tci` that says that there is a tag."""
LATER_FRAGMENT = 2
"""The bit of `nw_frag` that marks a fragment with no transport header."""


@dataclass(frozen=True)
class Field:
    """A run of bits in a header, and the packets in which it exists."""

    offset: int
    width: int
    eth_types: tuple[int, ...] = ()
    """If any are listed, the field exists only in frames of these types."""
    protocols: tuple[int, ...] = ()
    """If any are listed, the field exists only in IP packets of these protocols."""
    needs_vlan: bool = False

    @cached_property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.offset

    @cached_property
    def has_prerequisites(self) -> bool:
        return bool(self.eth_types) or self.needs_vlan

    def read(self, header: int) -> int:
        return (header & self.mask) >> self.offset

    def holding(self, value: int) -> int:
        """A header that has `value` in this field, and zero elsewhere."""
        return (value << self.offset) & self.mask

    def write(self, header: int, value: int) -> int:
        return (header & ~self.mask) | self.holding(value)

    def exists_in(self, header: int) -> bool:
        if self.needs_vlan:
            return has_vlan(header)
        if self.eth_types and FIELDS["eth_type"].read(header) not in self.eth_types:
            return False
        if not self.protocols:
            return True
        is_later_fragment = FIELDS["nw_frag"].read(header) & LATER_FRAGMENT
        return FIELDS["nw_proto"].read(header) in self.protocols and not is_later_fragment


def _side_by_side(widths: dict[str, int]) -> dict[str, Field]:
    slots, offset = {}, 0
    for name, width in widths.items():
        slots[name] = Field(offset, width)
        offset += width
    return slots


# As in Open vSwitch, ARP keeps its addresses where IP does, and ICMP its type where TCP has ports.
_SLOTS = _side_by_side({
    "eth_src": 48, "eth_dst": 48, "eth_type": 16, "vlan_tci": 16, "mpls": 96,
    "nw_src": 32, "nw_dst": 32, "nw_proto": 8, "nw_tos": 8, "nw_ttl": 8, "nw_frag": 2,
    "tp_src": 16, "tp_dst": 16, "tcp_flags": 12, "arp_sha": 48, "arp_tha": 48,
    "flooded": 1, "in_port": 16, "metadata": 64, "registers": 512, "tun_id": 64, "conj_id": 32,
    # No packet that is checked is IPv6, so these come last, where they make no header longer.
    "ipv6_src": 128, "ipv6_dst": 128, "ipv6_label": 20, "nd_target": 128,
})  # fmt: skip

ON_THE_WIRE = (1 << _SLOTS["in_port"].offset) - 1
"""The bits that leave a bridge with the frame."""
FLOODED = _SLOTS["flooded"].mask
"""Not in a real frame: it marks a unicast frame that `normal` has flooded."""
MULTICAST = 1 << (_SLOTS["eth_dst"].offset + 40)
"""The bit of a header that says that its destination is a group."""


def _whole(slot: str, eth_types: tuple[int, ...] = (), protocols: tuple[int, ...] = ()) -> Field:
    return replace(_SLOTS[slot], eth_types=eth_types, protocols=protocols)


def _part(field: Field, offset: int, width: int) -> Field:
    return replace(field, offset=field.offset + offset, width=width)


def _registers(prefix: str, width: int) -> dict[str, Field]:
    """The wide registers overlay the narrow ones, with the lowest-numbered most significant."""
    slot = _SLOTS["registers"]
    return {
        f"{prefix}{number}": _part(slot, slot.width - width * (number + 1), width)
        for number in range(slot.width // width)
    }


_ANY_IP, _ANY_ARP = (IPV4, IPV6), (ARP, RARP)

FIELDS = {
    "in_port": _whole("in_port"),
    "metadata": _whole("metadata"),
    **_registers("reg", 32),
    **_registers("xreg", 64),
    **_registers("xxreg", 128),
    "eth_src": _whole("eth_src"),
    "eth_dst": _whole("eth_dst"),
    "eth_type": _whole("eth_type"),
    "vlan_tci": _whole("vlan_tci"),
    "vlan_vid": _part(_whole("vlan_tci"), 0, 12),
    "vlan_pcp": replace(_part(_whole("vlan_tci"), 13, 3), needs_vlan=True),
    "mpls": _whole("mpls"),  # the whole stack, with the outermost label in the lowest bits
    "mpls_ttl": _part(_whole("mpls", MPLS), 0, 8),
    "mpls_bos": _part(_whole("mpls", MPLS), 8, 1),
    "mpls_tc": _part(_whole("mpls", MPLS), 9, 3),
    "mpls_label": _part(_whole("mpls", MPLS), 12, 20),
    "ip_src": _whole("nw_src", (IPV4,)),
    "ip_dst": _whole("nw_dst", (IPV4,)),
    "nw_proto": _whole("nw_proto", _ANY_IP),
    "nw_tos": _whole("nw_tos", _ANY_IP),
    "nw_ttl": _whole("nw_ttl", _ANY_IP),
    "nw_frag": _whole("nw_frag", _ANY_IP),
    "ip_ecn": _part(_whole("nw_tos", _ANY_IP), 0, 2),
    "ip_dscp": _part(_whole("nw_tos", _ANY_IP), 2, 6),
    "tp_src": _whole("tp_src", _ANY_IP, (TCP, UDP, SCTP)),
    "tp_dst": _whole("tp_dst", _ANY_IP, (TCP, UDP, SCTP)),
    "tcp_src": _whole("tp_src", _ANY_IP, (TCP,)),
    "tcp_dst": _whole("tp_dst", _ANY_IP, (TCP,)),
    "udp_src": _whole("tp_src", _ANY_IP, (UDP,)),
    "udp_dst": _whole("tp_dst", _ANY_IP, (UDP,)),
    "sctp_src": _whole("tp_src", _ANY_IP, (SCTP,)),
    "sctp_dst": _whole("tp_dst", _ANY_IP, (SCTP,)),
    "tcp_flags": _whole("tcp_flags", _ANY_IP, (TCP,)),
    "icmp_type": _part(_whole("tp_src", (IPV4,), (ICMP,)), 0, 8),
    "icmp_code": _part(_whole("tp_dst", (IPV4,), (ICMP,)), 0, 8),
    "icmpv6_type": _part(_whole("tp_src", (IPV6,), (ICMPV6,)), 0, 8),
    "icmpv6_code": _part(_whole("tp_dst", (IPV6,), (ICMPV6,)), 0, 8),
    "arp_op": _whole("nw_proto", _ANY_ARP),
    "arp_spa": _whole("nw_src", _ANY_ARP),
    "arp_tpa": _whole("nw_dst", _ANY_ARP),
    "arp_sha": _whole("arp_sha", _ANY_ARP),
    "arp_tha": _whole("arp_tha", _ANY_ARP),
    "tun_id": _whole("tun_id"),
    "conj_id": _whole("conj_id"),
    "ipv6_src": _whole("ipv6_src", (IPV6,)),
    "ipv6_dst": _whole("ipv6_dst", (IPV6,)),
    "ipv6_label": _whole("ipv6_label", (IPV6,)),
    "nd_target": _whole("nd_target", (IPV6,), (ICMPV6,)),
    "nd_sll": _whole("arp_sha", (IPV6,), (ICMPV6,)),
    "nd_tll": _whole("arp_tha", (IPV6,), (ICMPV6,)),
}
_VLAN_PRESENT_BIT = FIELDS["vlan_tci"].holding(VLAN_PRESENT)


def has_vlan(header: int) -> bool:
    return bool(header & _VLAN_PRESENT_BIT)


def located(bits: Bits) -> Field:
    """Where some bits of a named field lie in a header."""
    return _part(FIELDS[bits.field], bits.offset, bits.width)


def mask_of(*names: str) -> int:
    """The bits of a header that the named fields take up."""
    mask = 0
    for name in names:
        mask |= FIELDS[name].mask
    return mask


def as_pattern(terms: tuple[Term, ...]) -> tuple[int, int]:
    """A match as (value, mask) over the whole header, less the terms that are not modelled."""
    value = mask = 0
    for term in terms:
        if term.field not in FIELDS:
            continue
        value |= FIELDS[term.field].holding(term.value & term.mask)
        mask |= FIELDS[term.field].holding(term.mask)
    return value, mask


def unmodelled_terms(terms: tuple[Term, ...]) -> list[str]:
    """The items of a match that are not modelled. Each is kept as the `field` of an empty term."""
    return [term.field for term in terms if term.field not in FIELDS]


def header_with(**values: int) -> int:
    """A header with these values in the named fields, and zero elsewhere.

    >>> FIELDS["tcp_dst"].exists_in(header_with(eth_type=IPV4, nw_proto=TCP))
    True
    """
    return sum(FIELDS[name].holding(value) for name, value in values.items())
