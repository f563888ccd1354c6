"""Pushes and pops VLAN tags and MPLS labels, which are the same in every packet of a set."""

from cellring.rules.fields import FIELDS, IPV4, MPLS, VLAN_PRESENT
from cellring.rules.foreign_actions import PopMpls, PopVlan, PushMpls, PushVlan
from cellring.rules.ofctl.words import NotModelledError

MAX_LABELS = 3  # Open vSwitch's own limit

_ETH_TYPE, _VLAN, _LABELS = (FIELDS[name] for name in ("eth_type", "vlan_tci", "mpls"))
_BOTTOM = 1 << 8

TagAction = PushVlan | PopVlan | PushMpls | PopMpls


def retagged(bits: int, action: TagAction) -> dict[str, int] | None:
    """The fields of a header that the action changes, or None if there is no room for a label."""
    match action:
        case PushVlan() if _VLAN.read(bits) & VLAN_PRESENT:
            raise NotModelledError("a second VLAN tag, whose effect depends on vlan-limit")
        case PushVlan():
            return {"vlan_tci": VLAN_PRESENT}
        case PopVlan():
            return {"vlan_tci": 0}
        case PushMpls():
            return _pushed(bits, action.eth_type)
        case PopMpls():
            return _popped(bits, action.eth_type)


def _pushed(bits: int, eth_type: int) -> dict[str, int] | None:
    stack = _LABELS.read(bits)
    if _ETH_TYPE.read(bits) in MPLS:
        if stack >> 32 * (MAX_LABELS - 1):
            return None
        label = stack & 0xFFFF_FFFF & ~_BOTTOM
    elif _ETH_TYPE.read(bits) == IPV4:
        traffic_class, ttl = FIELDS["ip_dscp"].read(bits) & 7, FIELDS["nw_ttl"].read(bits)
        label = traffic_class << 9 | _BOTTOM | (ttl or 64)
    else:
        label = _BOTTOM | 64
    return {"mpls": stack << 32 | label, "eth_type": eth_type}


def _popped(bits: int, eth_type: int) -> dict[str, int]:
    if _ETH_TYPE.read(bits) not in MPLS:
        return {}
    stack = _LABELS.read(bits) >> 32
    if bool(stack) != (eth_type in MPLS):
        raise NotModelledError("pop_mpls to a type that is not what lies beneath")
    return {"mpls": stack, "eth_type": eth_type}
