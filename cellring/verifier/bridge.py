"""Passes a set of packets through one bridge, as Open vSwitch would."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args

from cellring.rules import foreign_actions as foreign
from cellring.rules.fields import FIELDS, ON_THE_WIRE, VLAN_PRESENT, located
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import (
    IN_PORT,
    Actions,
    Bits,
    Bucket,
    Goto,
    Load,
    Match,
    Move,
    Output,
    Resubmit,
    Spread,
    ToGroup,
)
from cellring.topologies import Cable
from cellring.topologies.model.fabric import HOST_PORT
from cellring.verifier.action_sets import in_set_order
from cellring.verifier.model import BridgeModel, Pick
from cellring.verifier.packets import Header, PacketSet, Universe, add
from cellring.verifier.tags import TagAction, retagged

# Open vSwitch's own limits.
MAX_DEPTH, MAX_RESUBMITS, MAX_WATCH_DEPTH = 64, 4_096, 128

_IN_PORT, _VLAN = FIELDS["in_port"], FIELDS["vlan_tci"]
_located = cache(located)

Option = TypeVar("Option")
Lookups = dict[tuple[int, int, int, int], list[tuple[PacketSet, Match | None]]]


class Branch(NamedTuple):
    """Packets that have been treated alike so far."""

    packets: PacketSet
    header: Header
    action_set: Actions = ()


class Sent(NamedTuple):
    port: int
    packets: PacketSet
    header: Header


class Passage:
    """One pass through a bridge. Afterwards `sent` holds what left it and `asked` what mattered."""

    def __init__(
        self,
        bridge: BridgeModel,
        universe: Universe,
        lookups: Lookups,
        dead: Collection[Cable],
        picks: Collection[Pick] | None,
        log: list[str] | None = None,
    ) -> None:
        """With `picks` None, a choice by hash goes every way at once."""
        self._bridge, self._universe, self._lookups = bridge, universe, lookups
        self._dead, self._picks, self._log = dead, picks, log
        self._depth = self._resubmits = self._table = self._discarded = 0
        self._stopped: list[Branch] = []
        self.sent: list[Sent] = []
        self.asked: dict[Cable | Pick, PacketSet] = {}
        """The live cables and untaken buckets on which some packets' fate depended."""
        self.trouble = "the flow sends it nowhere"
        """Why the packet ends here, if it does."""
        self.lost_a_copy = False

    def run(self, packets: PacketSet, header: Header) -> "Passage":
        for branch in self._look_up(0, Branch(packets, header), header):
            if branch.action_set:
                self._note("action set")
                self._apply(in_set_order(branch.action_set), branch._replace(action_set=()))
        if self._discarded:
            kept = (each._replace(packets=each.packets & ~self._discarded) for each in self.sent)
            self.sent = [each for each in kept if each.packets]
        return self

    # Tables

    def _look_up(self, number: int, branch: Branch, key: Header) -> list[Branch]:
        outer, self._table = self._table, number
        results = []
        flows = self._bridge.listing.rules.flows
        for packets, where in self._matches(number, key):
            if not (packets := self._universe.both(packets, branch.packets)):
                continue
            some = Branch(packets, branch.header, branch.action_set)
            if where is None:
                self._fail(f"no flow matches in table {number}")
                results.append(some)
            else:
                if self._log is not None:
                    self._log.append(self._bridge.listing.describe(where))
                results += self._apply(flows[where], some)
        self._table = outer
        return results

    def _matches(self, number: int, header: Header) -> list[tuple[PacketSet, Match | None]]:
        table = self._bridge.tables.get(number)
        if table is None:
            return [(self._universe.everything, None)]
        seen = table.consulted
        key = self._bridge.node, number, header.bits & seen, header.original & seen
        if key not in self._lookups:
            self._lookups[key] = table.lookup(self._universe, header)
        return self._lookups[key]

    def _apply(self, actions: Actions, branch: Branch) -> list[Branch]:
        outer, self._stopped = self._stopped, []
        branches = [branch]
        for action in actions:
            act = _ACTS[type(action)]
            if len(branches) == 1:
                branches = act(self, action, branches[0])
            else:
                branches = [after for each in branches for after in act(self, action, each)]
        branches += self._stopped
        self._stopped = outer
        return branches

    def _goto(self, action: Goto | Resubmit | foreign.ResubmitAs, branch: Branch) -> list[Branch]:
        key = branch.header
        if isinstance(action, foreign.ResubmitAs):
            key = self._universe.written(key, _IN_PORT, action.port & 0xFFFF, branch.packets)
        number = self._table if action.table is None else action.table
        if not self._within_limits(branch):
            return []
        deeper = number <= self._table
        self._resubmits += 1
        self._depth += deeper
        results = self._look_up(number, branch, key)
        self._depth -= deeper
        return results

    def _within_limits(self, branch: Branch) -> bool:
        if self._depth < MAX_DEPTH and self._resubmits < MAX_RESUBMITS:
            return True
        self._fail("Open vSwitch gives up: groups and resubmits nest too deeply")
        self._discarded |= branch.packets
        return False

    def _write_actions(self, action: foreign.WriteActions, branch: Branch) -> list[Branch]:
        return [branch._replace(action_set=branch.action_set + action.actions)]

    def _clear_actions(self, _: foreign.ClearActions, branch: Branch) -> list[Branch]:
        return [branch._replace(action_set=())]

    # Groups

    def _group(self, action: ToGroup, branch: Branch) -> list[Branch]:
        group = self._bridge.listing.rules.groups.get(action.group)
        if group is None:
            self._fail(f"there is no group {action.group}")
            return []
        chosen = list(enumerate(group.buckets))
        if group.kind == "ff":
            live = (each for each in chosen if self._bucket_is_live(each[1], branch.packets))
            chosen = [first] if (first := next(live, None)) else []
        elif group.kind == "select":
            chosen = [each for each in chosen if self._bucket_is_live(each[1], branch.packets)]
            chosen = self._hashed(action.group, chosen, branch.packets)
        if not chosen:
            self._fail("the group has no live bucket")

        branches = [branch]
        for number, bucket in chosen:
            self._note(f"group {action.group} ({group.kind}), bucket {number}")
            self._depth += 1
            actions = in_set_order(bucket.actions)
            after = [each for before in branches for each in self._apply(actions, before)]
            self._depth -= 1
            branches = _rejoined(branch, after)
        return branches

    def _hashed(self, chooser: int, options: list[Option], packets: PacketSet) -> list[Option]:
        """Any flow may hash to any option, so each but the first is a question to follow up."""
        if self._picks is None:
            return options
        choices = [Pick(self._bridge.node, chooser, index) for index in range(1, len(options))]
        for pick in choices:
            if pick in self._picks:
                return [options[pick.option]]
        for pick in choices:
            add(self.asked, pick, packets)
        return options[:1]

    def _spread(self, action: Spread, branch: Branch) -> list[Branch]:
        values = self._hashed(-action.count, list(range(action.count)), branch.packets)
        self._note(f"hashed to {values[0]}, of {action.count} possible")
        return [after for value in values for after in self._load(Load(action.bits, value), branch)]

    def _bucket_is_live(self, bucket: Bucket, packets: PacketSet, depth: int = 0) -> bool:
        if depth >= MAX_WATCH_DEPTH:
            return False
        if (port := bucket.watch_port) is not None:
            link = self._bridge.links.get(port)
            if self._port_is_live(port, packets) or (link and link.cable in self._bridge.unnoticed):
                return True
        if bucket.watch_group is None:
            return bucket.watch_port is None
        watched = self._bridge.listing.rules.groups.get(bucket.watch_group)
        buckets = watched.buckets if watched else ()
        return any(self._bucket_is_live(each, packets, depth + 1) for each in buckets)

    def _port_is_live(self, port: int, packets: PacketSet) -> bool:
        link = self._bridge.links.get(port)
        if link is None:
            return port == HOST_PORT and self._bridge.has_host
        if link.cable in self._dead:
            return False
        add(self.asked, link.cable, packets)
        return True

    # Output

    def _output(self, action: Output, branch: Branch) -> list[Branch]:
        came_by = _IN_PORT.read(branch.header.bits)
        if action.port in (foreign.FLOOD, foreign.ALL):
            for port in (*[HOST_PORT] * self._bridge.has_host, *self._bridge.links):
                if port != came_by:
                    self._send(port, branch)
        elif action.port in (foreign.CONTROLLER, foreign.LOCAL):
            self._fail("it is sent to the controller or to the bridge itself")
        elif action.port == came_by:
            self._fail("output to the port that it came in by is dropped")
        else:
            self._send(came_by if action.port == IN_PORT else action.port, branch)
        return [branch]

    def _output_field(self, action: foreign.OutputField, branch: Branch) -> list[Branch]:
        for port, packets in self._split(action.bits, branch):
            if port | 0xFFFF0000 in (0xFFFFFFF9, 0xFFFFFFFA):
                raise NotModelledError("output to NORMAL or TABLE by way of a register")
            wide = port | 0xFFFF0000 if 0xFF00 <= port <= 0xFFFF else port
            self._output(Output(wide), branch._replace(packets=packets))
        return [branch]

    def _send(self, port: int, branch: Branch) -> None:
        if not self._port_is_live(port, branch.packets):
            self._fail(
                "it is sent into a cut cable" if port in self._bridge.links else "no such port"
            )
            self.lost_a_copy = True
            return
        bits = branch.header.bits & ON_THE_WIRE
        if not _VLAN.read(bits) & VLAN_PRESENT:
            bits &= ~_VLAN.mask
        self.sent.append(Sent(port, branch.packets, Header(bits, branch.header.original)))

    # Header changes

    def _load(self, action: Load, branch: Branch) -> list[Branch]:
        field = _located(action.bits)
        if field.eth_types and not field.exists_in(branch.header.bits):
            return [branch]
        header = self._universe.written(branch.header, field, action.value, branch.packets)
        return [Branch(branch.packets, header, branch.action_set)]

    def _move(self, action: Move, branch: Branch) -> list[Branch]:
        source, target = _located(action.source), _located(action.target)
        if not (source.exists_in(branch.header.bits) and target.exists_in(branch.header.bits)):
            return [branch]
        if header := self._universe.restored_by_move(branch.header, source, target):
            return [branch._replace(header=header)]
        return [
            after
            for value, packets in self._split(action.source, branch)
            for after in self._load(Load(action.target, value), branch._replace(packets=packets))
        ]

    def _split(self, bits: Bits, branch: Branch) -> list[tuple[int, PacketSet]]:
        return self._universe.values(branch.header, _located(bits), branch.packets)

    def _retag(self, action: TagAction, branch: Branch) -> list[Branch]:
        if (changed := retagged(branch.header.bits, action)) is not None:
            return [_with(branch, **changed)]
        self._fail("a fourth MPLS label is one too many")
        self._discarded |= branch.packets
        return []

    def _dec_ttl(self, action: foreign.DecTtl | foreign.DecMplsTtl, branch: Branch) -> list[Branch]:
        name = "nw_ttl" if isinstance(action, foreign.DecTtl) else "mpls_ttl"
        ttl = FIELDS[name].read(branch.header.bits)
        if not FIELDS[name].exists_in(branch.header.bits) and name == "nw_ttl":
            return [branch]
        if ttl > 1:
            return [_with(branch, **{name: ttl - 1})]
        self._fail("its TTL ran out")
        self._stopped.append(branch)  # the rest of this action list is skipped
        return []

    def _note(self, line: str) -> None:
        if self._log is not None:
            self._log.append(line)

    def _fail(self, reason: str) -> None:
        self.trouble = reason
        self._note(reason)


_ACTS: dict[type, Callable[[Passage, Any, Branch], list[Branch]]] = {
    Output: Passage._output,
    ToGroup: Passage._group,
    Spread: Passage._spread,
    Load: Passage._load,
    Move: Passage._move,
    Goto: Passage._goto,
    Resubmit: Passage._goto,
    foreign.ResubmitAs: Passage._goto,
    foreign.OutputField: Passage._output_field,
    **dict.fromkeys(get_args(TagAction), Passage._retag),
    foreign.DecTtl: Passage._dec_ttl,
    foreign.DecMplsTtl: Passage._dec_ttl,
    foreign.WriteActions: Passage._write_actions,
    foreign.ClearActions: Passage._clear_actions,
}


def _with(branch: Branch, **values: int) -> Branch:
    """For fields that hold no address, and so are the same in every packet."""
    bits = branch.header.bits
    for name, value in values.items():
        bits = bits & ~FIELDS[name].mask | FIELDS[name].holding(value)
    return branch._replace(header=Header(bits, branch.header.original))


def _rejoined(before: Branch, after: list[Branch]) -> list[Branch]:
    """A bucket's changes to the header end with it, so its branches become one again."""
    if len(after) == 1:
        return [Branch(after[0].packets, before.header, after[0].action_set)]
    by_action_set: dict[Actions, PacketSet] = {}
    for branch in after:
        by_action_set[branch.action_set] = by_action_set.get(branch.action_set, 0) | branch.packets
    return [Branch(packets, before.header, written) for written, packets in by_action_set.items()]
