"""What a network's rules do with the bits of a packet."""

from collections.abc import Iterator, Sequence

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
from cellring.verifier.rewrites import field_at

_MULTICAST_BIT = 1 << 40  # of a MAC address
SAME_IN_IP_AND_ARP = {"in_port", "metadata", "eth_src", "eth_dst"}
_SAME_IN_EVERY_CLASS = {"in_port", "metadata", "eth_src"}  # so no test of these divides one
_ONLY_STEER = (Goto, Output, Resubmit, ToGroup)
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
        self._all_rules = all_rules
        terms = {term for rules in all_rules for match in rules.flows for term in match.terms}
        self.matched_fields = {term.field for term in terms}
        for term in terms:
            if term.field in FIELDS and term.field not in _SAME_IN_EVERY_CLASS:
                self.tests.update(_tests(FIELDS[term.field], term.value, term.mask))
        action_lists = [actions for rules in all_rules for actions in rules.flows.values()]
        self._unlike_in_arp: set[int] = set()
        """The `id` of each list of actions that may treat ARP and IP differently."""
        # Bridges share most of their lists, so each list object is read only once.
        for actions in {id(each): each for each in action_lists + self._bucket_actions()}.values():
            for action in actions:
                if not isinstance(action, _ONLY_STEER):
                    self._add_with_nested(action, actions)

    def unicast_goes_by_mac_alone(self) -> bool:
        """Whether no rule that a frame to one MAC address can meet looks into it, or multicasts it.

        An ARP reply then fares exactly as IPv4 does, and need not be followed separately.
        """
        if any(id(actions) in self._unlike_in_arp for actions in self._bucket_actions()):
            return False
        for rules in self._all_rules:
            for match, actions in rules.flows.items():
                is_alike = id(actions) not in self._unlike_in_arp
                for term in match.terms:
                    is_alike &= term.field in SAME_IN_IP_AND_ARP
                if not (is_alike or _is_for_multicast(match)):
                    return False
        return True

    def _bucket_actions(self) -> list[Actions]:
        groups = (group for rules in self._all_rules for group in rules.groups.values())
        return [bucket.actions for group in groups for bucket in group.buckets]

    def _add_with_nested(self, action: Action, its_list: Actions) -> None:
        if not _treats_ip_and_arp_alike(action):
            self._unlike_in_arp.add(id(its_list))
        for each in with_nested((action,)):
            self._add_action(each)

    def _add_action(self, action: Action) -> None:
        match action:
            case Load(bits, value):
                field = field_at(bits)
                if bits.field not in _SAME_IN_EVERY_CLASS:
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
    return False


def _keeps_it_unicast(written: Bits) -> bool:
    if written.field == "eth_dst":
        return not written.mask & _MULTICAST_BIT
    return written.field in SAME_IN_IP_AND_ARP
