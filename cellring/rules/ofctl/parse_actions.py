"""The part of a flow or bucket after `actions=`, as `ovs-ofctl -O OpenFlow13` would send it.

The sources are ovs-actions(7) and Open vSwitch's lib/ofp-actions.c.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cellring.rules import foreign_actions as foreign
from cellring.rules.ofctl import words
from cellring.rules.ofctl.action_context import ActionContext, Place
from cellring.rules.ofctl.parse_outputs import read_output, to_port
from cellring.rules.ofctl.parse_tags import read_tag_or_ttl
from cellring.rules.ofctl.parse_writes import read_field_write
from cellring.rules.ofctl.prerequisites import Guarantees
from cellring.rules.ofctl.words import DEFAULT_TABLE, INTERNAL_TABLE, NotModelledError, PortNames
from cellring.rules.values import IN_PORT, Action, Actions, Goto, Resubmit

_NOT_MODELLED = {
    "bundle", "bundle_load", "check_pkt_larger", "conjunction", "ct", "ct_clear",
    "debug_recirc", "debug_slow", "dec_nsh_ttl", "decap", "delete_field", "encap", "exit",
    "fin_timeout", "learn", "output_reg", "output_trunc", "pop", "push", "sample",
    "set_tunnel", "set_tunnel64",
}  # fmt: skip
_INSTRUCTIONS = ("clear_actions", "write_actions", "write_metadata", "goto_table")  # in order


class ActionList(NamedTuple):
    actions: Actions
    unmet_prerequisite: str | None
    """Why OpenFlow 1.3 would refuse the list. A bridge can still have got it by OpenFlow 1.0."""


@lru_cache(1 << 16)
def parse_actions(text: str, place: Place, guarantees: Guarantees, names: PortNames) -> ActionList:
    """Read a list of actions, for packets of which `guarantees` holds.

    >>> parse_actions("2,goto_table:1", Place.FLOW, Guarantees(), PortNames()).actions
    (Output(port=2), Goto(table=1))
    """
    items = list(words.split(text))
    _check_order([key.lower() for key, _ in items], place)
    context = ActionContext(place, guarantees, names)
    actions: list[Action] = []
    for key, argument in items:
        try:
            actions += _read(context, key, argument)
        except NotModelledError as what:
            actions.append(foreign.Unmodelled(str(what)))
            break  # what the packet is sure to have is no longer known
    return ActionList(tuple(actions), context.unmet_prerequisite)


def _check_order(names: list[str], place: Place) -> None:
    if "drop" in names and set(names) - {"drop", "meter"}:
        raise ValueError("drop cannot stand beside other actions")
    for name in names:
        if name in _INSTRUCTIONS and place is not Place.FLOW:
            raise ValueError(f"{name} is not allowed in {place.value}")
    for earlier, later in pairwise(names):
        if earlier not in _INSTRUCTIONS:
            continue
        if later == earlier:
            raise ValueError(f"a flow can have only one {later}")
        if later not in _INSTRUCTIONS[_INSTRUCTIONS.index(earlier) :]:
            raise ValueError(f"{later} must come before {earlier}")


def _read(context: ActionContext, key: str, argument: str) -> Sequence[Action]:
    name = context.action = key.lower()
    if name in _NOT_MODELLED:
        raise NotModelledError(f"the action {name}")
    for read_kind in (read_output, _read_pipeline, read_field_write, read_tag_or_ttl):
        actions = read_kind(context, name, argument)
        if actions is not None:
            return actions
    port = words.port_if_any(key, context.names)
    if port is None:
        raise ValueError(f"unknown action or port {key!r}")
    return [to_port(port)]


def _read_pipeline(context: ActionContext, name: str, argument: str) -> Sequence[Action] | None:
    """Read an instruction, `resubmit`, `clone` or `note`. Return None for any other action."""
    match name:
        case "goto_table":
            return [Goto(_modelled_table(words.decimal(argument, 8)))]
        case "resubmit":
            return [_resubmit(context, *argument.split(","))]
        case "clear_actions":
            return [foreign.ClearActions()]
        case "write_actions":
            written = _nested(context, argument, Place.ACTION_SET)
            return [foreign.WriteActions(written)] if written else []
        case "clone":
            context.refuse_in_action_set()
            return [foreign.Clone(_nested(context, argument, Place.CLONE))]
        case "meter":  # it passes whatever keeps within its rate
            words.number(argument)
            return []
        case "note":
            context.refuse_in_action_set()
            if not re.fullmatch("(?:[. ]*[0-9a-fA-F]{2})*[. ]*", argument):
                raise ValueError("a note is made of pairs of hexadecimal digits")
            return []
    return None


def _nested(context: ActionContext, text: str, place: Place) -> Actions:
    """Read a list within a list. If it would be refused, so would the outer one."""
    inner = parse_actions(text, place, context.guarantees, context.names)
    if inner.unmet_prerequisite:
        context.note_unmet(inner.unmet_prerequisite)
    return inner.actions


def _resubmit(context: ActionContext, port_text: str, table_text: str = "", *more: str) -> Action:
    if more:
        raise NotModelledError("resubmit by connection")
    port = words.port(port_text.strip(), context.names) if port_text else IN_PORT
    number = words.decimal(table_text, 8) if table_text else DEFAULT_TABLE
    table = None if number == DEFAULT_TABLE else _modelled_table(number)
    if port != IN_PORT:
        return foreign.ResubmitAs(port, table)
    if table is None:
        raise ValueError("resubmit needs a port or a table")
    return Resubmit(table)


def _modelled_table(number: int) -> int:
    if number >= INTERNAL_TABLE:
        raise NotModelledError(f"a jump to table {number}, which is Open vSwitch's own")
    return number
