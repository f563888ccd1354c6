"""The actions that write to a header field: `set_field`, `load`, `move` and their like."""

import re
from collections.abc import Sequence

from cellring.rules.fields import VLAN_PRESENT
from cellring.rules.ofctl import words
from cellring.rules.ofctl.action_context import ANY_VLAN_FIELD, ActionContext
from cellring.rules.ofctl.parse_fields import field_name, masked_value, subfield
from cellring.rules.ofctl.words import PortNames
from cellring.rules.values import Action, Bits, HashFunction, Load, Move, Spread

_FIELD_SET_BY = {
    "mod_dl_src": "eth_src", "mod_dl_dst": "eth_dst", "mod_nw_src": "ip_src",
    "mod_nw_dst": "ip_dst", "mod_nw_tos": "nw_tos", "mod_nw_ecn": "ip_ecn",
    "set_mpls_label": "mpls_label", "set_mpls_tc": "mpls_tc",
}  # fmt: skip
_READ_ONLY = ("eth_type", "mpls_bos", "nw_proto", "nw_frag", "tcp_flags", "conj_id")
_ECN_BITS = 0b11
_HASH_FIELDS = (
    "eth_src", "nw_src", "nw_dst", "symmetric_l3", "symmetric_l4", "symmetric_l3l4",
    "symmetric_l3l4+udp",
)  # fmt: skip
_HASH_ALGORITHMS = ("modulo_n", "hash_threshold", "hrw", "iter_hash")
_MAX_LINKS = 1 << 16


def read_field_write(context: ActionContext, name: str, argument: str) -> Sequence[Action] | None:
    """Read one action, or return None if it is of another kind."""
    if name in _FIELD_SET_BY:
        return read_set_field(context, f"{_unmasked(argument)}->{_FIELD_SET_BY[name]}")
    match name:
        case "set_field":
            return read_set_field(context, argument)
        case "load":
            return _written(context, *_parse_load(argument))
        case "move":
            move = _parse_move(argument)
            context.require(move.source.field)
            context.require(move.target.field)
            return [move]
        case "multipath":
            context.refuse_in_action_set()
            spread = _parse_multipath(argument)
            context.require(spread.bits.field)
            return [spread]
        case "write_metadata":
            return loads("metadata", *masked_value("metadata", argument))
        case "mod_tp_src" | "mod_tp_dst":
            return _set_transport_port(context, name.removeprefix("mod_tp_"), argument)
    return None


def read_set_field(context: ActionContext, argument: str) -> list[Load]:
    """Read `set_field`, or an action that is sent as one."""
    return _written(context, *_parse_set_field(argument, context.names))


def _written(context: ActionContext, field: str, loads: list[Load]) -> list[Load]:
    context.require(ANY_VLAN_FIELD if field == "vlan_vid" else field)
    if field == "vlan_tci":
        # Open vSwitch takes the bits written for the whole tag, even if they are only a part.
        tag = loads[-1].value << loads[-1].bits.offset if loads else 0
        context.guarantees = context.guarantees.with_fields(vlan_tci=tag & VLAN_PRESENT)
    return loads


def _set_transport_port(context: ActionContext, end: str, argument: str) -> list[Load]:
    context.require_outside_action_set(f"tp_{end}")
    by_protocol = (f"{protocol}_{end}" for protocol in ("tcp", "udp", "sctp"))
    field = next(filter(context.guarantees.has, by_protocol), f"tp_{end}")
    return loads(field, words.number(argument, 16), 0xFFFF)


def _parse_set_field(argument: str, names: PortNames) -> tuple[str, list[Load]]:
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


def _parse_load(argument: str) -> tuple[str, list[Load]]:
    """`NUMBER->FIELD[BITS]`, as the field's name and the loads that have the same effect."""
    text, target = _sides(argument)
    bits = subfield(target, for_load=True)
    value = words.number(text, bits.width) << bits.offset
    return bits.field, loads(_writable(bits.field), value, bits.mask)


def _parse_move(argument: str) -> Move:
    """`FIELD[BITS]->FIELD[BITS]`."""
    source, target = map(subfield, _sides(argument))
    _writable(target.field)
    if source.width != target.width:
        raise ValueError(f"the two sides of move:{argument} differ in width")
    return Move(source, target)


def _parse_multipath(argument: str) -> Spread:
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


def _unmasked(argument: str) -> str:
    if "/" in argument:
        raise ValueError(f"{argument} has a mask, which only set_field takes")
    return argument
