"""The names of header fields, and the values that may be given to them."""

import re
from ipaddress import IPv4Address, IPv6Address

from ovs.flow.ofp_fields import field_decoders

from cellring.rules.fields import FIELDS
from cellring.rules.ofctl import words
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Bits

_ALIASES = {
    "dl_src": "eth_src", "dl_dst": "eth_dst", "dl_type": "eth_type", "nw_src": "ip_src",
    "nw_dst": "ip_dst", "ip_proto": "nw_proto", "nw_ecn": "ip_ecn", "ip_frag": "nw_frag",
    "tp_src": "tcp_src", "tp_dst": "tcp_dst", "tunnel_id": "tun_id",
}  # fmt: skip

# `load`, `move` and their like also take the names that fields have in the protocol.
_IN_BOTH_PROTOCOLS = (
    "eth_src", "eth_dst", "eth_type", "tcp_src", "tcp_dst", "udp_src", "udp_dst",
    "arp_op", "arp_spa", "arp_tpa", "ip_proto",
)  # fmt: skip
_BY_PREFIX = {
    "NXM_OF_": (
        *_IN_BOTH_PROTOCOLS, "in_port", "vlan_tci", "ip_src", "ip_dst", "icmp_type", "icmp_code",
    ),
    "NXM_NX_": (
        *(name for name in FIELDS if name.startswith(("reg", "xxreg"))),
        "arp_sha", "arp_tha", "ip_frag", "ip_ecn", "mpls_ttl", "tcp_flags", "tun_id",
        "ipv6_src", "ipv6_dst", "ipv6_label", "nd_target", "nd_sll", "nd_tll",
    ),
    "OXM_OF_": (
        *_IN_BOTH_PROTOCOLS, "metadata", "vlan_vid", "vlan_pcp", "ip_dscp", "ip_ecn", "sctp_src",
        "sctp_dst", "arp_sha", "arp_tha", "mpls_label", "mpls_tc", "mpls_bos", "tcp_flags",
    ),
}  # fmt: skip
_PROTOCOL_NAMES = {
    **{prefix + name.upper(): name for prefix, names in _BY_PREFIX.items() for name in names},
    **{f"OXM_OF_PKT_REG{number}": f"xreg{number}" for number in range(8)},
    "NXM_OF_IP_TOS": "nw_tos", "NXM_NX_IP_TTL": "nw_ttl", "OXM_OF_IN_PORT": "in_port_oxm",
    "OXM_OF_IPV4_SRC": "ip_src", "OXM_OF_IPV4_DST": "ip_dst",
    "OXM_OF_ICMPV4_TYPE": "icmp_type", "OXM_OF_ICMPV4_CODE": "icmp_code",
}  # fmt: skip

_UNLISTED_FIELD = re.compile(r"(NXM|OXM|NXOXM|ONFOXM|ERICOXM)_\w+|tun_metadata[0-9]+|ns[hpi]\w*")

_WIDER_IN_OPEN_VSWITCH = ("in_port_oxm", "arp_op")
_TAKE_NO_MASK = {
    "eth_type", "vlan_pcp", "mpls_label", "mpls_tc", "mpls_bos", "mpls_ttl", "nw_proto", "nw_tos",
    "ip_dscp", "ip_ecn", "nw_ttl", "arp_op", "icmp_type", "icmp_code", "icmpv6_type", "icmpv6_code",
}  # fmt: skip
_MAC_FIELDS = ("eth_src", "eth_dst", "arp_sha", "arp_tha", "nd_sll", "nd_tll")
_IPV6_FIELDS = ("ipv6_src", "ipv6_dst", "nd_target")
_IP_FIELDS = ("ip_src", "ip_dst", "arp_spa", "arp_tpa")
_FRAGMENTS = {"no": (0, 3), "yes": (1, 1), "first": (1, 3), "later": (3, 3), "not_later": (0, 2)}
_TCP_FLAGS = (
    "fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr", "ns", "[200]", "[400]", "[800]",
)  # fmt: skip
_VID_WIDTH = 13  # as a value, `vlan_vid` includes the bit that says that there is a tag


def is_field(text: str) -> bool:
    """Whether Open vSwitch has a field of this name, modelled or not. `in_port` is a port too."""
    is_known = text in FIELDS or text in _ALIASES or text in field_decoders
    return text != "in_port" and (is_known or bool(_UNLISTED_FIELD.fullmatch(text)))


def field_name(text: str) -> str:
    """The name in `FIELDS` for a field as a match or `set_field` spells it.

    >>> field_name("nw_dst")
    'ip_dst'
    """
    name = _PROTOCOL_NAMES.get(text, text)
    name = _ALIASES.get(name, name)
    if name in FIELDS and name != "mpls":
        return name
    if is_field(name):
        raise NotModelledError(f"the field {text}")
    raise ValueError(f"unknown field {text!r}")


def subfield(text: str, for_load: bool = False) -> Bits:
    """`reg0[3..7]`, `NXM_OF_ETH_SRC[]` or a bare field name.

    A `load` may also write to the fields whose high bits the verifier does not keep.
    """
    parts = re.fullmatch(r"(\w+)(?:\[(?:([0-9]+)(?:\.\.([0-9]+))?)?\])?", text)
    if not parts:
        raise ValueError(f"{text!r} is not a field")
    name, first_text, last_text = parts.groups()
    name = _PROTOCOL_NAMES.get(name, name)
    if name in _WIDER_IN_OPEN_VSWITCH and not for_load:
        raise NotModelledError(f"the field {parts[1]}")
    name = "in_port" if name == "in_port_oxm" else field_name(name)
    width = FIELDS[name].width
    if first_text is None:
        return Bits(name, 0, width)
    first, last = int(first_text), int(last_text or first_text)
    if not first <= last < width:
        raise ValueError(f"{text} is outside the field's {width} bits")
    return Bits(name, first, last - first + 1)


def masked_value(field: str, text: str) -> tuple[int, int]:
    """A value for the field with an optional `/mask`, as (value, mask).

    >>> [hex(each) for each in masked_value("ip_dst", "10.0.0.9/8")]
    ['0xa000000', '0xff000000']
    """
    if field == "nw_frag":
        return _fragment_kind(text)
    if field == "tcp_flags" and not words.is_decimal(text[:1]):
        return _tcp_flags(text)
    width = _VID_WIDTH if field == "vlan_vid" else FIELDS[field].width
    exact = (1 << width) - 1
    value_text, slash, mask_text = text.partition("/")
    value = _value(field, value_text, width)
    if not slash:
        return value, exact
    if field in _TAKE_NO_MASK:
        mask = _all_or_nothing(field, mask_text) & exact
    elif field in _IP_FIELDS + _IPV6_FIELDS and not re.search("[.:]", mask_text):
        mask = _prefix_mask(mask_text, width)
    else:
        mask = _value(field, mask_text, width)
    return value & mask, mask


def _value(field: str, text: str, width: int) -> int:
    if field in _IP_FIELDS:
        return int(IPv4Address(text))
    if field in _IPV6_FIELDS:
        return int(IPv6Address(text))
    if field not in _MAC_FIELDS:
        return words.number(text, width)
    if not re.fullmatch("[0-9a-fA-F]{1,2}(:[0-9a-fA-F]{1,2}){5}", text):
        raise ValueError(f"{text!r} is not a MAC address")
    return int.from_bytes(bytes(int(octet, 16) for octet in text.split(":")), "big")


def _prefix_mask(text: str, width: int) -> int:
    length = words.decimal(text)
    if length > width:
        raise ValueError(f"/{text} is longer than the address")
    return ((1 << length) - 1) << (width - length)


def _all_or_nothing(field: str, text: str) -> int:
    whole_bytes = {"eth_type": 0xFFFF, "arp_op": 0xFFFF, "mpls_label": 0xFFFF_FFFF}.get(field, 0xFF)
    mask = words.number(text)
    if mask not in (0, whole_bytes):
        raise ValueError(f"{field} takes no mask")
    return mask


def _fragment_kind(text: str) -> tuple[int, int]:
    if text.lower() not in _FRAGMENTS:
        raise ValueError(f"nw_frag is one of {', '.join(_FRAGMENTS)}, not {text!r}")
    return _FRAGMENTS[text.lower()]


def _tcp_flags(text: str) -> tuple[int, int]:
    """`+syn-ack` looks at those flags alone; `syn|ack` also requires the others to be clear."""
    if not text.startswith(("+", "-")):
        flags = {_tcp_flag(name) for name in text.split("|")}
        return sum(flags), (1 << len(_TCP_FLAGS)) - 1
    value = mask = 0
    for sign, name in re.findall("([+-])([^+-]*)", text):
        flag = _tcp_flag(name)
        if mask & flag:
            raise ValueError(f"the TCP flag {name} is given twice")
        mask |= flag
        if sign == "+":
            value |= flag
    return value, mask


def _tcp_flag(name: str) -> int:
    if name not in _TCP_FLAGS:
        raise ValueError(f"unknown TCP flag {name!r}")
    return 1 << _TCP_FLAGS.index(name)
