"""What a network's rules do with the bits of a packet."""

from collections.abc import Iterable, Iterator, Sequence

from cellring.rules.fields import ARP, FIELDS, Field, located
from cellring.rules.foreign_actions import OutputField, PushMpls, with_nested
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

_MULTICAST_BIT = 1 << 40  # of a MAC address
SAME_IN_IP_AND_ARP = {"in_port", "metadata", "eth_src", "eth_dst"}
_TRAFFIC_CLASS = Bits("ip_dscp", 0, 3)  # a new MPLS label takes these


class FieldUsage:
    """What the rules do with the bits of an IP packet."""

    def __init__(self, all_rules: Sequence[Rules]) -> None:
        self.tests: set[tuple[int, int]] = set()
        """Each (value, mask) that the bits are compared with."""
        self.action_tests: set[tuple[int, int]] = set()
        """Each (value, mask) that decides whether an action changes a packet."""
        self.written = self.copied = 0
        """Masks of the bits that are overwritten, and that are copied from or to."""
        terms = {term for rules in all_rules for match in rules.flows for term in match.terms}
        self.matched_fields = {term.field for term in terms}
        for term in terms:
            if term.field in FIELDS:
                self.tests.update(_tests(FIELDS[term.field], term.value, term.mask))
        action_lists = [actions for rules in all_rules for actions in rules.flows.values()]
        for action in _each_action(action_lists + _bucket_actions(all_rules)):
            self._add_action(action)

    def _add_action(self, action: Action) -> None:
        match action:
            case Load(bits, value):
                field = located(bits)
                self.action_tests.update(_tests(field, value))
                self.written |= _ip_mask(field)
            case Move(source, target):
                self.copied |= _ip_mask(located(source)) | _ip_mask(located(target))
                self.written |= _ip_mask(located(target))
            case Spread(_, bits) | OutputField(bits):
                self.copied |= _ip_mask(located(bits))
                self.written |= _ip_mask(located(bits))
            case PushMpls() if "mpls_tc" in self.matched_fields:
                for value in range(1 << _TRAFFIC_CLASS.width):
                    self.action_tests.update(_tests(located(_TRAFFIC_CLASS), value))


def _ip_mask(field: Field) -> int:
    return 0 if ARP in field.eth_types else field.mask


def _tests(field: Field, value: int, mask: int = -1) -> Iterator[tuple[int, int]]:
    if _ip_mask(field):
        yield field.holding(value), field.holding(mask)
    for protocol in field.protocols:
        yield from _tests(FIELDS["nw_proto"], protocol)


def _bucket_actions(all_rules: Sequence[Rules]) -> list[Actions]:
    groups = (group for rules in all_rules for group in rules.groups.values())
    return [bucket.actions for group in groups for bucket in group.buckets]


def _each_action(action_lists: Iterable[Actions]) -> Iterator[Action]:
    """Bridges share most of their lists, so each list object is read only once."""
    distinct = {id(actions): actions for actions in action_lists}
    for actions in distinct.values():
        yield from with_nested(actions)


def unicast_goes_by_mac_alone(all_rules: Sequence[Rules]) -> bool:
    """Whether no rule that a frame to one MAC address can meet looks into it, or multicasts it.

    An ARP reply then fares exactly as IPv4 does, and need not be followed separately.
    """
    action_lists = _bucket_actions(all_rules)
    for rules in all_rules:
        for match, actions in rules.flows.items():
            if _is_for_multicast(match):
                continue
            if any(term.field not in SAME_IN_IP_AND_ARP for term in match.terms):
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
            return source.field in SAME_IN_IP_AND_ARP and _keeps_it_unicast(target)
    return isinstance(action, Goto | Output | Resubmit | ToGroup)


def _keeps_it_unicast(written: Bits) -> bool:
    if written.field == "eth_dst":
        return not written.mask & _MULTICAST_BIT
    return written.field in SAME_IN_IP_AND_ARP
