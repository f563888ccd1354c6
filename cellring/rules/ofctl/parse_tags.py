"""The actions on VLAN tags, MPLS labels and TTLs."""

from collections.abc import Sequence

from cellring.rules import foreign_actions as foreign
from cellring.rules.fields import MPLS, VLAN_PRESENT
from cellring.rules.ofctl import words
from cellring.rules.ofctl.action_context import ANY_VLAN_FIELD, ActionContext, Place
from cellring.rules.ofctl.parse_writes import loads, read_set_field
from cellring.rules.values import Action

_TTL_SET_BY = {"mod_nw_ttl": "nw_ttl", "set_nw_ttl": "nw_ttl", "set_mpls_ttl": "mpls_ttl"}
_VLAN_TYPES = (0x8100, 0x88A8)


def read_tag_or_ttl(context: ActionContext, name: str, argument: str) -> Sequence[Action] | None:
    """Read one action, or return None if it is of another kind."""
    if name in _TTL_SET_BY:
        context.require_outside_action_set(_TTL_SET_BY[name])
        return loads(_TTL_SET_BY[name], words.number(argument, 8), 0xFF)
    match name:
        case "dec_ttl":
            context.require_outside_action_set("nw_ttl")
            for controller_id in argument.split(",") if argument else ():
                words.decimal(controller_id, 16)
            return [foreign.DecTtl()]
        case "dec_mpls_ttl":
            context.require_outside_action_set("mpls_ttl")
            return [foreign.DecMplsTtl()]
        case "push_vlan":
            _eth_type(argument, _VLAN_TYPES)
            return [_push_vlan(context)]
        case "pop_vlan" | "strip_vlan":
            context.require_outside_action_set(ANY_VLAN_FIELD)
            context.guarantees = context.guarantees.after_pop_vlan()
            return [foreign.PopVlan()]
        case "mod_vlan_vid" | "mod_vlan_pcp" | "set_vlan_vid" | "set_vlan_pcp":
            return _set_vlan(context, name, argument)
        case "push_mpls":
            eth_type = _eth_type(argument, MPLS)
            context.guarantees = context.guarantees.with_fields(eth_type=eth_type, nw_proto=0)
            return [foreign.PushMpls(eth_type)]
        case "pop_mpls":
            context.require_outside_action_set("mpls_label")
            eth_type = words.number(argument, 16)
            context.guarantees = context.guarantees.with_fields(eth_type=eth_type)
            return [foreign.PopMpls(eth_type)]
    return None


def _set_vlan(context: ActionContext, name: str, argument: str) -> Sequence[Action]:
    """`mod_vlan_*` pushes a tag unless the match guarantees one, whatever the packet has."""
    actions: list[Action] = []
    is_tagged = context.guarantees.has_vlan and context.place is not Place.BUCKET
    if name.startswith("mod_") and not is_tagged:
        actions.append(_push_vlan(context))
    if name.endswith("_vid"):
        write = f"{words.number(argument, 12) | VLAN_PRESENT}->vlan_vid"
    else:
        write = f"{words.number(argument, 3)}->vlan_pcp"
    return [*actions, *read_set_field(context, write)]


def _push_vlan(context: ActionContext) -> Action:
    if context.guarantees.has_inner_vlan:
        context.note_unmet("Open vSwitch refuses a third VLAN tag")
    context.guarantees = context.guarantees.after_push_vlan()
    return foreign.PushVlan()


def _eth_type(text: str, allowed: tuple[int, ...]) -> int:
    eth_type = words.number(text, 16) if text else None
    if eth_type is None or eth_type not in allowed:
        raise ValueError(f"this push needs the Ethernet type {' or '.join(map(hex, allowed))}")
    return eth_type
