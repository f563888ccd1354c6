"""Chooses the packets that stand for all the others, given the rules and the intent."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from cellring.errors import listed, unknown
from cellring.rules.fields import FIELDS, mask_of
from cellring.rules.values import Rules
from cellring.topologies import Fabric
from cellring.verifier.field_usage import FieldUsage
from cellring.verifier.header_classes import Case, Classifier, Ends, decisions_in, pair_groups
from cellring.verifier.header_sets import FREE_BITS, USUAL_VALUES, HeaderSet, HeaderSets
from cellring.verifier.intent import Entry, Intent
from cellring.verifier.limits import turns
from cellring.verifier.packet_classes import (
    ARP_REPLY,
    ARP_REQUEST,
    BROADCAST_MAC,
    BROADCASTS,
    Block,
    PacketClass,
    ipv4,
)
from cellring.verifier.packets import addresses

TRAFFIC_KINDS = {
    "unicast": "IPv4 between every pair of servers, of any protocol, ports and TOS",
    "arp": "ARP requests and replies between every pair",
    "broadcast": "IPv4 from every server to 255.255.255.255, 10.255.255.255 and 224.0.0.1",
}
PAIRS_AT_ONCE = 200_000  # bounds memory: every arrival keeps several sets of this many bits
BITS_AT_ONCE = 1 << 33  # the same for a dense fabric, where the sets kept for its turns count most

_ADDRESSES = mask_of("eth_src", "eth_dst", "ip_src", "ip_dst")
_DESTINATION = mask_of("eth_dst", "ip_dst")


class Coverage:
    """The classes that between them stand for every packet of the given kinds.

    Args:
        fabric: The servers and their addresses.
        all_rules: The rules of every bridge.
        only: Some of the keys of `TRAFFIC_KINDS`. Empty means all.
        intent: Packets that it treats differently are in different classes too.
        fragments: Cover fragments if a rule matches on them, and not only if the intent does.

    Raises:
        InputError: `only` names something else.

    >>> from cellring.topologies import parse_spec
    >>> [each.name for each in Coverage(parse_spec("hypercube,1"), [Rules()]).classes()]
    ['IPv4', 'ARP request', 'IPv4 to 255.255.255.255']
    """

    def __init__(
        self,
        fabric: Fabric,
        all_rules: Sequence[Rules],
        only: Collection[str] = (),
        intent: Intent = (),
        *,
        fragments: bool = False,
    ) -> None:
        self._kinds = listed(only) or list(TRAFFIC_KINDS)
        for kind in self._kinds:
            if kind not in TRAFFIC_KINDS:
                raise unknown("kind of traffic", kind, TRAFFIC_KINDS)
        self._fabric, self._all_rules, self._intent = fabric, all_rules, intent
        self._usage = FieldUsage(all_rules)
        self._fragments = fragments and "nw_frag" in self._usage.matched_fields
        self._fragments |= any(entry.mask & FIELDS["nw_frag"].mask for entry in intent)

    def in_words(self) -> list[str]:
        whole = "whole or in fragments" if self._fragments else "unfragmented"
        true_of_all = f"untagged, {whole}, with TTL 64 and true source addresses"
        return [*(TRAFFIC_KINDS[kind] for kind in self._kinds), true_of_all]

    def classes(self) -> list[PacketClass]:
        """Raises `NotModelledError` if the rules tell too many classes apart."""
        classes: list[PacketClass] = []
        if "unicast" in self._kinds:
            classes += self._divided(ipv4())
        if "arp" in self._kinds:
            classes.append(ARP_REQUEST)
            may_skip = "unicast" in self._kinds and not self._intent
            if not (may_skip and self._usage.unicast_goes_by_mac_alone()):
                classes.append(ARP_REPLY)
        if "broadcast" in self._kinds:
            for broadcast in self._distinct_broadcasts():
                classes += self._divided(broadcast)
        return classes

    def batches(self, kind: PacketClass) -> list[Sequence[int]]:
        """The sources of a class, in pieces whose sets of pairs fit in memory."""
        pairs = PAIRS_AT_ONCE
        if not kind.is_broadcast:  # a broadcast takes few of the turns
            pairs = min(pairs, BITS_AT_ONCE // max(1, turns(self._fabric)))
        size = max(1, pairs // self._fabric.servers)
        sources = kind.sources(self._fabric.servers)
        return [sources[at : at + size] for at in range(0, len(sources), size)]

    def twin_broadcasts(self) -> dict[PacketClass, PacketClass]:
        """Each broadcast that no match tells from an earlier one, with that one."""
        first_of: dict[object, PacketClass] = {}
        twins = {}
        for each in self._distinct_broadcasts() if "broadcast" in self._kinds else ():
            first = first_of.setdefault(_results_of(self._usage.tests, each), each)
            if first != each:
                twins[each] = first
        return twins

    def describe(self, classes: Sequence[PacketClass], source: int, target: int) -> list[str]:
        """The headers that these classes stand for between two servers, as matches."""
        lines = []
        headers: dict[str, HeaderSet] = {}
        for each in classes:
            if not each.blocks:
                lines.append(("ip" if each.is_ipv4 else "arp") + each.qualifier)
                continue
            block = next(b for b in each.blocks if source in b.sources and target in b.targets)
            headers[each.qualifier] = headers.get(each.qualifier, block.headers) | block.headers
        for qualifier, joined in headers.items():
            lines += [line + qualifier for line in self._sets.describe(joined)]
        return lines

    def idle_entries(self) -> list[Entry]:
        """The entries of the intent that decide no packet, of whatever kind."""
        if not self._intent:
            return []
        cases = tuple(_case(entry, result=None) for entry in self._intent)
        classifier, idle = Classifier(self._sets, [cases]), set(range(len(cases)))
        for kind in (ipv4(), *BROADCASTS, ARP_REQUEST, ARP_REPLY):
            known = ~FREE_BITS if kind.is_ipv4 else -1
            for group in pair_groups(cases, self._ends(kind, known)):
                fitting = [at for at in idle if group.cases >> at & 1 and not group.is_one_server]
                if kind.is_ipv4:
                    idle -= {at for at in fitting if classifier.is_reached(at, group.cases)}
                else:  # an ARP packet has no free bits, so the first case that fits takes it
                    idle -= {at for at in fitting if not group.cases & ((1 << at) - 1)}
        return [self._intent[position] for position in sorted(idle)]

    @cached_property
    def _sets(self) -> HeaderSets:
        return HeaderSets(self._fragments)

    @cached_property
    def _classifier(self) -> Classifier | None:
        """None if nothing looks at a protocol, port or TOS, as with cellring's own rules."""
        if not any(mask & FREE_BITS for _, mask in self._tests):
            return None
        decisions = decisions_in(self._all_rules, self._usage, self._known)
        return Classifier(self._sets, decisions)

    @cached_property
    def _known(self) -> int:
        return _ADDRESSES & ~self._usage.written

    @cached_property
    def _tests(self) -> list[tuple[int, int]]:
        of_intent = [(entry.value, entry.mask) for entry in self._intent]
        return [*self._usage.tests, *self._usage.action_tests, *of_intent]

    def _divided(self, kind: PacketClass) -> Iterator[PacketClass]:
        """A kind of IPv4 packet, as classes that each have one header and the pairs it is for."""
        if self._classifier is None:
            yield kind
            return
        blocks = defaultdict(list)
        for block in self._blocks(self._classifier, kind):
            blocks[self._sets.example(block.headers)].append(block)
        for free_bits, its_blocks in blocks.items():
            values = {name: FIELDS[name].read(free_bits) for name in USUAL_VALUES}
            yield replace(kind.having(**values), blocks=tuple(its_blocks))

    def _blocks(self, of_rules: Classifier, kind: PacketClass) -> Iterator[Block]:
        """The intent sees a packet as it was sent, so it knows more bits than the rules do."""
        cases = tuple(_case(entry, result=entry.demand) for entry in self._intent)
        of_intent = Classifier(self._sets, [cases])
        by_intent = list(pair_groups(cases, self._ends(kind, ~FREE_BITS)))
        groups_of_source = defaultdict(list)
        for number, group in enumerate(by_intent):
            for source in group.sources:
                groups_of_source[source].append(number)
        for group in pair_groups(of_rules.cases, self._ends(kind, self._known)):
            numbers = {number for source in group.sources for number in groups_of_source[source]}
            for other in (by_intent[number] for number in sorted(numbers)):
                sources = frozenset(group.sources).intersection(other.sources)
                targets = frozenset(group.targets).intersection(other.targets)
                if not targets:
                    continue
                for treated_alike in of_rules.classes(group.cases):
                    for meant_alike in of_intent.classes(other.cases):
                        if (headers := treated_alike & meant_alike) != self._sets.nothing:
                            yield Block(sources, targets, headers)

    def _ends(self, kind: PacketClass, known: int) -> Ends:
        header, target_fields = kind.header, kind.target_fields
        if kind.others_may_hear:
            header = FIELDS["eth_dst"].write(header, BROADCAST_MAC)
            target_fields = tuple(name for name in target_fields if name != "eth_dst")
        servers = range(self._fabric.servers)
        source_mask, target_mask = mask_of(*kind.source_fields), mask_of(*target_fields)
        return Ends(
            header=header,
            header_mask=known & ~source_mask & ~target_mask,
            by_source=[addresses(self._fabric, each, kind.source_fields) for each in servers],
            source_mask=known & source_mask,
            by_target=[addresses(self._fabric, each, target_fields) for each in servers],
            target_mask=known & target_mask,
        )

    def _distinct_broadcasts(self) -> list[PacketClass]:
        """Those to addresses that the rules or the intent can tell apart."""
        distinct: dict[object, PacketClass] = {}
        for each in BROADCASTS:
            passed = _results_of(self._tests, each)
            distinct.setdefault((passed, each.header & self._usage.copied), each)
        return list(distinct.values())


def _results_of(tests: Iterable[tuple[int, int]], broadcast: PacketClass) -> tuple[bool, ...]:
    """Whether its destination passes each of the tests that look at a destination."""
    on_destination = ((value, mask & _DESTINATION) for value, mask in tests if mask & _DESTINATION)
    return tuple(not (broadcast.header ^ value) & mask for value, mask in on_destination)


def _case(entry: Entry, result: object) -> Case:
    return Case(entry.value, entry.mask, result, entry.sources, entry.targets)
