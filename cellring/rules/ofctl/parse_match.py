"""The part of a flow before `actions=`."""

from functools import lru_cache

from cellring.rules.fields import (
    ARP,
    FIELDS,
    ICMP,
    IPV4,
    MPLS,
    SCTP,
    TCP,
    UDP,
    VLAN_PRESENT,
    as_pattern,
)
from cellring.rules.ofctl import words
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Match, Term

DEFAULT_PRIORITY = 32_768

_IPV6 = 0x86DD
_PROTOCOLS = {
    "ip": (IPV4,), "ipv4": (IPV4,), "icmp": (IPV4, ICMP), "tcp": (IPV4, TCP), "udp": (IPV4, UDP),
    "sctp": (IPV4, SCTP), "igmp": (IPV4, 2), "arp": (ARP,), "rarp": (0x8035,),
    "mpls": MPLS[:1], "mplsm": MPLS[1:], "ipv6": (_IPV6,), "ip6": (_IPV6,),
    "icmp6": (_IPV6, 58), "tcp6": (_IPV6, TCP), "udp6": (_IPV6, UDP), "eth": (),
}  # fmt: skip
# OpenFlow 1.0 has one name where 1.3 has one for each protocol.
_IN_ARP = {"ip_src": "arp_spa", "ip_dst": "arp_tpa", "nw_proto": "arp_op"}
_IN_ICMP = {"tp_src": "icmp_type", "tp_dst": "icmp_code"}
_ANY_TRANSPORT = {f"{p}_{end}": f"tp_{end}" for p in ("tcp", "udp") for end in ("src", "dst")}
_EXACT_PORT = 0xFFFF_FFFF


@lru_cache(1 << 16)
def parse_match(text: str) -> Match:
    table, priority = 0, DEFAULT_PRIORITY
    terms: list[Term] = []
    for key, value in words.split(text):
        if key == "table":
            table = words.number(value, 8)
        elif key == "priority":
            priority = words.number(value, 16)
        elif key in _PROTOCOLS and not value:
            named = zip(("eth_type", "nw_proto"), _PROTOCOLS[key], strict=False)
            terms += [Term(name, number, (1 << FIELDS[name].width) - 1) for name, number in named]
        elif value != "*":
            terms += _terms(key, value)
    header, _ = as_pattern(tuple(terms))
    return Match.of(table, priority, *(_in_context(term, header) for term in terms if term.mask))


def _terms(key: str, text: str) -> list[Term]:
    tagged = Term("vlan_tci", VLAN_PRESENT, VLAN_PRESENT)
    if key == "dl_vlan":
        vlan = words.number(text, 16)
        return [Term("vlan_tci", 0 if vlan == 0xFFFF else VLAN_PRESENT | vlan & 0xFFF, 0x1FFF)]
    match words.field_name(key):
        case "in_port":
            return [Term("in_port", words.port(text), _EXACT_PORT)]
        case "vlan_vid":
            return [Term("vlan_tci", *words.masked("vlan_tci", text, width=13))]
        case "vlan_pcp":
            return [tagged, Term("vlan_tci", words.number(text, 3) << 13, 0xE000)]
        case "nw_tos":
            return [Term("ip_dscp", words.number(text, 8) >> 2, 0x3F)]
        case "nw_frag" | "tcp_flags" as field if not text[:1].isdecimal():
            raise NotModelledError(f"{field}={text}")
        case field:
            return [Term(field, *words.masked(field, text))]


def _in_context(term: Term, header: int) -> Term:
    eth_type = FIELDS["eth_type"].read(header)
    if eth_type == ARP:
        term = term._replace(field=_IN_ARP.get(term.field, term.field))
    elif FIELDS["icmp_type"].exists_in(header):
        term = term._replace(field=_IN_ICMP.get(term.field, term.field))
    # No packet that is checked is IPv6, so nothing else in such a flow can matter.
    if eth_type != _IPV6 and not FIELDS[term.field].exists_in(header):
        raise ValueError(
            f"{term.field} needs its protocol in the match (ip, tcp, arp, mpls...), "
            "or Open vSwitch ignores it"
        )
    return term._replace(field=_ANY_TRANSPORT.get(term.field, term.field))
