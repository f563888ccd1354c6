"""The kinds of packet to check: one for each class that the rules can tell apart."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from itertools import product
from math import prod

import numpy as np

from cellring.rules.fields import ARP, FIELDS, IPV4, UDP, Field, header_with, located
from cellring.rules.foreign_actions import OutputField, WriteActions
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import (
    Action,
    Actions,
    Goto,
    Load,
    Move,
    Output,
    Resubmit,
    Rules,
    Spread,
    Term,
    ToGroup,
)

GROUPS = {
    "unicast": "IPv4 between every pair of servers, of any protocol, ports and TOS",
    "arp": "ARP requests and replies between every pair",
    "broadcast": "IPv4 from every server to 255.255.255.255, 10.255.255.255 and 224.0.0.1",
}
ALWAYS = "untagged, unfragmented, with TTL 64 and true source addresses"
MAX_CLASSES = 256

EVERY_MAC = (1 << 48) - 1
_FREE = {"nw_proto": UDP, "nw_tos": 0, "tp_src": 40_000, "tp_dst": 9, "tcp_flags": 0}
_TO_MANY = {"255.255.255.255": EVERY_MAC, "10.255.255.255": EVERY_MAC, "224.0.0.1": 0x01005E000001}
_TO_GROUP = 1 << 40  # of a MAC address
_OUTER = {"in_port", "metadata", "eth_src", "eth_dst"}

Pattern = tuple[int, int]


@dataclass(frozen=True)
class PacketClass:
    """A kind of packet. Each listed field holds the MAC or IP address of the source or target."""

    name: str
    header: int
    source_fields: tuple[str, ...] = ("eth_src", "ip_src")
    target_fields: tuple[str, ...] = ("eth_dst", "ip_dst")
    shouted: bool = False
    """Sent to the broadcast address although it is for one server; others may hear it."""

    @property
    def is_broadcast(self) -> bool:
        return not self.target_fields


def ipv4(name: str = "IPv4", **values: int) -> PacketClass:
    return PacketClass(name, header_with(eth_type=IPV4, nw_ttl=64, **{**_FREE, **values}))


def packet_classes(
    all_rules: Sequence[Rules], groups: Collection[str] = GROUPS
) -> Iterator[PacketClass]:
    tests, copied = _uses(all_rules)
    classes = list(_classes(tests, copied))
    if "unicast" in groups:
        yield from classes
    if "arp" in groups:
        sender = ("eth_src", "arp_sha", "arp_spa")
        request, reply = (header_with(eth_type=ARP, arp_op=operation) for operation in (1, 2))
        yield PacketClass("ARP request", request, sender, ("eth_dst", "arp_tpa"), shouted=True)
        if "unicast" not in groups or not _unicast_goes_by_mac_alone(all_rules):
            yield PacketClass("ARP reply", reply, sender, ("eth_dst", "arp_tha", "arp_tpa"))
    if "broadcast" in groups:
        for (address, header), each in product(_destinations(tests, copied), classes):
            yield PacketClass(f"{each.name} to {address}", each.header | header, target_fields=())


def _unicast_goes_by_mac_alone(all_rules: Sequence[Rules]) -> bool:
    """Whether no rule that a frame to one MAC address can meet looks into it, or readdresses it.

    An ARP reply then fares exactly as IPv4 does, and need not be followed separately.
    """
    met: dict[int, Actions] = {}
    for rules in all_rules:
        met |= {id(b): b.actions for group in rules.groups.values() for b in group.buckets}
        for where, actions in rules.flows.items():
            if not any(t.field == "eth_dst" and t.value & t.mask & _TO_GROUP for t in where.terms):
                if not all(term.field in _OUTER for term in where.terms):
                    return False
                met[id(actions)] = actions
    return all(
        isinstance(action, Goto | Output | Resubmit | ToGroup)
        or (isinstance(action, Load | Spread) and action.bits.field in _OUTER - {"eth_dst"})
        for actions in met.values()
        for action in actions
    )


def _uses(all_rules: Iterable[Rules]) -> tuple[set[Pattern], int]:
    """What the rules compare or overwrite an IP packet's bits with, and the bits that they copy."""
    terms: set[Term] = set()
    action_lists: dict[int, Actions] = {}  # by identity: bridges share most of them
    for rules in all_rules:
        terms.update(term for where in rules.flows for term in where.terms)
        action_lists |= {id(actions): actions for actions in rules.flows.values()}
        action_lists |= {id(b): b.actions for group in rules.groups.values() for b in group.buckets}
    fields = [(FIELDS[term.field], term.value, term.mask) for term in terms]
    copied = 0
    for action in _flattened(action for each in action_lists.values() for action in each):
        if isinstance(action, Load):
            fields.append((located(action.bits), action.value, -1))
        elif isinstance(action, Spread):
            copied |= _ip_bits(located(action.bits))
        elif isinstance(action, Move | OutputField):
            read = action.source if isinstance(action, Move) else action.bits
            written = [action.target] if isinstance(action, Move) else []
            copied |= sum(_ip_bits(located(bits)) for bits in {read, *written})
    fields += [(FIELDS["nw_proto"], each, -1) for field, _, _ in fields for each in field.protocols]
    return {(f.holding(value), f.holding(mask)) for f, value, mask in fields if _ip_bits(f)}, copied


def _ip_bits(field: Field) -> int:
    return 0 if ARP in field.eth_types else field.mask


def _flattened(actions: Iterable[Action]) -> Iterator[Action]:
    for action in actions:
        yield from _flattened(action.actions) if isinstance(action, WriteActions) else [action]


def _classes(tests: set[Pattern], copied: int) -> Iterator[PacketClass]:
    choices = {name: _representatives(FIELDS[name], usual, tests) for name, usual in _FREE.items()}
    for name in _FREE:
        if copied & FIELDS[name].mask:
            raise NotModelledError(f"moving bits to or from {name}")
    if (count := prod(map(len, choices.values()))) > MAX_CLASSES:
        raise NotModelledError(
            f"{count:,} classes of protocol, port and TOS ({MAX_CLASSES} at most)"
        )
    for chosen in product(*choices.values()):
        values = dict(zip(choices, chosen, strict=True))
        told_apart = (f"{name}={value}" for name, value in values.items() if len(choices[name]) > 1)
        yield ipv4(" ".join(["IPv4", *told_apart]), **values)


def _representatives(field: Field, usual: int, tests: set[Pattern]) -> list[int]:
    """One value from each set that passes the same tests."""
    relevant = [(field.read(value), field.read(mask)) for value, mask in tests if mask & field.mask]
    values = np.roll(np.arange(1 << field.width), -usual)
    sets, firsts = np.zeros_like(values), np.zeros(1, dtype=int)
    for value, mask in relevant:
        passes = values & mask == value
        _, firsts, sets = np.unique(2 * sets + passes, return_index=True, return_inverse=True)
    return [int(values[first]) for first in sorted(firsts)]


def _destinations(tests: set[Pattern], copied: int) -> Iterable[tuple[str, int]]:
    addressing = FIELDS["eth_dst"].mask | FIELDS["ip_dst"].mask
    relevant = [(value, mask) for value, mask in tests if mask & addressing]
    distinct: dict[object, tuple[str, int]] = {}
    for address, mac in _TO_MANY.items():
        header = header_with(eth_dst=mac, ip_dst=int(IPv4Address(address)))
        outcomes = tuple(header & mask == value for value, mask in relevant)
        distinct.setdefault((outcomes, header & copied), (address, header))
    return distinct.values()
