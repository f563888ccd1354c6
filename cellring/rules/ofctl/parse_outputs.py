"""The actions that send a packet somewhere: to a port, a group, a queue or the controller."""

import re
from collections.abc import Sequence

from cellring.rules import foreign_actions as foreign
from cellring.rules.ofctl import words
from cellring.rules.ofctl.action_context import ActionContext, Place
from cellring.rules.ofctl.parse_fields import is_field, subfield
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Action, Output, ToGroup

_PACKET_IN_REASONS = ("action", "no_match", "invalid_ttl", "action_set", "group", "packet_out")


def read_output(context: ActionContext, name: str, argument: str) -> Sequence[Action] | None:
    """Read one action, or return None if it is of another kind."""
    match name:
        case "output":
            return [_output(context, argument)]
        case "group":
            return [ToGroup(words.number(argument))]
        case "controller":
            return _controller(context, argument)
        case "enqueue":
            return [_enqueue(context, argument)]
        case "set_queue":
            words.number(argument)
            return []
        case "pop_queue":
            context.refuse_in_action_set()
            return []
        case "drop":
            return []
    return None


def to_port(port: int) -> Action:
    if port == foreign.TABLE:
        raise NotModelledError("the port table")
    return Output(port)


def _output(context: ActionContext, argument: str) -> Action:
    if "max_len" in argument:
        raise NotModelledError("truncated output")
    if "[" not in argument and not is_field(argument):
        return to_port(words.port(argument, context.names))
    context.refuse_in_action_set()
    bits = subfield(argument)
    context.require(bits.field)
    return foreign.OutputField(bits)


def _enqueue(context: ActionContext, argument: str) -> Action:
    context.refuse_in_action_set()
    parts = re.split("[:,q]", argument)
    if len(parts) != 2:
        raise ValueError("enqueue takes a port and a queue")
    words.number(parts[1])
    port = words.port(parts[0], context.names)
    if port in (foreign.FLOOD, foreign.ALL, foreign.CONTROLLER):
        raise ValueError(f"enqueue takes a single port, not {parts[0]}")
    return to_port(port)


def _controller(context: ActionContext, argument: str) -> Sequence[Action]:
    if not _is_plain_output_to_controller(argument):
        context.refuse_in_action_set()
        if context.place is Place.BUCKET:
            return []  # a bucket accepts it, but never runs it
    return [Output(foreign.CONTROLLER)]


def _is_plain_output_to_controller(argument: str) -> bool:
    """Whether `controller(...)` is sent as an output action, rather than as an extension."""
    if words.is_decimal(argument):
        argument = f"max_len={argument}"
    options = dict(words.split(argument))
    for key, value in options.items():
        if key == "pause":
            raise NotModelledError("controller(pause)")
        is_reason = key == "reason" and value.lower() in _PACKET_IN_REASONS
        is_data = key == "userdata" and re.fullmatch(r"(?:\.?[0-9a-fA-F]{2})*", value)
        if key in ("max_len", "id"):
            words.number(value, 16)
        elif key == "meter_id":
            words.number(value)
        elif not (is_reason or is_data):
            raise ValueError(f"controller does not take {key}={value}")
    return (
        options.get("reason", "action").lower() == "action"
        and words.number(options.get("id", "0")) == 0
        and not options.keys() & {"userdata", "meter_id"}
    )
