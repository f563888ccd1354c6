"""One packet, written as a match for `ovs-ofctl`."""

from cellring.errors import InputError
from cellring.rules.fields import ARP, FIELDS, ICMP, IPV4, TCP, as_pattern, unmodelled_terms
from cellring.rules.ofctl.parse_match import DEFAULT_PRIORITY, parse_match
from cellring.verifier.header_sets import (
    FRAGMENT_NAMES,
    PING_VALUES,
    PROTOCOL_NAMES,
    USUAL_VALUES,
)
from cellring.verifier.packet_classes import ARP_REPLY, ARP_REQUEST, BROADCASTS, PacketClass, ipv4

_NOT_IN_A_PACKET = ("in_port", "metadata", "reg", "tun_id", "conj_id")
_ETH_TYPE = FIELDS["eth_type"]


def read_pattern(text: str) -> tuple[int, int]:
    """A match on a packet as its host sends it, as (value, mask). Raises `InputError`."""
    try:
        match, warning = parse_match(" ".join(text.split()))
    except ValueError as error:
        raise InputError(f"cannot read the match {text!r}: {error}") from None
    if warning:
        raise InputError(f"in {text!r}, {warning}")
    unusable = unmodelled_terms(match.terms)
    unusable += [term.field for term in match.terms if term.field.startswith(_NOT_IN_A_PACKET)]
    if (match.table, match.priority) != (0, DEFAULT_PRIORITY):
        unusable.append("a table or a priority")
    if unusable:
        raise InputError(f"{text!r} must describe what a host sends: leave out {unusable[0]}")
    return as_pattern(match.terms)


def read_packet(text: str, *, broadcast: bool = False) -> PacketClass:
    """A packet that fits the match, with usual values in the fields that it leaves open.

    Raises:
        InputError: The match cannot be read, is neither IPv4 nor ARP, or gives an address.

    >>> packet_text(read_packet("tcp,tp_dst=22"))
    'tcp,tp_src=40000,tp_dst=22'
    """
    value, mask = read_pattern(text)

    def given(name: str, otherwise: int) -> int:
        return FIELDS[name].read(value) if mask & FIELDS[name].mask else otherwise

    eth_type = given("eth_type", IPV4)
    if eth_type == ARP and not broadcast:
        kind, chosen = ARP_REPLY if given("arp_op", 1) == 2 else ARP_REQUEST, {}
    elif eth_type == IPV4:
        address = FIELDS["ip_dst"].read(value)
        to_there = (each for each in BROADCASTS if FIELDS["ip_dst"].read(each.header) == address)
        kind = next(to_there, BROADCASTS[0]) if broadcast else ipv4()
        usual = USUAL_VALUES | {"nw_ttl": 64}
        if given("nw_proto", 0) == ICMP:
            usual |= PING_VALUES
        if given("nw_frag", 0):
            usual |= {"tp_src": 0, "tp_dst": 0}
        chosen = {name: given(name, otherwise) for name, otherwise in usual.items()}
    else:
        raise InputError(f"cannot follow {text!r}: give IPv4, or ARP between two servers")
    kind = kind.having(**chosen)
    for name in ("eth_src", "eth_dst", "ip_src", "ip_dst", "vlan_tci", "arp_sha", "arp_tha"):
        if (kind.header ^ value) & mask & FIELDS[name].mask:
            raise InputError(
                f"leave {name} out of {text!r}: a packet starts untagged, with its ends' addresses"
            )
    return kind


def packet_text(kind: PacketClass) -> str:
    """What `read_packet` would read as this packet."""
    if _ETH_TYPE.read(kind.header) == ARP:
        return f"arp{kind.qualifier}"
    protocol = FIELDS["nw_proto"].read(kind.header)
    items = [PROTOCOL_NAMES.get(protocol, f"ip,nw_proto={protocol}")]
    fragment = FIELDS["nw_frag"].read(kind.header)
    if fragment:
        items.append(f"nw_frag={FRAGMENT_NAMES[fragment]}")
    always = ("icmp_type", "icmp_code") if protocol == ICMP else ("tp_src", "tp_dst")
    if_set = ("ip_dscp", "ip_ecn", "tcp_flags") if protocol == TCP else ("ip_dscp", "ip_ecn")
    for name in (*always, *if_set):
        value = FIELDS[name].read(kind.header)
        if FIELDS[name].exists_in(kind.header) and (value or name in always):
            items.append(f"{name}={value}")
    return ",".join(items) + kind.qualifier
