"""Changes to OpenFlow 1.3 messages.

The framework serialises each distinct match and action once. Bridges share most of them, so the
fixed headers are packed here, which is several times faster than a message object for each flow.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from cellring.controller.openflow.framework import PROTOCOL, ofp, parser
from cellring.controller.pipeline.layout import PROBE, PROBE_REPLY, PROBE_REPLY_PRIORITY
from cellring.rules.values import (
    COOKIE,
    Action,
    Actions,
    Change,
    Goto,
    Group,
    GroupKind,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Spread,
    Term,
    ToGroup,
)
from cellring.rules.wire import (
    HEADER,
    PORT_BLOCKS,
    PROBE_COOKIE,
    FlowEntry,
    Port,
    flow_record,
    framed,
)

GROUP_TYPES: dict[GroupKind, int] = {
    "all": ofp.OFPGT_ALL,
    "select": ofp.OFPGT_SELECT,
    "indirect": ofp.OFPGT_INDIRECT,
    "ff": ofp.OFPGT_FF,
}
HASH_WITH_UDP, MODULO = 3, 0  # of the multipath action
MATCH_FIELDS = ("in_port", "eth_src", "eth_dst", "eth_type", "arp_tpa")
"""Those that the compiler uses, in the order in which Open vSwitch lists them."""
FIELD_BYTES = {field.name: field.type.size for field in ofp.oxm_types}

_ONF = 0x4F4E4600
_FLAGS = ofp.ONF_BF_ATOMIC | ofp.ONF_BF_ORDERED
_ADDING = struct.Struct("!III2xH")  # vendor, type, bundle and flags, before the message to add
_FLOW_MOD = struct.Struct("!QQBBHHHIIIH2x")
_MATCH = struct.Struct("!HH")
_APPLY = struct.Struct("!HH4x")
_CACHED = 1 << 13  # enough for what bridges share; more would only fill with past updates
_PROBE_FRAME = (bytes(6) + PROBE.to_bytes(6, "big") + b"\x88\xb6").ljust(60, b"\0")
_PROBE_PATIENCE = 2  # seconds for which a reply is passed to the controller

Message = tuple[int, bytes]
"""A message's type and body."""


def update(change: Change, strays: Iterable[FlowEntry], xid: int) -> bytes:
    """An all-or-nothing change. Its one reply, after any error, comes back with `xid`."""
    match list(_messages(change, strays)):
        case [single]:  # atomic by itself, and cheaper for the bridge than a bundle
            return framed(*single, xid) + framed(ofp.OFPT_BARRIER_REQUEST, b"", xid)
        case messages:
            return _bundle(messages, xid)


def as_dumped(where: Match, actions: Actions) -> bytes:
    """The record that Open vSwitch is expected to give for this flow."""
    return flow_record(
        where.table, where.priority, COOKIE, _match(where.terms) + _instructions(actions)
    )


def probes(ports: Iterable[int], xid: int) -> bytes:
    """Send a probe out of each port, and pass on any reply. The bridge answers with `xid`."""
    to_controller = [parser.OFPActionOutput(ofp.OFPP_CONTROLLER)]
    catch_replies = parser.OFPFlowMod(
        PROTOCOL,
        cookie=PROBE_COOKIE,
        priority=PROBE_REPLY_PRIORITY,
        hard_timeout=_PROBE_PATIENCE,
        match=parser.OFPMatch(eth_src=PROBE_REPLY.to_bytes(6, "big").hex(":")),
        instructions=[parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, to_controller)],
    )
    outputs = [parser.OFPActionOutput(port) for port in ports]
    send = parser.OFPPacketOut(
        PROTOCOL, ofp.OFP_NO_BUFFER, ofp.OFPP_CONTROLLER, outputs, _PROBE_FRAME
    )
    messages = (catch_replies, send, parser.OFPBarrierRequest(PROTOCOL))
    return b"".join(framed(*_serialised(message), xid) for message in messages)


def unblocking(ports: Iterable[Port]) -> bytes:
    """Clear the settings that hold frames back at these ports."""
    messages = (
        parser.OFPPortMod(PROTOCOL, port.number, port.mac, config=0, mask=sum(PORT_BLOCKS))
        for port in ports
    )
    return b"".join(framed(*_serialised(message), 0) for message in messages)


def _bundle(messages: list[Message], xid: int) -> bytes:
    """The first message opens the bundle by naming it, which saves a reply for each bridge."""
    parts: list[bytes] = []
    version, experimenter, add = (
        ofp.OFP_VERSION,
        ofp.OFPT_EXPERIMENTER,
        ofp.ONF_ET_BUNDLE_ADD_MESSAGE,
    )
    adding = _ADDING.pack(_ONF, add, xid, _FLAGS)
    for kind, body in messages:
        length = HEADER.size + len(body)
        outer = HEADER.pack(version, experimenter, HEADER.size + _ADDING.size + length, xid)
        parts += (outer, adding, HEADER.pack(version, kind, length, xid), body)
    control = struct.pack(
        "!IIIHH", _ONF, ofp.ONF_ET_BUNDLE_CONTROL, xid, ofp.ONF_BCT_COMMIT_REQUEST, _FLAGS
    )
    return b"".join((*parts, framed(ofp.OFPT_EXPERIMENTER, control, xid)))


def _messages(change: Change, strays: Iterable[FlowEntry]) -> Iterator[Message]:
    """In an order that works: a flow needs its group, and dies with it."""
    for stray in strays:
        yield _flow_mod(ofp.OFPFC_DELETE_STRICT, stray.table, stray.priority, stray.match)
    for number, (before, after) in change.groups.items():
        if after is not None:
            yield _group_mod(ofp.OFPGC_ADD if before is None else ofp.OFPGC_MODIFY, number, after)
    for where, actions in change.flows.items():
        if actions is None:
            yield _flow_mod(
                ofp.OFPFC_DELETE_STRICT, where.table, where.priority, _match(where.terms)
            )
        else:
            body = _match(where.terms) + _instructions(actions)
            yield _flow_mod(ofp.OFPFC_ADD, where.table, where.priority, body)
    for number, (before, after) in change.groups.items():
        if after is None and before is not None:
            yield _group_mod(ofp.OFPGC_DELETE, number, Group(before.kind, ()))


@lru_cache(_CACHED)
def _match(terms: tuple[Term, ...]) -> bytes:
    if len(terms) > 1:
        terms = tuple(sorted(terms, key=lambda term: MATCH_FIELDS.index(term.field)))
    fields = b"".join(map(_term, terms))
    match = _MATCH.pack(ofp.OFPMT_OXM, _MATCH.size + len(fields)) + fields
    return match + bytes(-len(match) % 8)


def _flow_mod(command: int, table: int, priority: int, match_and_instructions: bytes) -> Message:
    return ofp.OFPT_FLOW_MOD, _flow_mod_head(command, table, priority) + match_and_instructions


@lru_cache(_CACHED)
def _flow_mod_head(command: int, table: int, priority: int) -> bytes:
    anywhere = (ofp.OFP_NO_BUFFER, ofp.OFPP_ANY, ofp.OFPG_ANY)
    return _FLOW_MOD.pack(COOKIE, 0, table, command, 0, 0, priority, *anywhere, 0)


@lru_cache(_CACHED)
def _term(term: Term) -> bytes:
    size = FIELD_BYTES[term.field]
    is_masked = term.mask != (1 << 8 * size) - 1
    payload = term.value.to_bytes(size, "big")
    if is_masked:
        payload += term.mask.to_bytes(size, "big")
    return _term_header(term.field, is_masked) + payload


@cache
def _term_header(field: str, is_masked: bool) -> bytes:
    zero, buffer = bytes(FIELD_BYTES[field]), bytearray()
    ofp.oxm_serialize(ofp.oxm_from_user_header(field), zero, zero if is_masked else None, buffer, 0)
    return bytes(buffer[: -len(zero) * (2 if is_masked else 1)])


@lru_cache(_CACHED)
def _instructions(actions: Actions) -> bytes:
    encoded = list(map(_action, actions))
    goto = encoded.pop() if actions and isinstance(actions[-1], Goto) else b""
    if applied := b"".join(encoded):
        return _APPLY.pack(ofp.OFPIT_APPLY_ACTIONS, _APPLY.size + len(applied)) + applied + goto
    return goto


@lru_cache(_CACHED)
def _action(action: Action) -> bytes:
    if isinstance(action, Load) and action.value:
        # There are thousands of these, which differ only in the value at their end.
        return _action(Load(action.bits, 0))[:-8] + action.value.to_bytes(8, "big")
    return _raw(_framework_action(action))


def _framework_action(action: Action) -> Any:
    match action:
        case Output(port):
            return parser.OFPActionOutput(port)
        case ToGroup(group):
            return parser.OFPActionGroup(group)
        case Load((field, offset, width), value):
            return parser.NXActionRegLoad(offset << 6 | width - 1, _in_action(field), value)
        case Move(source, target):
            fields = (_in_action(source.field), _in_action(target.field))
            return parser.NXActionRegMove(*fields, source.width, source.offset, target.offset)
        case Spread(count, (field, offset, width), hash_function):
            place, basis = offset << 6 | width - 1, hash_function.basis
            return parser.NXActionMultipath(
                HASH_WITH_UDP, basis, MODULO, count - 1, 0, place, _in_action(field)
            )
        case Resubmit(table):
            return parser.NXActionResubmitTable(table_id=table)
        case Goto(table):
            return parser.OFPInstructionGotoTable(table)
    raise TypeError(f"the compiler does not write {action}")


def _in_action(field: str) -> str:
    """Open vSwitch dumps a field by its Nicira name, and only that form of in_port is writable."""
    return f"{field}_nxm" if field in MATCH_FIELDS else field


@lru_cache(1024)
def _group_mod(command: int, number: int, group: Group) -> Message:
    buckets = [
        parser.OFPBucket(
            weight=int(group.kind == "select"),
            watch_port=ofp.OFPP_ANY if bucket.watch_port is None else bucket.watch_port,
            watch_group=ofp.OFPG_ANY if bucket.watch_group is None else bucket.watch_group,
            actions=[_framework_action(action) for action in bucket.actions],
        )
        for bucket in group.buckets
    ]
    message = parser.OFPGroupMod(PROTOCOL, command, GROUP_TYPES[group.kind], number, buckets)
    return _serialised(message)


def _serialised(message: Any) -> Message:
    message.serialize()
    return message.msg_type, bytes(message.buf[HEADER.size :])


def _raw(structure: Any) -> bytes:
    buffer = bytearray()
    structure.serialize(buffer, 0)
    return bytes(buffer)
