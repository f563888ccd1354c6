"""The part of a flow or bucket after `actions=`, as `ovs-ofctl -O OpenFlow13` would send it.

The sources are ovs-actions(7) and Open vSwitch's lib/ofp-actions.c.
"""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cellring.rules import foreign_actions as foreign
from cellring.rules.fields import MPLS, VLAN_PRESENT
from cellring.rules.ofctl import parse_writes, words
from cellring.rules.ofctl.parse_fields import masked_value, subfield
from cellring.rules.ofctl.prerequisites import Guarantees, match_that_guarantees
from cellring.rules.ofctl.words import DEFAULT_TABLE, INTERNAL_TABLE, NotModelledError, PortNames
from cellring.rules.values import IN_PORT, Action, Actions, Goto, Load, Output, Resubmit, ToGroup

_NOT_MODELLED = {
    "bundle", "bundle_load", "check_pkt_larger", "clone", "conjunction", "ct", "ct_clear",
    "debug_recirc", "debug_slow", "dec_nsh_ttl", "decap", "delete_field", "encap", "exit",
    "fin_timeout", "learn", "meter", "output_reg", "output_trunc", "pop", "push", "sample",
    "set_tunnel", "set_tunnel64",
}  # fmt: skip
_INSTRUCTIONS = ("clear_actions", "write_actions", "write_metadata", "goto_table")  # in order
_FIELD_SET_BY = {
    "mod_dl_src": "eth_src", "mod_dl_dst": "eth_dst", "mod_nw_src": "ip_src",
    "mod_nw_dst": "ip_dst", "mod_nw_tos": "nw_tos", "mod_nw_ecn": "ip_ecn",
    "set_mpls_label": "mpls_label", "set_mpls_tc": "mpls_tc",
}  # fmt: skip
_TTL_SET_BY = {"mod_nw_ttl": "nw_ttl", "set_nw_ttl": "nw_ttl", "set_mpls_ttl": "mpls_ttl"}
_VLAN_TYPES = (0x8100, 0x88A8)
_ANY_VLAN_FIELD = "vlan_pcp"  # it exists exactly when there is a tag
_PACKET_IN_REASONS = ("action", "no_match", "invalid_ttl", "action_set", "group", "packet_out")


class Place(Enum):
    """Where a list of actions stands."""

    FLOW = "a flow"
    ACTION_SET = "write_actions"
    BUCKET = "a bucket"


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
    reader = _Reader(place, guarantees, names)
    actions: list[Action] = []
    for key, argument in items:
        actions += reader.read(key, argument)
    return ActionList(tuple(actions), reader.unmet_prerequisite)


def _check_order(names: list[str], place: Place) -> None:
    if "drop" in names and set(names) != {"drop"}:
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


class _Reader:
    """Reads actions in order, and keeps track of the headers that the packet is sure to have."""

    def __init__(self, place: Place, guarantees: Guarantees, names: PortNames) -> None:
        self._place, self._guarantees, self._names = place, guarantees, names
        self._action = ""
        self.unmet_prerequisite: str | None = None

    def read(self, key: str, argument: str) -> Sequence[Action]:
        name = self._action = key.lower()
        if name in _NOT_MODELLED:
            raise NotModelledError(f"the action {name}")
        for read_kind in (self._forwarding, self._pipeline, self._field_write, self._tag_or_ttl):
            actions = read_kind(name, argument)
            if actions is not None:
                return actions
        port = words.port_if_any(key, self._names)
        if port is None:
            raise ValueError(f"unknown action or port {key!r}")
        return [Output(port)]

    # Each of these four returns None for an action that is not of its kind.

    def _forwarding(self, name: str, argument: str) -> Sequence[Action] | None:
        match name:
            case "output":
                return [self._output(argument)]
            case "group":
                return [ToGroup(words.number(argument))]
            case "controller":
                return self._controller(argument)
            case "enqueue":
                return [self._enqueue(argument)]
            case "set_queue":
                words.number(argument)
                return []
            case "pop_queue":
                self._refuse_in_action_set()
                return []
            case "drop":
                return []
        return None

    def _pipeline(self, name: str, argument: str) -> Sequence[Action] | None:
        match name:
            case "goto_table":
                return [Goto(_modelled_table(words.decimal(argument, 8)))]
            case "resubmit":
                return [self._resubmit(*argument.split(","))]
            case "clear_actions":
                return [foreign.ClearActions()]
            case "write_actions":
                written = parse_actions(argument, Place.ACTION_SET, self._guarantees, self._names)
                self.unmet_prerequisite = self.unmet_prerequisite or written.unmet_prerequisite
                return [foreign.WriteActions(written.actions)] if written.actions else []
            case "note":
                self._refuse_in_action_set()
                if not re.fullmatch("(?:[. ]*[0-9a-fA-F]{2})*[. ]*", argument):
                    raise ValueError("a note is made of pairs of hexadecimal digits")
                return []
        return None

    def _field_write(self, name: str, argument: str) -> Sequence[Action] | None:
        if name in _FIELD_SET_BY:
            return self._set_field(f"{_unmasked(argument)}->{_FIELD_SET_BY[name]}")
        match name:
            case "set_field":
                return self._set_field(argument)
            case "load":
                return self._written(*parse_writes.parse_load(argument))
            case "move":
                move = parse_writes.parse_move(argument)
                self._require(move.source.field)
                self._require(move.target.field)
                return [move]
            case "multipath":
                self._refuse_in_action_set()
                spread = parse_writes.parse_multipath(argument)
                self._require(spread.bits.field)
                return [spread]
            case "write_metadata":
                return parse_writes.loads("metadata", *masked_value("metadata", argument))
            case "mod_tp_src" | "mod_tp_dst":
                return self._set_transport_port(name.removeprefix("mod_tp_"), argument)
        return None

    def _tag_or_ttl(self, name: str, argument: str) -> Sequence[Action] | None:
        if name in _TTL_SET_BY:
            self._require_outside_action_set(_TTL_SET_BY[name])
            return parse_writes.loads(_TTL_SET_BY[name], words.number(argument, 8), 0xFF)
        match name:
            case "dec_ttl":
                self._require_outside_action_set("nw_ttl")
                for controller_id in argument.split(",") if argument else ():
                    words.decimal(controller_id, 16)
                return [foreign.DecTtl()]
            case "dec_mpls_ttl":
                self._require_outside_action_set("mpls_ttl")
                return [foreign.DecMplsTtl()]
            case "push_vlan":
                _eth_type(argument, _VLAN_TYPES)
                return [self._push_vlan()]
            case "pop_vlan" | "strip_vlan":
                self._require_outside_action_set(_ANY_VLAN_FIELD)
                self._guarantees = self._guarantees.after_pop_vlan()
                return [foreign.PopVlan()]
            case "mod_vlan_vid" | "mod_vlan_pcp" | "set_vlan_vid" | "set_vlan_pcp":
                return self._set_vlan(name, argument)
            case "push_mpls":
                eth_type = _eth_type(argument, MPLS)
                self._guarantees = self._guarantees.with_fields(eth_type=eth_type, nw_proto=0)
                return [foreign.PushMpls(eth_type)]
            case "pop_mpls":
                self._require_outside_action_set("mpls_label")
                eth_type = words.number(argument, 16)
                self._guarantees = self._guarantees.with_fields(eth_type=eth_type)
                return [foreign.PopMpls(eth_type)]
        return None

    # Single actions

    def _output(self, argument: str) -> Action:
        if "max_len" in argument:
            raise NotModelledError("truncated output")
        if "[" not in argument and not re.match("x*reg|in_port_|metadata|NXM_|OXM_", argument):
            return Output(words.port(argument, self._names))
        self._refuse_in_action_set()
        bits = subfield(argument)
        self._require(bits.field)
        return foreign.OutputField(bits)

    def _enqueue(self, argument: str) -> Action:
        self._refuse_in_action_set()
        parts = re.split("[:,q]", argument)
        if len(parts) != 2:
            raise ValueError("enqueue takes a port and a queue")
        words.number(parts[1])
        port = words.port(parts[0], self._names)
        if port in (foreign.FLOOD, foreign.ALL, foreign.CONTROLLER):
            raise ValueError(f"enqueue takes a single port, not {parts[0]}")
        return Output(port)

    def _controller(self, argument: str) -> Sequence[Action]:
        if not _is_plain_output_to_controller(argument):
            self._refuse_in_action_set()
            if self._place is Place.BUCKET:
                return []  # a bucket accepts it, but never runs it
        return [Output(foreign.CONTROLLER)]

    def _resubmit(self, port_text: str, table_text: str = "", *more: str) -> Action:
        if more:
            raise NotModelledError("resubmit by connection")
        port = words.port(port_text.strip(), self._names) if port_text else IN_PORT
        number = words.decimal(table_text, 8) if table_text else DEFAULT_TABLE
        table = None if number == DEFAULT_TABLE else _modelled_table(number)
        if port != IN_PORT:
            return foreign.ResubmitAs(port, table)
        if table is None:
            raise ValueError("resubmit needs a port or a table")
        return Resubmit(table)

    def _set_field(self, argument: str) -> list[Load]:
        return self._written(*parse_writes.parse_set_field(argument, self._names))

    def _written(self, field: str, loads: list[Load]) -> list[Load]:
        self._require(_ANY_VLAN_FIELD if field == "vlan_vid" else field)
        if field == "vlan_tci":
            # Open vSwitch takes the bits written for the whole tag, even if they are only a part.
            tag = loads[-1].value << loads[-1].bits.offset if loads else 0
            self._guarantees = self._guarantees.with_fields(vlan_tci=tag & VLAN_PRESENT)
        return loads

    def _set_transport_port(self, end: str, argument: str) -> list[Load]:
        self._require_outside_action_set(f"tp_{end}")
        by_protocol = (f"{protocol}_{end}" for protocol in ("tcp", "udp", "sctp"))
        field = next(filter(self._guarantees.has, by_protocol), f"tp_{end}")
        return parse_writes.loads(field, words.number(argument, 16), 0xFFFF)

    def _set_vlan(self, name: str, argument: str) -> Sequence[Action]:
        """`mod_vlan_*` pushes a tag unless the match guarantees one, whatever the packet has."""
        actions: list[Action] = []
        is_tagged = self._guarantees.has_vlan and self._place is not Place.BUCKET
        if name.startswith("mod_") and not is_tagged:
            actions.append(self._push_vlan())
        if name.endswith("_vid"):
            write = f"{words.number(argument, 12) | VLAN_PRESENT}->vlan_vid"
        else:
            write = f"{words.number(argument, 3)}->vlan_pcp"
        return [*actions, *self._set_field(write)]

    def _push_vlan(self) -> Action:
        if self._guarantees.has_inner_vlan:
            self._note_unmet("Open vSwitch refuses a third VLAN tag")
        self._guarantees = self._guarantees.after_push_vlan()
        return foreign.PushVlan()

    # Checks

    def _require(self, field: str) -> None:
        if not self._guarantees.has(field):
            self._note_unmet(
                f"{self._action} needs {match_that_guarantees(field)} in the match, "
                "or Open vSwitch refuses the flow under OpenFlow 1.3"
            )

    def _require_outside_action_set(self, field: str) -> None:
        """For the prerequisites that Open vSwitch does not enforce within `write_actions`."""
        if self._place is not Place.ACTION_SET:
            self._require(field)

    def _note_unmet(self, reason: str) -> None:
        self.unmet_prerequisite = self.unmet_prerequisite or reason

    def _refuse_in_action_set(self) -> None:
        if self._place is Place.ACTION_SET:
            raise ValueError(f"this {self._action} action is not allowed in write_actions")


def _is_plain_output_to_controller(argument: str) -> bool:
    """Whether `controller(...)` is sent as an output action, rather than as an extension."""
    if words.is_decimal(argument):
        argument = f"max_len={argument}"
    options = dict(words.split(argument))
    for key, value in options.items():
        if key in ("pause", "meter_id"):
            raise NotModelledError(f"controller({key})")
        is_reason = key == "reason" and value.lower() in _PACKET_IN_REASONS
        is_data = key == "userdata" and re.fullmatch(r"(?:\.?[0-9a-fA-F]{2})*", value)
        if key in ("max_len", "id"):
            words.number(value, 16)
        elif not (is_reason or is_data):
            raise ValueError(f"controller does not take {key}={value}")
    return (
        options.get("reason", "action").lower() == "action"
        and words.number(options.get("id", "0")) == 0
        and "userdata" not in options
    )


def _modelled_table(number: int) -> int:
    if number >= INTERNAL_TABLE:
        raise NotModelledError(f"a jump to table {number}, which is Open vSwitch's own")
    return number


def _unmasked(argument: str) -> str:
    if "/" in argument:
        raise ValueError(f"{argument} has a mask, which only set_field takes")
    return argument


def _eth_type(text: str, allowed: tuple[int, ...]) -> int:
    eth_type = words.number(text, 16) if text else None
    if eth_type is None or eth_type not in allowed:
        raise ValueError(f"this push needs the Ethernet type {' or '.join(map(hex, allowed))}")
    return eth_type
