"""The small parts of `ovs-ofctl` syntax: lists, numbers, addresses, ports and field names."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Address

from ovs.flow.decoders import EthMask
from ovs.flow.kv import KVDecoders, KVParser, ParseError
from ovs.flow.ofp_fields import field_decoders

from cellring.rules.fields import FIELDS
from cellring.rules.foreign_actions import NAMED_PORTS
from cellring.rules.values import Bits, Load

_ALIASES = {
    "dl_src": "eth_src", "dl_dst": "eth_dst", "dl_type": "eth_type", "dl_vlan_pcp": "vlan_pcp",
    "nw_src": "ip_src", "nw_dst": "ip_dst", "ipv4_src": "ip_src", "ipv4_dst": "ip_dst",
    "ip_proto": "nw_proto", "ip_tos": "nw_tos", "ip_ttl": "nw_ttl", "nw_ecn": "ip_ecn",
    "ip_frag": "nw_frag", "icmpv4_type": "icmp_type", "icmpv4_code": "icmp_code",
    "in_port_oxm": "in_port", "write_metadata": "metadata",
}  # fmt: skip

_MAC = "[0-9a-fA-F]{1,2}(:[0-9a-fA-F]{1,2}){5}"

# The `ovs` package's own flow class reads only dumps, so just its splitter is used.
_AS_TEXT = KVDecoders(default=lambda key, text: (key, text), default_free=lambda key: (key, ""))


class NotModelledError(Exception):
    """Valid for Open vSwitch, but beyond the verifier."""


def split(text: str) -> Iterator[tuple[str, str]]:
    """`a=1, b:2 c(3),d` as (key, value) pairs."""
    parser = KVParser(" ".join(text.split()), _AS_TEXT)
    try:
        parser.parse()
    except ParseError:
        raise ValueError("brackets do not balance") from None
    return ((pair.key.lower(), pair.value) for pair in parser)


def number(text: str, bits: int = 32) -> int:
    if not re.fullmatch(r"0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*", text):
        raise ValueError(f"{text!r} is not a number")
    value = int(text, 8) if re.fullmatch("0[0-7]+", text) else int(text, 0)  # as C reads them
    if value >> bits:
        raise ValueError(f"{text} does not fit in {bits} bits")
    return value


def port(text: str) -> int:
    name = text.strip('"').lower()
    if name in ("normal", "table"):
        raise NotModelledError(f"output to {name.upper()}")
    if name in NAMED_PORTS:
        return NAMED_PORTS[name]
    if not name.isdecimal():
        raise ValueError(f"this bridge has no port {text!r}")
    return int(name) | 0xFFFF0000 if int(name) >= 0xFF00 else int(name)


def field_name(text: str) -> str:
    name = re.sub(r"^(nxm_of|nxm_nx|oxm_of)_", "", text.lower()).replace("pkt_reg", "xreg")
    name = _ALIASES.get(name, name)
    if name in FIELDS and name != "mpls":
        return name
    if name in field_decoders or name != text.lower():
        raise NotModelledError(f"the field {text}")
    raise ValueError(f"unknown field {text!r}")


def subfield(text: str) -> Bits:
    """`reg0[3..7]`, `NXM_OF_ETH_SRC[]` or a bare field name."""
    parts = re.fullmatch(r"(\w+)(?:\[(?:([0-9]+)(?:\.\.([0-9]+))?)?\])?", text)
    if not parts:
        raise ValueError(f"{text!r} is not a field")
    name = field_name(parts[1])
    if parts[2] is None:
        return Bits(name, 0, FIELDS[name].width)
    first, last = int(parts[2]), int(parts[3] or parts[2])
    if not first <= last < FIELDS[name].width:
        raise ValueError(f"{text} is outside the field's {FIELDS[name].width} bits")
    return Bits(name, first, last - first + 1)


def masked(field: str, text: str, width: int | None = None) -> tuple[int, int]:
    """A value for the field with an optional `/mask`, as (value, mask)."""
    width = width or FIELDS[field].width
    value_text, slash, mask_text = text.partition("/")
    everything = (1 << width) - 1
    if width == 48:
        if not re.fullmatch(f"{_MAC}(/{_MAC})?", text):
            raise ValueError(f"{text!r} is not a MAC address")
        address = EthMask(text)
        value, mask = int(address.eth), int(address.mask) if slash else everything
    elif field in ("ip_src", "ip_dst", "arp_spa", "arp_tpa"):
        value, mask = int(IPv4Address(value_text)), everything
        if slash and "." in mask_text:
            mask = int(IPv4Address(mask_text))
        elif slash:
            mask ^= everything >> number(mask_text, 6)
    else:
        value, mask = number(value_text, width), number(mask_text, width) if slash else everything
    return value & mask, mask


def loads(field: str, value: int, mask: int) -> list[Load]:
    """A masked write, as one load for each run of bits."""
    runs = (run.span() for run in re.finditer("1+", f"{mask:b}"[::-1]))
    all_bits = (Bits(field, first, end - first) for first, end in runs)
    return [Load(bits, bits.read(value)) for bits in all_bits]
