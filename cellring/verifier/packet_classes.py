"""The kinds of packet to check: one for each class that the rules can tell apart."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import product
from math import prod

import numpy as np

from cellring.rules.fields import ARP, FIELDS, IPV4, UDP, Field, header_with, located, mask_of
from cellring.rules.foreign_actions import OutputField, WriteActions
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import (
    Action,
    Actions,
    Bits,
    Goto,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Rules,
    Spread,
    ToGroup,
)

TRAFFIC_KINDS = {
    "unicast": "IPv4 between every pair of servers, of any protocol, ports and TOS",
    "arp": "ARP requests and replies between every pair",
    "broadcast": "IPv4 from every server to 255.255.255.255, 10.255.255.255 and 224.0.0.1",
}
TRUE_OF_ALL = "untagged, unfragmented, with TTL 64 and true source addresses"
MAX_CLASSES = 256
BROADCAST_MAC = (1 << 48) - 1

# The fields that a sender may fill as it likes, with the value to use if no rule cares.
_FREE_FIELDS = {"nw_proto": UDP, "nw_tos": 0, "tp_src": 40_000, "tp_dst": 9, "tcp_flags": 0}
_BROADCAST_ADDRESSES = {
    "255.255.255.255": BROADCAST_MAC,
    "10.255.255.255": BROADCAST_MAC,
    "224.0.0.1": 0x01005E000001,
}
_MULTICAST_BIT = 1 << 40  # of a MAC address
_SAME_IN_IP_AND_ARP = {"in_port", "metadata", "eth_src", "eth_dst"}


@dataclass(frozen=True)
class PacketClass:
    """A kind of packet. Each listed field holds the MAC or IP address of the source or target."""

    name: str
    header: int
    source_fields: tuple[str, ...] = ("eth_src", "ip_src")
    target_fields: tuple[str, ...] = ("eth_dst", "ip_dst")
    others_may_hear: bool = False
    """It is for one server, but is sent to the broadcast address, as an ARP request is."""

    @property
    def is_broadcast(self) -> bool:
        return not self.target_fields


_ARP_SENDER = ("eth_src", "arp_sha", "arp_spa")
ARP_REQUEST = PacketClass(
    "ARP request",
    header_with(eth_type=ARP, arp_op=1),
    _ARP_SENDER,
    ("eth_dst", "arp_tpa"),
    others_may_hear=True,
)
ARP_REPLY = PacketClass(
    "ARP reply", header_with(eth_type=ARP, arp_op=2), _ARP_SENDER, ("eth_dst", "arp_tha", "arp_tpa")
)


def ipv4(name: str = "IPv4", **values: int) -> PacketClass:
    """Unicast IPv4. It is UDP, unless `values` for the fields say otherwise."""
    return PacketClass(name, header_with(eth_type=IPV4, nw_ttl=64, **(_FREE_FIELDS | values)))


def packet_classes(
    all_rules: Sequence[Rules], kinds: Collection[str] = TRAFFIC_KINDS
) -> list[PacketClass]:
    """The classes that between them stand for every packet of the given kinds.

    Args:
        all_rules: The rules of every bridge.
        kinds: Some of the keys of `TRAFFIC_KINDS`.

    Raises:
        NotModelledError: The rules tell too many classes apart, or copy a port, protocol or TOS.

    >>> [each.name for each in packet_classes([Rules()])]
    ['IPv4', 'ARP request', 'IPv4 to 255.255.255.255']
    """
    usage = _FieldUsage(all_rules)
    unicast = _ipv4_classes(usage)
    classes = []
    if "unicast" in kinds:
        classes += unicast
    if "arp" in kinds:
        classes.append(ARP_REQUEST)
        if "unicast" not in kinds or not _unicast_goes_by_mac_alone(all_rules):
            classes.append(ARP_REPLY)
    if "broadcast" in kinds:
        for (address, header), each in product(_broadcast_destinations(usage), unicast):
            name = f"{each.name} to {address}"
            classes.append(PacketClass(name, each.header | header, target_fields=()))
    return classes


class _FieldUsage:
    """What the rules do with the bits of an IP packet."""

    def __init__(self, all_rules: Sequence[Rules]) -> None:
        self.tests: set[tuple[int, int]] = set()
        """Each (value, mask) that the bits are compared with, or overwritten with."""
        self.copied = 0
        """A mask of the bits that are copied from or to."""
        terms = {term for rules in all_rules for match in rules.flows for term in match.terms}
        for term in terms:
            self._add_test(FIELDS[term.field], term.value, term.mask)
        action_lists = [actions for rules in all_rules for actions in rules.flows.values()]
        for action in _each_action(action_lists + _bucket_actions(all_rules)):
            self._add_action(action)

    def _add_action(self, action: Action) -> None:
        match action:
            case Load(bits, value):
                self._add_test(located(bits), value)
            case Move(source, target):
                self._add_copied(located(source))
                self._add_copied(located(target))
            case Spread(_, bits) | OutputField(bits):
                self._add_copied(located(bits))

    def _add_test(self, field: Field, value: int, mask: int = -1) -> None:
        if ARP not in field.eth_types:
            self.tests.add((field.holding(value), field.holding(mask)))
        for protocol in field.protocols:
            self._add_test(FIELDS["nw_proto"], protocol)

    def _add_copied(self, field: Field) -> None:
        if ARP not in field.eth_types:
            self.copied |= field.mask


def _bucket_actions(all_rules: Sequence[Rules]) -> list[Actions]:
    groups = (group for rules in all_rules for group in rules.groups.values())
    return [bucket.actions for group in groups for bucket in group.buckets]


def _each_action(action_lists: Iterable[Actions]) -> Iterator[Action]:
    """Bridges share most of their lists, so each list object is read only once."""
    distinct = {id(actions): actions for actions in action_lists}
    for actions in distinct.values():
        for action in actions:
            yield action
            if isinstance(action, WriteActions):
                yield from action.actions


def _unicast_goes_by_mac_alone(all_rules: Sequence[Rules]) -> bool:
    """Whether no rule that a frame to one MAC address can meet looks into it, or multicasts it.

    An ARP reply then fares exactly as IPv4 does, and need not be followed separately.
    """
    action_lists = _bucket_actions(all_rules)
    for rules in all_rules:
        for match, actions in rules.flows.items():
            if _is_for_multicast(match):
                continue
            if any(term.field not in _SAME_IN_IP_AND_ARP for term in match.terms):
                return False
            action_lists.append(actions)
    return all(map(_treats_ip_and_arp_alike, _each_action(action_lists)))


def _is_for_multicast(match: Match) -> bool:
    return any(
        term.field == "eth_dst" and term.value & term.mask & _MULTICAST_BIT for term in match.terms
    )


def _treats_ip_and_arp_alike(action: Action) -> bool:
    match action:
        case Load(bits) | Spread(_, bits):
            return _keeps_it_unicast(bits)
        case Move(source, target):
            return source.field in _SAME_IN_IP_AND_ARP and _keeps_it_unicast(target)
    return isinstance(action, Goto | Output | Resubmit | ToGroup)


def _keeps_it_unicast(written: Bits) -> bool:
    if written.field == "eth_dst":
        return not written.mask & _MULTICAST_BIT
    return written.field in _SAME_IN_IP_AND_ARP


def _ipv4_classes(usage: _FieldUsage) -> list[PacketClass]:
    options = {}
    for name, usual in _FREE_FIELDS.items():
        if usage.copied & FIELDS[name].mask:
            raise NotModelledError(f"moving bits to or from {name}")
        options[name] = _representatives(FIELDS[name], usual, usage)
    count = prod(map(len, options.values()))
    if count > MAX_CLASSES:
        raise NotModelledError(
            f"{count:,} classes of protocol, port and TOS ({MAX_CLASSES} at most)"
        )
    classes = []
    for chosen in product(*options.values()):
        values = dict(zip(options, chosen, strict=True))
        told_apart = [f"{name}={value}" for name, value in values.items() if len(options[name]) > 1]
        classes.append(ipv4(" ".join(["IPv4", *told_apart]), **values))
    return classes


def _representatives(field: Field, usual: int, usage: _FieldUsage) -> list[int]:
    """One value from each set of values that pass the same tests, beginning with `usual`.

    This is partition refinement: each test splits every set into those that pass and the rest.
    """
    values = np.roll(np.arange(1 << field.width), -usual)
    set_of_value = np.zeros_like(values)
    first_of_set = np.zeros(1, dtype=int)
    for value, mask in usage.tests:
        if mask & field.mask:
            passes = values & field.read(mask) == field.read(value)
            _, first_of_set, set_of_value = np.unique(
                2 * set_of_value + passes, return_index=True, return_inverse=True
            )
    return [int(values[first]) for first in sorted(first_of_set)]


def _broadcast_destinations(usage: _FieldUsage) -> list[tuple[str, int]]:
    """The broadcast addresses that the rules can tell apart, each with its header."""
    destination = mask_of("eth_dst", "ip_dst")
    tests = [(value, mask) for value, mask in usage.tests if mask & destination]
    distinct: dict[object, tuple[str, int]] = {}
    for address, mac in _BROADCAST_ADDRESSES.items():
        header = header_with(eth_dst=mac, ip_dst=int(IPv4Address(address)))
        passed = tuple(header & mask == value for value, mask in tests)
        distinct.setdefault((passed, header & usage.copied), (address, header))
    return list(distinct.values())
