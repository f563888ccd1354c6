"""What the user means the rules to do, and what that asks of each packet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cellring.rules.fields import FIELDS, mask_of
from cellring.verifier.packets import PacketSet, PacketSpace, add

Verb = Literal["allow", "deny", "ignore"]

_DESTINATION = mask_of("eth_dst", "ip_dst")


class Waypoint(NamedTuple):
    """A packet must pass at least one of these nodes."""

    name: str
    nodes: frozenset[int]


class PathLimits(NamedTuple):
    via: tuple[Waypoint, ...] = ()
    avoid: frozenset[int] = frozenset()
    max_hops: int | None = None


NO_LIMITS = PathLimits()


@dataclass(frozen=True)
class Entry:
    """It is about the packets sent with `value` under `mask`. None stands for all servers."""

    place: str
    """Where the user wrote it."""
    verb: Verb
    sources: frozenset[int] | None = None
    targets: frozenset[int] | None = None
    value: int = 0
    mask: int = 0
    limits: PathLimits = NO_LIMITS

    @property
    def forbids_broadcasts(self) -> bool:
        """A broadcast is addressed to no server, so `to` alone only excuses its copies."""
        return self.targets is None or bool(self.mask & _DESTINATION)

    @property
    def demand(self) -> tuple[object, ...]:
        """Equal for two entries if they ask the same of the IPv4 packets that they decide."""
        return self.verb, self.limits, self.forbids_broadcasts

    def is_binding_on(self, space: PacketSpace) -> bool:
        """Whether its denial or its limits hold for this kind of packet."""
        kind = space.packet_class
        if not kind.is_ipv4:
            return bool(self.mask & FIELDS["eth_type"].mask)
        return not kind.is_broadcast or (self.verb == "deny" and self.forbids_broadcasts)


Intent = Sequence[Entry]
"""The first entry that matches a packet decides. A packet that none matches must be delivered."""


class Duties:
    """What an intent asks of each packet of a space. Packets in none of these sets are free."""

    def __init__(self, space: PacketSpace, intent: Intent = ()) -> None:
        self.denied: PacketSet = 0
        self.limited: dict[PathLimits, PacketSet] = {}
        self.deciding: list[tuple[Entry, PacketSet]] = []
        undecided, allowed = space.covered, 0
        for entry in intent:
            packets = undecided & space.sent_with(entry.value, entry.mask)
            if packets and entry.sources is not None:
                packets &= space.from_any(entry.sources)
            if packets and entry.targets is not None:
                packets &= space.to_any(entry.targets)
            if not packets:
                continue
            undecided ^= packets
            self.deciding.append((entry, packets))
            if entry.verb == "allow":
                allowed |= packets
                if entry.limits != NO_LIMITS and entry.is_binding_on(space):
                    add(self.limited, entry.limits, packets)
            elif entry.verb == "deny" and entry.is_binding_on(space):
                self.denied |= packets
        self.must_arrive: PacketSet = undecided | allowed if allowed else undecided

    @property
    def watched(self) -> PacketSet:
        """The packets of which more is asked than that they arrive."""
        packets = self.denied
        for limited in self.limited.values():
            packets |= limited
        return packets
