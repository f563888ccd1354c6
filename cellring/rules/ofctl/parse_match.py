"""The part of a flow before `actions=`.

Open vSwitch writes each item over whatever an earlier one put in the same bits, and only then
works out what those bits mean. So `tcp,udp` is UDP, and `arp,nw_dst=...` is about ARP's target.
The source is `parse_ofp_str__` in its lib/ofp-flow.c.
"""

from functools import lru_cache
from typing import NamedTuple

from cellring.rules.fields import (
    ARP,
    FIELDS,
    ICMP,
    ICMPV6,
    IPV4,
    IPV6,
    LATER_FRAGMENT,
    MPLS,
    RARP,
    SCTP,
    TCP,
    UDP,
    VLAN_PRESENT,
    located,
)
from cellring.rules.foreign_actions import widened_port
from cellring.rules.ofctl import words
from cellring.rules.ofctl.parse_fields import field_name, masked_value, subfield
from cellring.rules.ofctl.words import (
    DEFAULT_TABLE,
    INTERNAL_TABLE,
    NO_NAMES,
    NotModelledError,
    PortNames,
)
from cellring.rules.values import Match, Term

DEFAULT_PRIORITY = 32_768

_SHORTHANDS = {
    "ip": (IPV4, None), "ipv4": (IPV4, None), "ip4": (IPV4, None), "icmp": (IPV4, ICMP),
    "tcp": (IPV4, TCP), "udp": (IPV4, UDP), "sctp": (IPV4, SCTP),
    "ipv6": (IPV6, None), "ip6": (IPV6, None), "icmp6": (IPV6, ICMPV6),
    "tcp6": (IPV6, TCP), "udp6": (IPV6, UDP), "sctp6": (IPV6, SCTP),
    "arp": (ARP, None), "rarp": (RARP, None), "mpls": (MPLS[0], None), "mplsm": (MPLS[1], None),
}  # fmt: skip
_MATCH_ONLY_ALIASES = {
    "in_port_oxm": "in_port",
    "OXM_OF_IN_PORT": "in_port",
    "dl_vlan_pcp": "vlan_pcp",
}
_ICMP_SLOTS = {
    "icmp_type": "tp_src", "icmp_code": "tp_dst", "icmpv6_type": "tp_src", "icmpv6_code": "tp_dst",
}  # fmt: skip
# No two of these share a bit in any one kind of packet, so equal matches get equal terms.
_TERM_FIELDS = (
    "in_port", "metadata", *(f"reg{number}" for number in range(16)),
    "eth_src", "eth_dst", "eth_type", "vlan_tci", "mpls_label", "mpls_tc", "mpls_bos", "mpls_ttl",
    "ip_src", "ip_dst", "nw_proto", "ip_dscp", "ip_ecn", "nw_ttl", "nw_frag",
    "tp_src", "tp_dst", "tcp_flags", *_ICMP_SLOTS,
    "arp_op", "arp_spa", "arp_tpa", "arp_sha", "arp_tha",
    "tun_id", "conj_id", "ipv6_src", "ipv6_dst", "ipv6_label", "nd_target", "nd_sll", "nd_tll",
)  # fmt: skip
_DISCOVERY_TYPES = {"nd_target": (135, 136), "nd_sll": (135,), "nd_tll": (136,)}
_EXACT = -1
_EXACT_PORT = 0xFFFF_FFFF
_NO_VLAN = 0xFFFF
_VLAN = FIELDS["vlan_tci"]
_VID, _PCP = 0x0FFF, 0xE000  # within vlan_tci


class ParsedMatch(NamedTuple):
    match: Match
    warning: str | None
    """About a field that Open vSwitch ignores, which is seldom what was meant."""


@lru_cache(1 << 16)
def parse_match(text: str, names: PortNames = NO_NAMES) -> ParsedMatch:
    """Read a flow's table, priority and match fields.

    >>> parse_match("priority=5,in_port=1,in_port=2").match.terms[0].value
    2
    """
    table, priority = 0, DEFAULT_PRIORITY
    pattern = _Pattern(names)
    for key, value in words.split(text):
        if key == "table":
            table = words.decimal(value, 8)
        elif key == "priority":
            priority = words.number(value, 16)
        elif key != "eth":  # every packet here is Ethernet
            pattern.add(key, value)
    if table == INTERNAL_TABLE:
        raise ValueError(f"table {table} is Open vSwitch's own: use 0 to {table - 1}")
    match = Match.of(0 if table == DEFAULT_TABLE else table, priority, *pattern.terms())
    return ParsedMatch(match, pattern.warning)


class _Pattern:
    """A value and a mask over the whole header, built up item by item."""

    def __init__(self, names: PortNames) -> None:
        self._names = names
        self._value = self._mask = 0
        self._given: list[str] = []
        self._unmodelled: list[Term] = []
        self.warning: str | None = None

    def add(self, key: str, text: str) -> None:
        try:
            self._add(key, text)
        except NotModelledError:
            self._unmodelled.append(Term(f"{key}={text}", 0, 0))

    def _add(self, key: str, text: str) -> None:
        if key in _SHORTHANDS:
            eth_type, protocol = _SHORTHANDS[key]
            self._set("eth_type", eth_type)
            if protocol is not None:
                self._set("nw_proto", protocol)
        elif key == "dl_vlan":
            self._add_dl_vlan(text)
        elif key == "packet_type" and text.replace(" ", "") in ("(0,0)", "(0,0x0)"):
            return  # Ethernet
        elif "[" in key:
            self._add_bits(key, text)
        else:
            self._add_field(_MATCH_ONLY_ALIASES.get(key) or field_name(key), text)

    def terms(self) -> list[Term]:
        self._drop_what_openflow_cannot_say()
        terms, unexplained = [], self._mask
        for name in _TERM_FIELDS:
            field = FIELDS[name]
            if self._mask & field.mask and self._is_matchable(name):
                terms.append(self._term(name))
                unexplained &= ~FIELDS[_ICMP_SLOTS.get(name, name)].mask
        if unexplained:
            name = next(name for name in self._given if FIELDS[name].mask & unexplained)
            is_later_fragment = self._get("nw_frag")[0] & LATER_FRAGMENT
            if is_later_fragment and FIELDS[name].protocols:
                raise ValueError(f"a later fragment has no {name}")
            self.warning = (
                f"{name} needs its protocol in the match (ip, tcp, arp, mpls...), "
                "or Open vSwitch ignores it"
            )
        return terms + self._unmodelled

    def _is_matchable(self, name: str) -> bool:
        icmp_type, _ = self._get("icmpv6_type")
        has_wrong_type = name in _DISCOVERY_TYPES and icmp_type not in _DISCOVERY_TYPES[name]
        return FIELDS[name].exists_in(self._value) and not has_wrong_type

    def _add_bits(self, key: str, text: str) -> None:
        """`reg0[0..3]=5` leaves the rest of the field as it was."""
        bits = subfield(key)
        field = located(bits)
        self._given.append(bits.field)
        self._value = field.write(self._value, words.number(text, bits.width))
        self._mask |= field.mask

    def _term(self, name: str) -> Term:
        value, mask = self._get(name)
        if name == "in_port":
            return Term(name, widened_port(value), _EXACT_PORT)
        if name in _ICMP_SLOTS and self._get(_ICMP_SLOTS[name]) != (value, 0xFFFF):
            raise ValueError(f"{name} is a number up to 255, with no mask")
        return Term(name, value, mask)

    def _add_field(self, name: str, text: str) -> None:
        if text == "*":
            value, mask = 0, 0
        elif name == "in_port":
            value, mask = words.port(text, self._names), _EXACT
        else:
            value, mask = masked_value(name, text)

        if name == "vlan_vid":
            self._set_vid(value, mask)
        elif name == "vlan_pcp":
            self._set_pcp(value, mask)
        elif name == "nw_tos":  # despite its name, it leaves out the two ECN bits
            self._set("ip_dscp", value >> 2, mask >> 2)
        elif name in _ICMP_SLOTS:
            self._set(_ICMP_SLOTS[name], value, _EXACT if mask else 0)
        else:
            self._set(name, value, mask)

    def _add_dl_vlan(self, text: str) -> None:
        if text == "*":
            self._set_vid(0, 0)
        elif (vlan := words.number(text, 16)) == _NO_VLAN:
            self._set("vlan_tci", 0)
        else:
            self._set_vid(VLAN_PRESENT | (vlan & _VID), VLAN_PRESENT | _VID)

    def _set_vid(self, value: int, mask: int) -> None:
        if mask:
            self._set_vlan_bits(VLAN_PRESENT | _VID, value, mask)
        else:
            self._wildcard_vlan_bits(_VID, other_bits=_PCP)

    def _set_pcp(self, value: int, mask: int) -> None:
        if mask:
            bits = VLAN_PRESENT | _PCP
            self._set_vlan_bits(bits, VLAN_PRESENT | (value << 13), bits)
        else:
            self._wildcard_vlan_bits(_PCP, other_bits=_VID)

    def _wildcard_vlan_bits(self, bits: int, other_bits: int) -> None:
        """A tag is still required only if its other part is matched."""
        other_is_matched = _VLAN.read(self._mask) & other_bits
        self._set_vlan_bits(bits if other_is_matched else _EXACT, 0, 0)

    def _set_vlan_bits(self, bits: int, value: int, mask: int) -> None:
        old_value, old_mask = self._get("vlan_tci")
        self._set("vlan_tci", (old_value & ~bits) | value, (old_mask & ~bits) | mask)

    def _drop_what_openflow_cannot_say(self) -> None:
        """OpenFlow 1.3 matches a VLAN's priority as a whole, and only beside a VLAN ID."""
        value, mask = self._get("vlan_tci")
        if not mask & _PCP:
            return
        if value & VLAN_PRESENT:
            self._set("vlan_tci", value, mask | _PCP)
        elif value & _VID:
            raise ValueError("a match on a VLAN's priority needs bit 0x1000 set in vlan_tci")
        else:
            self._set_vlan_bits(_PCP, 0, 0)

    def _get(self, name: str) -> tuple[int, int]:
        return FIELDS[name].read(self._value), FIELDS[name].read(self._mask)

    def _set(self, name: str, value: int, mask: int = _EXACT) -> None:
        self._given.append(name)
        self._value = FIELDS[name].write(self._value, value & mask)
        self._mask = FIELDS[name].write(self._mask, mask)
