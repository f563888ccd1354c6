"""A bridge's flow and group dumps back to rules."""

import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cellring.controller.openflow.encode import (
    GROUP_TYPES,
    HASH_WITH_UDP,
    MATCH_FIELDS,
    MODULO,
    as_dumped,
)
from cellring.controller.openflow.framework import ofp, parser
from cellring.controller.pipeline.layout import Tag
from cellring.rules.values import (
    COOKIE,
    Action,
    Actions,
    Bits,
    Bucket,
    Flows,
    Goto,
    Group,
    HashFunction,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Spread,
    Term,
    ToGroup,
)
from cellring.rules.wire import FlowEntry, records

_GROUP_KINDS = {number: kind for kind, number in GROUP_TYPES.items()}
_OWN_IN_PORT = 0xFFF8
_FIELD_NAMES = {each.oxm_field: each.name for each in ofp.oxm_types if each.name in MATCH_FIELDS}
_MATCH_HEADER = 4  # bytes
_FIELD_HEADER = struct.Struct("!HBB")
_INSTRUCTION = struct.Struct("!H2xB3x")
_CACHED = 1 << 13  # enough for what bridges share


class _NotOursError(Exception):
    """Something that the compiler never writes."""


class FlowReader:
    """Parses one bridge's dumps, but not the flows that were expected or were in the last one."""

    def __init__(self) -> None:
        self._parsed: dict[bytes, tuple[Match, Actions]] = {}

    @property
    def is_new(self) -> bool:
        return not self._parsed

    def expect(self, flows: Flows) -> None:
        """Encoding a flow is quicker than parsing it, and the caller gets its own objects back."""
        self._parsed |= {as_dumped(*flow): flow for flow in flows.items()}

    def read(self, flow_records: list[bytes]) -> tuple[Flows, list[FlowEntry]]:
        """The flows that cellring could have written, and the strays, left as they came."""
        earlier, parsed, strays = self._parsed, {}, []
        for record in flow_records:
            try:
                parsed[record] = earlier.get(record) or _flow(record)
            except _NotOursError:
                strays.append(FlowEntry.of(record))
        self._parsed = parsed
        return dict(parsed.values()), strays


def admitted(packet_counts: Mapping[FlowEntry, int], tag: Tag) -> dict[int, int]:
    """From the flows of the ADMIT table, how many frames of each version have passed."""
    counts = {}
    for entry, packets in packet_counts.items():
        with suppress(_NotOursError):
            for term in _match(entry.table, entry.priority, entry.match).terms:
                counts[tag.version.read(term.value)] = packets
    return counts


def groups(entries: Iterable[bytes]) -> dict[int, Group]:
    """A group that cellring could not have written comes back empty, which equals none of ours."""
    return dict(map(_group, entries))


@lru_cache(_CACHED)
def _flow(record: bytes) -> tuple[Match, Actions]:
    entry = FlowEntry.of(record)
    if entry.cookie != COOKIE or entry.expires:
        raise _NotOursError
    return _match(entry.table, entry.priority, entry.match), _instructions(entry.instructions)


@lru_cache(_CACHED)
def _group(entry: bytes) -> tuple[int, Group]:
    group = parser.OFPGroupDescStats.parser(entry, 0)
    try:
        buckets = tuple(_bucket(bucket, group.type) for bucket in group.buckets)
    except _NotOursError:
        buckets = ()
    return group.group_id, Group(_GROUP_KINDS[group.type], buckets)


def _bucket(bucket: Any, group_type: int) -> Bucket:
    if bucket.weight != (group_type == ofp.OFPGT_SELECT):
        raise _NotOursError
    return Bucket(
        tuple(map(_action, bucket.actions)),
        None if bucket.watch_port == ofp.OFPP_ANY else bucket.watch_port,
        None if bucket.watch_group == ofp.OFPG_ANY else bucket.watch_group,
    )


@lru_cache(_CACHED)
def _match(table: int, priority: int, match: bytes) -> Match:
    terms, start, end = [], _MATCH_HEADER, int.from_bytes(match[2:4], "big")
    while start < end:
        kind, field_and_flag, length = _FIELD_HEADER.unpack_from(match, start)
        number, has_mask = divmod(field_and_flag, 2)
        if kind != ofp.OFPXMC_OPENFLOW_BASIC or number not in _FIELD_NAMES:
            raise _NotOursError
        start += _FIELD_HEADER.size
        size = length // 2 if has_mask else length
        value = match[start : start + size]
        mask = match[start + size : start + length] if has_mask else b"\xff" * size
        terms.append(
            Term(_FIELD_NAMES[number], int.from_bytes(value, "big"), int.from_bytes(mask, "big"))
        )
        start += length
    return Match.of(table, priority, *terms)


@lru_cache(_CACHED)
def _instructions(data: bytes) -> Actions:
    actions: list[Action] = []
    for instruction in records(data, length_at=2):
        kind, table = _INSTRUCTION.unpack_from(instruction)
        if kind == ofp.OFPIT_APPLY_ACTIONS:
            actions += map(_raw_action, records(instruction[_INSTRUCTION.size :], length_at=2))
        elif kind == ofp.OFPIT_GOTO_TABLE:
            actions.append(Goto(table))
        else:
            raise _NotOursError
    return tuple(actions)


@lru_cache(_CACHED)
def _raw_action(data: bytes) -> Action:
    try:
        action = parser.OFPAction.parser(data, 0)
    except Exception:  # the framework fails in many ways on actions that it does not know
        raise _NotOursError from None
    return _action(action)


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
        case parser.NXActionMultipath() if (action.fields, action.algorithm) == (
            HASH_WITH_UDP,
            MODULO,
        ):
            offset, last = divmod(action.ofs_nbits, 64)
            bits = _bits(action.dst, offset, last + 1)
            return Spread(action.max_link + 1, bits, HashFunction(basis=action.basis))
        case parser.NXActionResubmitTable() if action.in_port == _OWN_IN_PORT:
            return Resubmit(action.table_id)
    raise _NotOursError


def _bits(field: str, offset: int, width: int) -> Bits:
    return Bits(field.removesuffix("_nxm"), offset, width)
