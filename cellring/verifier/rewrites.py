"""What actions do to the header of a set of packets."""

from functools import cache

from cellring.rules.fields import FIELDS, IPV4, MPLS, VLAN_PRESENT, has_vlan, located
from cellring.rules.foreign_actions import PopMpls, PopVlan, PushMpls, PushVlan
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Move
from cellring.verifier.packets import Header, PacketSet, PacketSpace

MAX_LABELS = 3  # Open vSwitch's own limit

_ETH_TYPE, _LABELS = FIELDS["eth_type"], FIELDS["mpls"]
_LABEL_BITS = 32
_BOTTOM_OF_STACK = 1 << 8
_DEFAULT_TTL = 64

field_at = cache(located)

TagAction = PushVlan | PopVlan | PushMpls | PopMpls


def moves_bits(action: Move, header: Header) -> bool:
    """A move to or from a field that the packets lack does nothing."""
    return all(field_at(bits).exists_in(header.bits) for bits in (action.source, action.target))


def moved(
    space: PacketSpace, action: Move, header: Header, packets: PacketSet
) -> list[tuple[PacketSet, Header]]:
    """The headers after a move. Packets that held different values in its source now differ."""
    if not moves_bits(action, header):
        return [(packets, header)]
    source, target = field_at(action.source), field_at(action.target)
    if restored := space.restored_by_move(header, source, target):
        return [(packets, restored)]
    return [
        (holders, space.written(header, target, value, holders))
        for value, holders in space.split_by_value(header, source, packets)
    ]


def with_fields(header: Header, **values: int) -> Header:
    """Set fields that hold no address, and so are the same in every packet of a set."""
    bits = header.bits
    for name, value in values.items():
        bits = FIELDS[name].write(bits, value)
    return Header(bits, header.original)


def retagged(action: TagAction, header: Header) -> Header | None:
    """The header after a push or a pop, or None if there is no room for another label.

    Raises:
        NotModelledError: For a second VLAN tag, or a pop that mislabels what lies beneath.
    """
    match action:
        case PushVlan() if has_vlan(header.bits):
            raise NotModelledError("a second VLAN tag")
        case PushVlan():
            return with_fields(header, vlan_tci=VLAN_PRESENT)
        case PopVlan():
            return with_fields(header, vlan_tci=0)
        case PushMpls():
            return _with_label_pushed(header, action.eth_type)
        case PopMpls():
            return _with_label_popped(header, action.eth_type)


def _with_label_pushed(header: Header, eth_type: int) -> Header | None:
    """The new label starts as a copy of the one beneath, or takes its TTL and class from IP."""
    bits = header.bits
    stack = _LABELS.read(bits)
    if _ETH_TYPE.read(bits) in MPLS:
        if stack.bit_length() > _LABEL_BITS * (MAX_LABELS - 1):
            return None
        label = stack & 0xFFFF_FFFF & ~_BOTTOM_OF_STACK
    elif _ETH_TYPE.read(bits) == IPV4:
        traffic_class = FIELDS["ip_dscp"].read(bits) & 0b111
        ttl = FIELDS["nw_ttl"].read(bits) or _DEFAULT_TTL
        label = (traffic_class << 9) | _BOTTOM_OF_STACK | ttl
    else:
        label = _BOTTOM_OF_STACK | _DEFAULT_TTL
    return with_fields(header, mpls=(stack << _LABEL_BITS) | label, eth_type=eth_type)


def _with_label_popped(header: Header, eth_type: int) -> Header:
    if _ETH_TYPE.read(header.bits) not in MPLS:
        return header
    stack = _LABELS.read(header.bits) >> _LABEL_BITS
    if bool(stack) != (eth_type in MPLS):
        raise NotModelledError("pop_mpls to a type that is not what lies beneath")
    return with_fields(header, mpls=stack, eth_type=eth_type)
