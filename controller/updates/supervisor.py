"""The controller's decisions, with no sockets and no clock: events in, changes to send out.

Each call to `advance` compares what the bridges hold with the plan for the faults that they report,
and takes the next step of `versions`. `phase` says which step that was. Since any step can start
from any state, the same code covers start-up, repairs, restarts and rules changed by hand.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from cellring.controller.pipeline.compiler import Compiler, Plan
from cellring.controller.report import Phase, Repair
from cellring.controller.updates.bridge import Bridge, Connected
from cellring.controller.updates.drain import Drain
from cellring.controller.updates.versions import VERSIONS, Installed, Release, Versioning
from cellring.errors import InputError
from cellring.rules.values import Change, Rules
from cellring.topologies import Cable, Network
from cellring.topologies.model.fabric import cable_between

Changes = dict[int, Change]
"""What to send, by node."""

PATIENCE = 3.0
"""Seconds to wait for a bridge that gives no sign of life. One reconnects within a second."""

PROBES = 6
"""How many must go unanswered too. Time alone would condemn sound bridges on a busy machine."""

START_PER_BRIDGE = 0.02
"""More seconds to wait while no bridge has rules: a large network may still be being built."""

GATHERING = 0.05
"""Seconds of quiet after a bridge first joins. Taking stock after each would cost their square."""

HOLD_OFF = 0.005
"""Seconds from a port event to acting on it. The bridges need the processor to fail over, and
the other ports of a dying server report meanwhile."""

AT_ONCE, NEVER = -math.inf, math.inf


@dataclass
class Update:
    """A plan on its way to the bridges."""

    plan: Plan
    release: Release
    heard_at: float | None
    """When the first port event that it answers came."""
    fills_new_network: bool
    has_switched: bool = False
    rules_sent: int = 0


class Supervisor:
    def __init__(self, compiler: Compiler, hop_time: float = 0.0) -> None:
        self.phase = Phase.WAITING
        self.update: Update | None = None
        """The latest one, finished or not."""
        self.repairs: deque[Repair] = deque(maxlen=32)
        self.planning_error: str | None = None
        """Why the present faults have no plan, if they have none. The bridges keep the last one."""
        self._unplannable: frozenset[Cable] | None = None
        self._compiler = compiler
        self._fabric = compiler.fabric
        self._versioning = Versioning(compiler)
        self._drain = Drain(self._fabric, hop_time)
        self._bridges = [Bridge() for _ in self._fabric.nodes]
        self._heard_at: float | None = None
        """When the first port event that no update answers yet came."""
        self._progress_at = -math.inf
        """When a change was last sent or confirmed, or a new bridge joined."""
        self._advanced_at = -math.inf
        self._wake_at = NEVER
        self._counters_wanted: set[int] = set()

    # What happened

    def joined(
        self, node: int, live_ports: Collection[int], rules: Rules, now: float, strays: bool = False
    ) -> None:
        """A bridge has been read. One with strays is sent a change, if only an empty one."""
        bridge, installed = self._bridges[node], self._versioning.read(node, rules)
        down_cables = {
            cable_between(node, far)
            for port, far in self._fabric.ports(node).items()
            if port not in live_ports
        }
        bridge.connected = Connected(installed, down_cables, strays)
        bridge.is_given_up, bridge.unanswered_probes = False, 0
        for version in installed.versions:
            self._drain.used(version, now)
        self._plan_again(AT_ONCE)
        if not bridge.has_ever_joined:
            bridge.has_ever_joined = True
            self._progress_at = now
            self._plan_again(now + GATHERING)

    def left(self, node: int, now: float) -> None:
        """What the bridge holds is no longer known: it has gone, or refused a change."""
        bridge = self._bridges[node]
        if bridge.connected is None:
            return
        if bridge.connected.pending is not None:
            bridge.changes_dropped += 1
        if bridge.awaited_since is None:
            bridge.awaited_since = self._progress_at if bridge.changes_dropped else now
        bridge.connected = None
        self._plan_again(AT_ONCE)

    def probed(self, node: int) -> None:
        """The neighbours of a missing bridge have been told to probe it."""
        self._bridges[node].unanswered_probes += 1
        if self._bridges[node].unanswered_probes == PROBES:
            self._wake_at = AT_ONCE

    def still_forwards(self, node: int, now: float) -> None:
        """A missing bridge has returned a probe, so an update without it would cut it off."""
        bridge = self._bridges[node]
        if bridge.connected is None and not bridge.keeps_failing:
            bridge.awaited_since, bridge.unanswered_probes = now, 0

    def port_changed(self, node: int, port: int, live: bool, now: float) -> None:
        far, bridge = self._fabric.ports(node).get(port), self._bridges[node].connected
        if far is None or bridge is None:
            return
        cable = cable_between(node, far)
        was_live = cable not in bridge.down_cables
        if live != was_live:
            bridge.down_cables ^= {cable}
            if self._heard_at is None:
                self._heard_at = now
            self._plan_again(self._heard_at + HOLD_OFF)

    def confirmed(self, node: int, now: float) -> None:
        record = self._bridges[node]
        bridge = record.connected
        assert bridge and bridge.pending is not None
        old_stamp = bridge.installed.stamp
        if old_stamp is not None and old_stamp != bridge.pending.stamp:
            self._drain.used(old_stamp, now)
        bridge.installed, bridge.pending = bridge.pending, None
        record.awaited_since, record.changes_dropped = None, 0
        self._progress_at = now

    def allow_for(self, hop_time: float) -> None:
        """The cables may have become slower or quicker."""
        if hop_time != self._drain.hop_time:
            self._drain.hop_time = hop_time
            self._counters_wanted = set()
            self._wake_at = AT_ONCE

    def counted(self, node: int, admitted: Mapping[int, int], now: float) -> None:
        """A bridge has said how many frames it has admitted under each version."""
        if bridge := self._bridges[node].connected:
            for version, frames in admitted.items():
                if frames != bridge.admitted.get(version, 0):
                    self._drain.used(version, now)
            bridge.admitted, bridge.counted_at = admitted, now
        self._counters_wanted.discard(node)
        if not self._counters_wanted:
            self._wake_at = AT_ONCE

    def found_as_expected(self, node: int, rules: Rules) -> bool:
        """Check rules that were read back. If they are wrong, let the bridge join afresh."""
        bridge = self._bridges[node].connected
        if bridge is None or rules != self._versioning.written(node, bridge.installed):
            return False
        self._mark_checked(bridge)
        return True

    def found_newly_filled(self, node: int, rule_count: int) -> bool:
        """In a network's first update, the right count will do. Parsing would slow the start."""
        bridge, update = self._bridges[node].connected, self.update
        if not (bridge and update and update.fills_new_network):
            return False
        if rule_count == len(bridge.installed):
            self._mark_checked(bridge)
        return bridge.is_checked

    def _mark_checked(self, bridge: Connected) -> None:
        bridge.is_checked = True
        if self.phase is Phase.CHECKING and not self.to_check():
            self._wake_at = AT_ONCE

    # How things stand

    @property
    def down_cables(self) -> frozenset[Cable]:
        """The cables that a bridge at either end reports down."""
        return frozenset().union(*(each.down_cables for each in self._connected().values()))

    @property
    def rule_count(self) -> int:
        """The flows and groups that bridges have confirmed."""
        return sum(len(each.installed) for each in self._connected().values())

    def missing(self) -> list[int]:
        """The bridges that are out of reach although they have a live cable."""
        network = Network(self._fabric, self.down_cables)
        absent = (node for node, bridge in enumerate(self._bridges) if bridge.connected is None)
        return [node for node in absent if network.attached(node)]

    def given_up(self) -> list[int]:
        return [node for node, bridge in enumerate(self._bridges) if bridge.is_given_up]

    def overdue(self, now: float) -> list[int]:
        """The bridges that have sat on a change for too long, and should be disconnected."""
        if now <= self._progress_at + PATIENCE:
            return []
        return [node for node, each in self._connected().items() if each.pending is not None]

    # What to ask

    def to_check(self) -> list[int]:
        """The bridges to read back, for `found_as_expected`."""
        if self.phase is not Phase.CHECKING:
            return []
        return [node for node, each in self._connected().items() if not each.is_checked]

    def to_count(self) -> Collection[int]:
        """The bridges whose counters are needed, for `counted`."""
        return self._counters_wanted

    def to_probe(self) -> list[int]:
        """The missing bridges that may yet be forwarding, for `still_forwards`."""
        return self._within_probing_reach() if self.phase is Phase.WAITING else []

    # What to do

    def advance(self, now: float) -> Changes:
        """The next changes to send, if any are due. Call it after events and at short intervals."""
        if now - self._advanced_at > PATIENCE / 4:
            self._excuse_the_bridges(now)
        self._advanced_at = now
        if now < self._wake_at or self._is_awaiting_confirmation():
            return {}

        missing = self.missing()
        if not self._connected() or self._is_waiting_for(missing, now):
            self.phase = Phase.WAITING
            return {}
        cut = self.down_cables | self._fabric.cut_by(missing)

        update = self.update
        if update and not update.has_switched and not missing:
            # Finish it even if it is out of date, or a flapping cable could hold up all repairs.
            changes = self._stage(update, now) or self._switch(update, now)
            if changes:
                return changes
        if cut != self._unplannable:
            self._unplannable = self.planning_error = None
            if update is None or update.plan.network.cut != cut:
                self.phase = Phase.PLANNING
                try:
                    update = self._begin(cut, now)
                except InputError as error:  # as from a user's routing function
                    self._unplannable, self.planning_error = cut, str(error)
                else:
                    if update is None:
                        return {}
                    self.update = update
        self._heard_at = None
        if update is None:
            self.phase, self._wake_at = Phase.IDLE, NEVER
            return {}
        return self._stage(update, now) or self._switch(update, now) or self._finish(update, now)

    def _begin(self, cut: frozenset[Cable], now: float) -> Update | None:
        """None while there is no version free for it."""
        release = self._release_for(self._compiler.fingerprint(cut), now)
        if release is None:
            return None
        plan = self._compiler.compile(cut)
        for bridge in self._connected().values():
            bridge.is_staged = False
            if self.update:  # someone may have changed its rules by hand since the last one
                bridge.is_checked = False
        heard_at = self._heard_at
        if self.update and not self.update.has_switched and self.update.heard_at is not None:
            heard_at = self.update.heard_at
        return Update(plan, release, heard_at, self._is_new_network())

    def _release_for(self, fingerprint: int, now: float) -> Release | None:
        """Take up the version that already stands for this plan, or else the longest unused."""
        installed = [bridge.installed for bridge in self._connected().values()]
        served = {release for release in map(self._versioning.serving, installed) if release}
        # A bridge that was away may hold a version that has since been given to another plan.
        taken = {each.version for each in served if each.fingerprint != fingerprint}
        if ours := [each for each in served if each.version not in taken]:
            return min(ours)
        stamped = {each.stamp for each in installed}
        version = min(VERSIONS, key=lambda each: (each in stamped, self._drain.last_used(each)))
        return Release(version, fingerprint) if self._has_drained({version}, now) else None

    def _stage(self, update: Update, now: float) -> Changes:
        def staged(node: int, bridge: Connected) -> Installed:
            if bridge.is_staged:
                return bridge.installed
            bridge.is_staged = True
            rules = update.plan.rules[node]
            return self._versioning.staged(node, bridge.installed, rules, update.release)

        return self._take_step(Phase.STAGING, update, staged, now)

    def _switch(self, update: Update, now: float) -> Changes:
        def switched(node: int, bridge: Connected) -> Installed:
            if bridge.installed.stamp == update.release.version:
                return bridge.installed
            return self._versioning.switched(node, bridge.installed, update.release)

        changes = self._take_step(Phase.SWITCHING, update, switched, now)
        if not changes and not update.has_switched:
            update.has_switched = True
            if update.heard_at is not None:
                self.repairs.append(
                    Repair(heard_at=update.heard_at, confirmed_at=now, rules_sent=update.rules_sent)
                )
        return changes

    def _finish(self, update: Update, now: float) -> Changes:
        """Drain, settle, and then check."""

        def settled(node: int, _: Connected) -> Installed:
            return self._versioning.settled(node, update.plan.rules[node], update.release)

        self.phase = Phase.DRAINING
        admitted = {v for each in self._connected().values() for v in each.installed.versions}
        if not self._has_drained(admitted - {update.release.version}, now):
            return {}
        if changes := self._take_step(Phase.SETTLING, update, settled, now):
            return changes
        self._wake_at = NEVER
        self.phase = Phase.CHECKING
        if not self.to_check():
            self.phase, update.fills_new_network = Phase.IDLE, False
            for bridge in self._bridges:
                if bridge.connected:
                    bridge.awaited_since, bridge.changes_dropped = None, 0
        return {}

    def _take_step(
        self, phase: Phase, update: Update, step: Callable[[int, Connected], Installed], now: float
    ) -> Changes:
        """The changes that bring each bridge to what `step` wants of it."""
        self.phase = phase
        changes = {}
        for node, bridge in self._connected().items():
            wanted = step(node, bridge)
            if wanted is bridge.installed:
                continue
            change = self._versioning.change(node, bridge.installed, wanted)
            if change or bridge.has_strays:
                changes[node] = change
                bridge.pending, bridge.has_strays, bridge.is_checked = wanted, False, False
                update.rules_sent += len(change)
                self._progress_at = now
            else:
                bridge.installed = wanted  # equal, but shared objects compare faster
        return changes

    # Waiting

    def _has_drained(self, versions: set[int], now: float) -> bool:
        over_at = self._drain.over_at(versions)
        if self._must_sleep_until(over_at, now):
            return False
        if self._drain.needs_counters:
            self._counters_wanted = {
                node
                for node, bridge in self._connected().items()
                if bridge.counted_at < over_at and versions & bridge.installed.versions.keys()
            }
        return not (self._counters_wanted and self._must_sleep_until(NEVER, now))

    def _is_waiting_for(self, missing: list[int], now: float) -> bool:
        """Whether any missing bridge still has time to come back. If none has, give them all up."""
        patience = PATIENCE
        if self._is_new_network():
            patience += START_PER_BRIDGE * len(self._bridges)
        awaited = [self._bridges[node] for node in missing if not self._bridges[node].is_given_up]
        if not awaited:
            return False
        began = [
            self._progress_at if bridge.awaited_since is None else bridge.awaited_since
            for bridge in awaited
        ]
        if self._must_sleep_until(max(began) + patience, now):
            return True
        for node in self._within_probing_reach():
            bridge = self._bridges[node]
            if bridge.unanswered_probes < PROBES and not bridge.keeps_failing:
                return self._must_sleep_until(NEVER, now)
        for bridge in awaited:
            bridge.is_given_up = True
        return False

    def _within_probing_reach(self) -> list[int]:
        if self._is_new_network():  # no bridge has the flow that returns a probe
            return []
        network = Network(self._fabric, self.down_cables)
        return [
            node
            for node in self.missing()
            if not self._bridges[node].is_given_up
            and any(self._bridges[far].connected for far in network.attached(node))
        ]

    def _excuse_the_bridges(self, now: float) -> None:
        """We were too busy to listen, which is no bridge's fault."""
        self._progress_at = now
        for bridge in self._bridges:
            if bridge.awaited_since is not None and not bridge.changes_dropped:
                bridge.awaited_since = now

    def _must_sleep_until(self, moment: float, now: float) -> bool:
        self._wake_at = moment if now < moment else AT_ONCE
        return now < moment

    def _plan_again(self, at: float) -> None:
        self.phase, self._wake_at = Phase.PLANNING, at
        self._counters_wanted = set()

    def _is_awaiting_confirmation(self) -> bool:
        return any(each.connected and each.connected.pending is not None for each in self._bridges)

    def _is_new_network(self) -> bool:
        return self.rule_count == 0

    def _connected(self) -> dict[int, Connected]:
        return {node: each.connected for node, each in enumerate(self._bridges) if each.connected}
