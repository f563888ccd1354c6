"""A bridge's flow and group dumps back to rules."""

from collections.abc import Iterable
from typing import Any

from cellring.controller.openflow.encode import GROUP_TYPES, HASH_WITH_UDP, MODULO
from cellring.controller.openflow.framework import ofp, parser
from cellring.rules.values import (
    COOKIE,
    Action,
    Actions,
    Bits,
    Bucket,
    Flows,
    Goto,
    Group,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Spread,
    Term,
    ToGroup,
)

_GROUP_KINDS = {number: kind for kind, number in GROUP_TYPES.items()}
_OWN_IN_PORT = 0xFFF8


class _NotOursError(Exception):
    """Something that the compiler never writes."""


def flows(dump: Iterable[Any]) -> tuple[Flows, list[Any]]:
    """The flows that cellring could have written, and the strays, which are left as they came."""
    ours: Flows = {}
    strays = []
    for flow in dump:
        try:
            if flow.cookie != COOKIE or flow.idle_timeout or flow.hard_timeout:
                raise _NotOursError
            where = Match.of(flow.table_id, flow.priority, *map(_term, flow.match.items()))
            ours[where] = _instructions(flow.instructions)
        except _NotOursError:
            strays.append(flow)
    return ours, strays


def groups(dump: Iterable[Any]) -> dict[int, Group]:
    """A group that cellring could not have written comes back empty, which equals none of ours."""
    found = {}
    for group in dump:
        try:
            buckets = tuple(_bucket(bucket, group.type) for bucket in group.buckets)
        except _NotOursError:
            buckets = ()
        found[group.group_id] = Group(_GROUP_KINDS[group.type], buckets)
    return found


def _bucket(bucket: Any, group_type: int) -> Bucket:
    if bucket.weight != (group_type == ofp.OFPGT_SELECT):
        raise _NotOursError
    return Bucket(
        tuple(map(_action, bucket.actions)),
        None if bucket.watch_port == ofp.OFPP_ANY else bucket.watch_port,
        None if bucket.watch_group == ofp.OFPG_ANY else bucket.watch_group,
    )


def _term(item: tuple[str, Any]) -> Term:
    if item[0] not in ("in_port", "eth_src", "eth_dst", "eth_type", "arp_tpa"):
        raise _NotOursError
    _, value, mask = ofp.oxm_from_user(*item)
    mask = mask or b"\xff" * len(value)
    return Term(item[0], int.from_bytes(value, "big"), int.from_bytes(mask, "big"))


def _instructions(instructions: Iterable[Any]) -> Actions:
    actions: list[Action] = []
    for instruction in instructions:
        if instruction.type == ofp.OFPIT_APPLY_ACTIONS:
            actions += map(_action, instruction.actions)
        elif instruction.type == ofp.OFPIT_GOTO_TABLE:
            actions.append(Goto(instruction.table_id))
        else:
            raise _NotOursError
    return tuple(actions)


def _action(action: Any) -> Action:
    match action:
        case parser.OFPActionOutput():
            return Output(action.port)
        case parser.OFPActionGroup():
            return ToGroup(action.group_id)
        case parser.NXActionRegLoad():
            offset, last = divmod(action.ofs_nbits, 64)
            return Load(_bits(action.dst, offset, last + 1), action.value)
        case parser.NXActionRegMove():
            source = _bits(action.src_field, action.src_ofs, action.n_bits)
            return Move(source, _bits(action.dst_field, action.dst_ofs, action.n_bits))
        case parser.NXActionMultipath(basis=0) if (action.fields, action.algorithm) == (
            HASH_WITH_UDP,
            MODULO,
        ):
            offset, last = divmod(action.ofs_nbits, 64)
            return Spread(action.max_link + 1, _bits(action.dst, offset, last + 1))
        case parser.NXActionResubmitTable() if action.in_port == _OWN_IN_PORT:
            return Resubmit(action.table_id)
    raise _NotOursError


def _bits(field: str, offset: int, width: int) -> Bits:
    return Bits(field.removesuffix("_nxm"), offset, width)
