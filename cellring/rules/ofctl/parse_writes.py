"""The actions that write to a header field: `set_field`, `load`, `move` and `multipath`."""

import re

from cellring.rules.fields import VLAN_PRESENT
from cellring.rules.ofctl import words
from cellring.rules.ofctl.parse_fields import field_name, masked_value, subfield
from cellring.rules.ofctl.words import PortNames
from cellring.rules.values import Bits, HashFunction, Load, Move, Spread

_READ_ONLY = ("eth_type", "mpls_bos", "nw_proto", "nw_frag", "tcp_flags")
_ECN_BITS = 0b11
_HASH_FIELDS = (
    "eth_src", "nw_src", "nw_dst", "symmetric_l3", "symmetric_l4", "symmetric_l3l4",
    "symmetric_l3l4+udp",
)  # fmt: skip
_HASH_ALGORITHMS = ("modulo_n", "hash_threshold", "hrw", "iter_hash")
_MAX_LINKS = 1 << 16


def parse_set_field(argument: str, names: PortNames) -> tuple[str, list[Load]]:
    """`VALUE[/MASK]->FIELD`, as the field's name and the loads that have the same effect."""
    text, target = _sides(argument)
    field = _writable(field_name(target))
    if field == "in_port":
        return field, loads(field, words.port(text, names), 0xFFFF)
    value, mask = masked_value(field, text)
    if field == "vlan_vid" and "/" in text and mask & VLAN_PRESENT:
        raise ValueError("a mask for vlan_vid cannot include bit 0x1000: leave the mask out")
    if field == "vlan_vid" and "/" not in text and not value & VLAN_PRESENT:
        raise ValueError(f"vlan_vid needs bit 0x1000 set: write {value | VLAN_PRESENT:#x}")
    if field == "nw_tos" and value & _ECN_BITS:
        raise ValueError(f"{text} is not a valid TOS: its two lowest bits are for ECN")
    return field, loads(field, value, mask)


def parse_load(argument: str) -> tuple[str, list[Load]]:
    """`NUMBER->FIELD[BITS]`, as the field's name and the loads that have the same effect."""
    text, target = _sides(argument)
    bits = subfield(target, for_load=True)
    value = words.number(text, bits.width) << bits.offset
    return bits.field, loads(_writable(bits.field), value, bits.mask)


def parse_move(argument: str) -> Move:
    """`FIELD[BITS]->FIELD[BITS]`."""
    source, target = map(subfield, _sides(argument))
    _writable(target.field)
    if source.width != target.width:
        raise ValueError(f"the two sides of move:{argument} differ in width")
    return Move(source, target)


def parse_multipath(argument: str) -> Spread:
    """`FIELDS,BASIS,ALGORITHM,LINKS,ARGUMENT,FIELD[BITS]`."""
    parts = argument.replace(",", " ").split()
    if len(parts) != 6:
        raise ValueError("multipath takes fields, basis, algorithm, links, argument and a field")
    fields, basis, algorithm, links, algorithm_argument, target = parts
    function = HashFunction(
        _one_of(_HASH_FIELDS, fields),
        words.decimal(basis, 16),
        _one_of(_HASH_ALGORITHMS, algorithm),
        words.decimal(algorithm_argument, 31),
    )
    count, bits = words.decimal(links), subfield(target)
    _writable(bits.field)
    most = min(_MAX_LINKS, 1 << bits.width)
    if not 1 <= count <= most:
        raise ValueError(f"multipath into {target} takes 1 to {most} links, not {count}")
    return Spread(count, bits, function)


def loads(field: str, value: int, mask: int) -> list[Load]:
    """A masked write, as one load for each run of bits in the mask.

    >>> [tuple(load.bits) for load in loads("reg0", 0, 0b1101)]
    [('reg0', 0, 1), ('reg0', 2, 2)]
    """
    if field == "nw_tos":  # Open vSwitch never writes the ECN bits under this name
        field, value, mask = "ip_dscp", value >> 2, mask >> 2
    elif field == "vlan_vid":
        field = "vlan_tci"
    lowest_bit_first = f"{mask:b}"[::-1]
    runs = re.finditer("1{1,64}", lowest_bit_first)  # one load carries at most 64 bits
    all_bits = [Bits(field, run.start(), len(run[0])) for run in runs]
    return [Load(bits, bits.read(value)) for bits in all_bits]


def _sides(argument: str) -> tuple[str, str]:
    source, arrow, target = argument.partition("->")
    if not arrow:
        raise ValueError(f"{argument!r} needs -> and the field to write")
    return source, target


def _writable(field: str) -> str:
    if field in _READ_ONLY:
        raise ValueError(f"{field} is read-only")
    return field


def _one_of(known: tuple[str, ...], text: str) -> str:
    if text.lower() not in known:
        raise ValueError(f"multipath does not know {text!r}: choose from {', '.join(known)}")
    return text.lower()
