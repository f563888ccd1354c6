"""Passes a set of packets through one bridge's tables and groups, as Open vSwitch would.

The source is its ofproto/ofproto-dpif-xlate.c.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, get_args

from cellring.rules import foreign_actions as foreign
from cellring.rules.fields import ARP, FIELDS, MULTICAST, located, mask_of
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Actions, Bits, Goto, Load, Move, Output, Resubmit, Spread, ToGroup
from cellring.verifier import rewrites
from cellring.verifier.action_sets import in_set_order
from cellring.verifier.conditions import BridgeConditions, hash_inputs
from cellring.verifier.header_sets import FREE_BITS
from cellring.verifier.model import BridgeModel
from cellring.verifier.outputs import Drop, Escape, Ports, Sent
from cellring.verifier.packets import Header, PacketSet, PacketSpace, add
from cellring.verifier.tables import NO_FLOWS, LookupCache

MAX_DEPTH, MAX_RESUBMITS = 64, 4_096  # Open vSwitch's own limits
_MOST_BEFORE_A_FORK, _MOST_BEFORE_A_DEPARTURE = 8, 16  # resubmits
_FEWEST_WAYS_OF_A_FORK = 3

_IN_PORT = FIELDS["in_port"]
# No action reads these except by naming them, by hashing, or by sending the packet.
_ADDRESS_BITS = mask_of("eth_src", "eth_dst") & ~MULTICAST
_SCRATCH_BITS = _ADDRESS_BITS | mask_of("metadata", "xxreg0", "xxreg1", "xxreg2", "xxreg3")


class Branch(NamedTuple):
    """Packets that have been treated alike so far."""

    packets: PacketSet
    header: Header
    action_set: Actions = ()
    overwritten: int = 0
    """A mask of header bits that are known to have been loaded in this pass."""


class Call(NamedTuple):
    """The last thing that a bridge does with some packets.

    With a `group`, it is a failover group called from `table`: a *departure*. Without, it is a
    look-up in `table` that sends them several ways: a *fork*.
    """

    table: int
    group: int | None = None


class Deferred(NamedTuple):
    """Packets that a pass left at such a call, for `BridgePass.resume`."""

    call: Call
    packets: PacketSet
    header: Header


class BridgePass:
    """One pass through a bridge. Each flow, bucket and drop is added to `log`, if one is given.

    The method for an action takes a branch, and returns those that go on to the next action.
    """

    def __init__(
        self,
        bridge: BridgeModel,
        space: PacketSpace,
        lookups: LookupCache,
        conditions: BridgeConditions,
        log: list[str] | None = None,
    ) -> None:
        self._bridge, self._lookups, self._conditions, self._log = bridge, lookups, conditions, log
        self._space = space
        self._ports = Ports(bridge, conditions, log)
        self._table = self._depth = self._resubmits = 0
        self._abandoned: PacketSet = 0
        """Open vSwitch gave up on these, and so sends none of their copies."""
        self._skipping: list[Branch] = []
        """These skip the rest of the current list of actions."""
        self._may_defer = False
        """Nothing is left to do after the current action, and the caller wants to know."""
        self._is_from_host = self._is_fork = False
        self._live_bits = 0
        """Header bits that were read or sent on as they came in."""
        self._used_bits = 0
        """Header bits that were read or written."""
        self.deferred: list[Deferred] = []

    def run(
        self, packets: PacketSet, header: Header, *, defer: bool = False
    ) -> tuple[list[Sent], str | None]:
        """What leaves the bridge, and why not if nothing does or a copy is lost.

        With `defer`, it stops short of forks and departures, and lists them in `deferred`.
        """
        if not self._ports.receive(packets, header):
            return [], self._ports.drop_reason
        self._is_from_host = self._bridge.is_host_port(_IN_PORT.read(header.bits))
        self._run_from(0, Branch(packets, header), defer)
        return self._result()

    def _run_from(self, table: int, branch: Branch, defer: bool) -> None:
        self._may_defer = defer
        branches = self._look_up(table, branch, branch.header)
        self._may_defer = False
        self._run_action_sets(branches)

    def _run_action_sets(self, branches: list[Branch]) -> None:
        for branch in branches:
            if branch.action_set:
                self._note("action set")
                self._apply(in_set_order(branch.action_set), branch._replace(action_set=()))

    def resume(self, deferred: Deferred) -> tuple[list[Sent], str | None]:
        """Finish what `run` deferred. A fork defers its own departures in turn."""
        (table, group), packets, header = deferred
        branch = Branch(packets, header)
        if group is None:
            self._resubmits, self._is_fork = _MOST_BEFORE_A_FORK, True
            self._run_from(table, branch, defer=True)
        else:
            self._table, self._resubmits = table, _MOST_BEFORE_A_DEPARTURE
            self._group(ToGroup(group), branch)
        return self._result()

    @property
    def dead_bits(self) -> int:
        """Header bits that made no difference: each was overwritten before it was read or sent."""
        return _SCRATCH_BITS & ~self._live_bits

    @property
    def carried_bits(self) -> int:
        """Header bits that every copy took along, and that were neither read nor written."""
        return 0 if self.deferred else _ADDRESS_BITS & ~self._used_bits

    @property
    def drops(self) -> list[Drop]:
        return self._ports.drops

    @property
    def escapes(self) -> list[Escape]:
        return self._ports.escapes

    def _result(self) -> tuple[list[Sent], str | None]:
        sent = self._ports.sent
        if self._abandoned:
            sent = [each._replace(packets=each.packets & ~self._abandoned) for each in sent]
            sent = [each for each in sent if each.packets]
        if sent and not self._ports.lost_a_copy:
            return sent, None
        return sent, self._ports.drop_reason

    # Tables

    def _look_up(self, number: int, branch: Branch, key: Header) -> list[Branch]:
        table = self._bridge.tables.get(number, NO_FLOWS)
        parts = self._lookups.look_up(table, key, self._space)
        if len(parts) >= _FEWEST_WAYS_OF_A_FORK and self._may_fork(branch, key):
            return self._defer(Call(number), branch)
        self._read(table.matched_bits, branch)
        outer_table, self._table = self._table, number
        results = []
        resubmits_before = most_resubmits = self._resubmits
        for matching, match, actions in parts:
            part = branch
            if matching is not self._space.everything:
                if not (packets := self._space.both(matching, branch.packets)):
                    continue
                part = Branch(packets, branch.header, branch.action_set, branch.overwritten)
            if match is None:
                self._ports.report_drop(f"no flow matches in table {number}", part.packets)
                results.append(part)
                continue
            if self._log is not None:
                self._log.append(self._bridge.listing.describe(match))
            self._resubmits = resubmits_before  # the limit is for each packet
            results += self._apply(actions, part)
            if self._resubmits > most_resubmits:
                most_resubmits = self._resubmits
        self._table, self._resubmits = outer_table, most_resubmits
        return results

    def _read(self, mask: int, branch: Branch) -> None:
        self._used_bits |= mask
        self._live_bits |= mask & ~branch.overwritten

    def _apply(self, actions: Actions, branch: Branch) -> list[Branch]:
        outer_skipping, self._skipping = self._skipping, []
        branches = [branch]
        may_defer_last, last = self._may_defer, len(actions) - 1
        for position, action in enumerate(actions):
            self._may_defer = may_defer_last and position == last
            method = _METHODS[type(action)]
            if len(branches) == 1:  # the usual case, and quicker
                branches = method(self, action, branches[0])
            else:
                branches = [after for each in branches for after in method(self, action, each)]
        self._may_defer = may_defer_last
        branches += self._skipping
        self._skipping = outer_skipping
        return branches

    def _goto(self, action: Goto | Resubmit | foreign.ResubmitAs, branch: Branch) -> list[Branch]:
        if self._exceeds_limits(branch):
            return []
        key = branch.header
        if isinstance(action, foreign.ResubmitAs):
            key = rewrites.with_fields(key, in_port=action.port)
        table = self._table if action.table is None else action.table
        outer_depth = self._depth
        if table <= self._table:  # only a jump backwards counts as nesting
            self._depth += 1
        self._resubmits += 1
        results = self._look_up(table, branch, key)
        self._depth = outer_depth
        return results

    def _exceeds_limits(self, branch: Branch) -> bool:
        if self._depth < MAX_DEPTH and self._resubmits < MAX_RESUBMITS:
            return False
        self._abandon(branch, "Open vSwitch gives up: groups and resubmits nest too deeply")
        return True

    def _write_actions(self, action: foreign.WriteActions, branch: Branch) -> list[Branch]:
        return [branch._replace(action_set=branch.action_set + action.actions)]

    def _clear_actions(self, _: foreign.ClearActions, branch: Branch) -> list[Branch]:
        return [branch._replace(action_set=())]

    def _clone(self, action: foreign.Clone, branch: Branch) -> list[Branch]:
        could_defer, self._may_defer = self._may_defer, False
        # The copy has the action set too, and runs it as any packet does at its end.
        self._run_action_sets(self._apply(action.actions, branch))
        self._may_defer = could_defer
        return [branch]

    def _unmodelled(self, action: foreign.Unmodelled, branch: Branch) -> list[Branch]:
        return self._leave_undecided(branch, action.what)

    # Groups

    def _group(self, action: ToGroup, branch: Branch) -> list[Branch]:
        if self._exceeds_limits(branch):
            return []
        group = self._bridge.listing.rules.groups.get(action.group)
        if group is None:
            return self._skip_rest(branch, f"there is no group {action.group}")
        if self._may_defer and group.kind == "ff" and self._is_departure(branch):
            return self._defer(Call(self._table, action.group), branch)
        self._live_bits = _SCRATCH_BITS  # other faults or hashes would run other buckets
        if group.kind == "select":
            self._read(_SCRATCH_BITS, branch)
        positions = self._conditions.buckets_to_run(action.group, branch.header, branch.packets)
        if not positions:
            self._ports.report_drop("the group has no live bucket", branch.packets)
        branches, could_defer, self._may_defer = [branch], self._may_defer, False
        for position in positions:
            if self._log is not None:
                self._log.append(f"group {action.group} ({group.kind}), bucket {position}")
            actions = self._bridge.bucket_actions[action.group][position]
            self._depth += 1
            after = [each for before in branches for each in self._apply(actions, before)]
            self._depth -= 1
            branches = _rejoined(after, branch.header)
        self._may_defer = could_defer
        return branches

    # Deferring

    def _may_fork(self, branch: Branch, key: Header) -> bool:
        if not self._may_defer or self._is_fork or self._ports.sent or key is not branch.header:
            return False
        if self._depth or self._resubmits > _MOST_BEFORE_A_FORK or branch.action_set:
            return False
        return not (self._is_from_host or self._shows_its_port(branch))

    def _is_departure(self, branch: Branch) -> bool:
        """Whether the packets leave their sender's bridge, a fork or a landing."""
        if self._depth or self._resubmits > _MOST_BEFORE_A_DEPARTURE or branch.action_set:
            return False
        sent = self._ports.sent
        if not (self._is_from_host or self._is_fork):
            if not sent or self._shows_its_port(branch):
                return False
            if all(each.port in self._bridge.peers for each in sent):
                return False
        return not any(each.packets & branch.packets for each in sent)

    def _shows_its_port(self, branch: Branch) -> bool:
        port = _IN_PORT.read(branch.header.bits)
        return port in self._bridge.peers or self._bridge.is_host_port(port)

    def _defer(self, call: Call, branch: Branch) -> list[Branch]:
        self._live_bits |= ~branch.overwritten
        self.deferred.append(Deferred(call, branch.packets, branch.header))
        return []

    # Outputs

    def _output(self, action: Output, branch: Branch) -> list[Branch]:
        self._live_bits |= ~branch.overwritten
        self._ports.output(action.port, branch.packets, branch.header)
        return [branch]

    def _output_field(self, action: foreign.OutputField, branch: Branch) -> list[Branch]:
        if _is_senders_choice(action.bits):
            return self._leave_undecided(branch, f"output by {action.bits.field}")
        self._read(_SCRATCH_BITS, branch)
        field = located(action.bits)
        for port, packets in self._space.split_by_value(branch.header, field, branch.packets):
            if port > 0xFFFF:
                self._ports.report_drop("no such port", packets)
            else:
                self._ports.output(foreign.widened_port(port), packets, branch.header)
        return [branch]

    # Header changes

    def _load(self, action: Load, branch: Branch) -> list[Branch]:
        packets, header, action_set, overwritten = branch
        field = rewrites.field_at(action.bits)
        if field.has_prerequisites and not field.exists_in(header.bits):
            return [branch]
        self._used_bits |= field.mask
        header = self._space.written(header, field, action.value, packets)
        return [Branch(packets, header, action_set, overwritten | field.mask)]

    def _move(self, action: Move, branch: Branch) -> list[Branch]:
        for bits in (action.source, action.target):
            if _is_senders_choice(bits):
                return self._leave_undecided(branch, f"moving bits to or from {bits.field}")
        self._read(rewrites.field_at(action.source).mask, branch)
        self._used_bits |= rewrites.field_at(action.target).mask
        overwritten = branch.overwritten
        if rewrites.moves_bits(action, branch.header):
            overwritten |= rewrites.field_at(action.target).mask
        results = rewrites.moved(self._space, action, branch.header, branch.packets)
        return [Branch(*result, branch.action_set, overwritten) for result in results]

    def _spread(self, action: Spread, branch: Branch) -> list[Branch]:
        if _is_senders_choice(action.bits):
            return self._leave_undecided(branch, f"multipath into {action.bits.field}")
        self._read(hash_inputs(action), branch)
        values = self._conditions.spread_values(action, branch.header, branch.packets)
        self._note(f"hashed to {values[0]}, of {action.count} possible")
        return [after for value in values for after in self._load(Load(action.bits, value), branch)]

    def _retag(self, action: rewrites.TagAction, branch: Branch) -> list[Branch]:
        try:
            header = rewrites.retagged(action, branch.header)
        except NotModelledError as what:
            return self._leave_undecided(branch, str(what))
        if header is None:
            self._abandon(branch, "a fourth MPLS label is one too many")
            return []
        return [branch._replace(header=header)]

    def _dec_ttl(self, action: foreign.DecTtl | foreign.DecMplsTtl, branch: Branch) -> list[Branch]:
        name = "nw_ttl" if isinstance(action, foreign.DecTtl) else "mpls_ttl"
        if name == "nw_ttl" and not FIELDS[name].exists_in(branch.header.bits):
            return [branch]
        ttl = FIELDS[name].read(branch.header.bits)
        if ttl <= 1:
            return self._skip_rest(branch, "its TTL ran out")
        return [branch._replace(header=rewrites.with_fields(branch.header, **{name: ttl - 1}))]

    # Drops

    def _skip_rest(self, branch: Branch, reason: str) -> list[Branch]:
        self._ports.report_drop(reason, branch.packets)
        self._skipping.append(branch)
        return []

    def _abandon(self, branch: Branch, reason: str) -> None:
        self._ports.report_drop(reason, branch.packets)
        self._abandoned |= branch.packets

    def _leave_undecided(self, branch: Branch, what: str) -> list[Branch]:
        self._ports.report_undecided(what, branch.packets)
        return []

    def _note(self, line: str) -> None:
        if self._log is not None:
            self._log.append(line)


_METHODS: dict[type, Callable[[BridgePass, Any, Branch], list[Branch]]] = {
    Output: BridgePass._output,
    ToGroup: BridgePass._group,
    Spread: BridgePass._spread,
    Load: BridgePass._load,
    Move: BridgePass._move,
    Goto: BridgePass._goto,
    Resubmit: BridgePass._goto,
    foreign.ResubmitAs: BridgePass._goto,
    foreign.OutputField: BridgePass._output_field,
    foreign.DecTtl: BridgePass._dec_ttl,
    foreign.DecMplsTtl: BridgePass._dec_ttl,
    foreign.WriteActions: BridgePass._write_actions,
    foreign.ClearActions: BridgePass._clear_actions,
    foreign.Clone: BridgePass._clone,
    foreign.Unmodelled: BridgePass._unmodelled,
    **dict.fromkeys(get_args(rewrites.TagAction), BridgePass._retag),
}


@cache
def _is_senders_choice(bits: Bits) -> bool:
    """One value of such bits stands for many, so it must not be copied."""
    field = located(bits)
    return bool(field.mask & FREE_BITS) and ARP not in field.eth_types


def _rejoined(branches: list[Branch], header: Header) -> list[Branch]:
    """A bucket's changes to the header end with it, so its branches become one again."""
    if len(branches) == 1:
        return [Branch(branches[0].packets, header, branches[0].action_set)]
    by_action_set: dict[Actions, PacketSet] = {}
    for branch in branches:
        add(by_action_set, branch.action_set, branch.packets)
    return [Branch(packets, header, action_set) for action_set, packets in by_action_set.items()]
