"""The part of a flow or bucket after `actions=`."""

import re
from collections.abc import Sequence
from functools import lru_cache

from cellring.rules.fields import VLAN_PRESENT
from cellring.rules.foreign_actions import (
    CONTROLLER,
    NAMED_PORTS,
    ClearActions,
    DecMplsTtl,
    DecTtl,
    OutputField,
    PopMpls,
    PopVlan,
    PushMpls,
    PushVlan,
    ResubmitAs,
    WriteActions,
)
from cellring.rules.ofctl import words
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import (
    IN_PORT,
    Action,
    Actions,
    Goto,
    Load,
    Move,
    Output,
    Resubmit,
    Spread,
    ToGroup,
)

_PLAIN: dict[str, Actions] = {
    "pop_vlan": (PopVlan(),),
    "strip_vlan": (PopVlan(),),
    "push_vlan": (PushVlan(),),
    "dec_ttl": (DecTtl(),),
    "dec_mpls_ttl": (DecMplsTtl(),),
    "clear_actions": (ClearActions(),),
    "controller": (Output(CONTROLLER),),
    **dict.fromkeys(("drop", "note", "set_queue", "pop_queue"), ()),
}
_NOT_MODELLED = {
    "bundle", "bundle_load", "check_pkt_larger", "clone", "conjunction", "ct", "ct_clear",
    "debug_recirc", "debug_slow", "dec_nsh_ttl", "decap", "delete_field", "encap", "exit",
    "fin_timeout", "learn", "meter", "normal", "pop", "push", "sample", "set_tunnel",
    "set_tunnel64", "table",
}  # fmt: skip


@lru_cache(1 << 16)
def parse_actions(text: str) -> Actions:
    return tuple(action for pair in words.split(text) for action in _actions(*pair))


def _actions(name: str, argument: str) -> Sequence[Action]:
    if name in _PLAIN:
        return _PLAIN[name]
    if name in _NOT_MODELLED:
        raise NotModelledError(f"the action {name}")
    if name.isdecimal() or name in NAMED_PORTS:
        return [Output(words.port(name))]
    if written := re.fullmatch(r"(?:mod_|set_(?=mpls|nw_ttl|vlan))(\w+)|(write_metadata)", name):
        return _set(written[1] or written[2], argument, push_if_untagged=True)
    source, _, target = argument.partition("->")
    match name:
        case "output" if "=" in argument:
            raise NotModelledError("truncated output")
        case "output" if "[" in argument or re.match("x*reg", argument):
            return [OutputField(words.subfield(argument))]
        case "output" | "enqueue":
            return [Output(words.port(re.split("[:,q]", argument)[0]))]
        case "group":
            return [ToGroup(words.number(argument))]
        case "goto_table":
            return [Goto(words.number(argument, 8))]
        case "resubmit":
            return [_resubmit(*(part.strip() for part in argument.split(",")))]
        case "push_mpls" | "pop_mpls":
            return [(PushMpls if name == "push_mpls" else PopMpls)(words.number(argument, 16))]
        case "multipath":
            _fields, _basis, _algorithm, count, _option, target = argument.replace(" ", "").split(
                ","
            )
            return [Spread(max(1, words.number(count, 16)), words.subfield(target))]
        case "write_actions":
            return [WriteActions(parse_actions(argument))]
        case "set_field":
            return _set(target, source, push_if_untagged=False)
        case "load":
            bits = words.subfield(target)
            return [Load(bits, words.number(source, bits.width))]
        case "move":
            move = Move(words.subfield(source), words.subfield(target))
            if move.source.width != move.target.width:
                raise ValueError(f"the two sides of move:{argument} differ in width")
            return [move]
    raise ValueError(f"unknown action or port {name!r}")


def _resubmit(port: str, table: str = "", *more: str) -> Action:
    if more:
        raise NotModelledError("resubmit by connection")
    number = words.number(table, 8) if table else None
    as_port = words.port(port) if port else IN_PORT
    if as_port != IN_PORT:
        return ResubmitAs(as_port, number)
    if number is None:
        raise ValueError("resubmit needs a port or a table")
    return Resubmit(number)


def _set(name: str, text: str, push_if_untagged: bool) -> list[Load]:
    """OpenFlow 1.0's VLAN actions add a tag if there is none, which 1.3's set_field does not."""
    present = VLAN_PRESENT * push_if_untagged
    match words.field_name(name):
        case "vlan_vid":
            value, mask = words.masked("vlan_tci", text, width=13)
            return words.loads("vlan_tci", value | present, mask)
        case "vlan_pcp" if push_if_untagged:
            return words.loads("vlan_tci", words.number(text, 3) << 13 | present, 0xF000)
        case "nw_tos":
            return words.loads("ip_dscp", words.number(text, 8) >> 2, 0x3F)
        case "in_port":
            return words.loads("in_port", words.port(text), 0xFFFF)
        case field:
            return words.loads(field, *words.masked(field, text))
