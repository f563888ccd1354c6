"""The header fields that the verifier models, laid side by side in one integer."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from cellring.rules.values import Bits, Term

IPV4, ARP, MPLS = 0x0800, 0x0806, (0x8847, 0x8848)
ICMP, TCP, UDP, SCTP = 1, 6, 17, 132
VLAN_PRESENT = 0x1000

# As in Open vSwitch, ARP keeps its addresses where IP does, and ICMP its type where TCP has ports.
_SLOTS = {
    "eth_src": 48, "eth_dst": 48, "eth_type": 16, "vlan_tci": 16, "mpls": 96,
    "nw_src": 32, "nw_dst": 32, "nw_proto": 8, "nw_tos": 8, "nw_ttl": 8, "nw_frag": 2,
    "tp_src": 16, "tp_dst": 16, "tcp_flags": 12, "arp_sha": 48, "arp_tha": 48,
    "in_port": 16, "metadata": 64, "registers": 512,
}  # fmt: skip
_STARTS = dict(zip(_SLOTS, accumulate(_SLOTS.values(), initial=0), strict=False))

ON_THE_WIRE = (1 << _STARTS["in_port"]) - 1
"""The bits that leave a bridge with the frame."""


@dataclass(frozen=True)
class Field:
    offset: int
    width: int
    eth_types: tuple[int, ...] = ()
    """If any are listed, the field exists only in frames of these types."""
    protocols: tuple[int, ...] = ()

    @cached_property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.offset

    def read(self, header: int) -> int:
        return (header & self.mask) >> self.offset

    def holding(self, value: int) -> int:
        return value << self.offset & self.mask

    def exists_in(self, header: int) -> bool:
        return (not self.eth_types or FIELDS["eth_type"].read(header) in self.eth_types) and (
            not self.protocols or FIELDS["nw_proto"].read(header) in self.protocols
        )


def _part(slot: str, offset: int = 0, width: int = 0, *needs: tuple[int, ...]) -> Field:
    return Field(_STARTS[slot] + offset, width or _SLOTS[slot], *needs)


def _of_ip(slot: str, *protocols: int) -> Field:
    return _part(slot, 0, 0, (IPV4,), protocols)


def _of_arp(slot: str) -> Field:
    return _part(slot, 0, 0, (ARP,))


FIELDS = {
    **{slot: _part(slot) for slot in ("eth_src", "eth_dst", "eth_type", "vlan_tci", "mpls")},
    **{slot: _part(slot) for slot in ("in_port", "metadata")},
    "vlan_vid": _part("vlan_tci", 0, 12),
    "vlan_pcp": _part("vlan_tci", 13, 3),
    "mpls_ttl": _part("mpls", 0, 8, MPLS),
    "mpls_bos": _part("mpls", 8, 1, MPLS),
    "mpls_tc": _part("mpls", 9, 3, MPLS),
    "mpls_label": _part("mpls", 12, 20, MPLS),
    "ip_src": _of_ip("nw_src"),
    "ip_dst": _of_ip("nw_dst"),
    **{slot: _of_ip(slot) for slot in ("nw_proto", "nw_tos", "nw_ttl", "nw_frag")},
    "ip_ecn": _part("nw_tos", 0, 2, (IPV4,)),
    "ip_dscp": _part("nw_tos", 2, 6, (IPV4,)),
    **{
        f"{name}_{end}": _of_ip(f"tp_{end}", *protocols)
        for name, protocols in {"tcp": [TCP], "udp": [UDP], "tp": [TCP, UDP, SCTP]}.items()
        for end in ("src", "dst")
    },
    "tcp_flags": _of_ip("tcp_flags", TCP),
    "icmp_type": _part("tp_src", 0, 8, (IPV4,), (ICMP,)),
    "icmp_code": _part("tp_dst", 0, 8, (IPV4,), (ICMP,)),
    "arp_op": _of_arp("nw_proto"),
    "arp_spa": _of_arp("nw_src"),
    "arp_tpa": _of_arp("nw_dst"),
    "arp_sha": _of_arp("arp_sha"),
    "arp_tha": _of_arp("arp_tha"),
    # The wide registers overlay the narrow ones, with the lowest-numbered most significant.
    **{
        f"{name}{number}": _part("registers", 512 - width * (number + 1), width)
        for name, width in (("reg", 32), ("xreg", 64), ("xxreg", 128))
        for number in range(512 // width)
    },
}


def located(bits: Bits) -> Field:
    field = FIELDS[bits.field]
    return replace(field, offset=field.offset + bits.offset, width=bits.width)


def as_pattern(terms: tuple[Term, ...]) -> tuple[int, int]:
    """A match as (value, mask) over the whole header."""
    value = mask = 0
    for term in terms:
        value |= FIELDS[term.field].holding(term.value & term.mask)
        mask |= FIELDS[term.field].holding(term.mask)
    return value, mask


def header_with(**values: int) -> int:
    return sum(FIELDS[name].holding(value) for name, value in values.items())
