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
from cellring.controller.updates.bridge import Bridge
from cellring.controller.updates.drain import Drain
from cellring.controller.updates.patience import PATIENCE, Patience
from cellring.controller.updates.versions import VERSIONS, Installed, Release, Versioning, spare_of
from cellring.errors import InputError
from cellring.rules.values import Change, Flows, Rules
from cellring.topologies import Cable, Network
from cellring.topologies.model.fabric import cable_between

Changes = dict[int, Change]
"""What to send, by node."""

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
        self.wake_at = NEVER
        """When `advance` will next have something to do, unless an event comes first."""
        self._unplannable: frozenset[Cable] | None = None
        self._compiler = compiler
        self._fabric = compiler.fabric
        self._versioning = Versioning(compiler)
        self._drain = Drain(self._fabric, hop_time)
        self._patience = Patience(len(self._fabric.nodes))
        self._bridges: dict[int, Bridge] = {}
        """Those that are connected, and have been read."""
        self._pending: dict[int, Installed] = {}
        """What each will hold once it confirms the change that it has been sent."""
        self._unchecked: set[int] = set()
        """Those not read back since the last update began, or since they last changed."""
        self._counters_wanted: set[int] = set()
        self._heard_at: float | None = None
        """When the first port event that no update answers yet came."""
        self._advanced_at = -math.inf

    # What happened

    def joined(
        self, node: int, live_ports: Collection[int], rules: Rules, now: float, strays: bool = False
    ) -> None:
        """A bridge has been read. One with strays is sent a change, if only an empty one."""
        installed = self._versioning.read(node, rules)
        down_cables = {
            cable_between(node, far)
            for port, far in self._fabric.ports(node).items()
            if port not in live_ports
        }
        self._bridges[node] = Bridge(installed, down_cables, strays)
        self._pending.pop(node, None)
        self._unchecked.discard(node)
        for version in installed.versions_in_use:
            self._drain.used(version, now)
        self._plan_again(AT_ONCE if self._patience.has_ever_joined(node) else now + GATHERING)
        self._patience.joined(node, now)

    def left(self, node: int, now: float) -> None:
        """What the bridge holds is no longer known: it has gone, or refused a change."""
        if self._bridges.pop(node, None):
            self._patience.left(node, now, dropped_a_change=node in self._pending)
            self._pending.pop(node, None)
            self._unchecked.discard(node)
            self._plan_again(AT_ONCE)

    def probed(self, node: int) -> None:
        """The neighbours of a missing bridge have been told to probe it."""
        self._patience.probed(node)
        if not self._patience.needs_more_probes(node):
            self.wake_at = AT_ONCE

    def still_forwards(self, node: int, now: float) -> None:
        """A missing bridge has returned a probe, so an update without it would cut it off."""
        if node not in self._bridges:
            self._patience.still_forwards(node, now)

    def port_changed(self, node: int, port: int, live: bool, now: float) -> None:
        far, bridge = self._fabric.ports(node).get(port), self._bridges.get(node)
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
        bridge = self._bridges[node]
        old_stamp, bridge.installed = bridge.installed.stamp, self._pending.pop(node)
        if old_stamp and old_stamp != bridge.installed.stamp:
            self._drain.used(old_stamp.version, now)
        self._patience.forgive([node])
        self._patience.progress_at = now

    def allow_for(self, hop_time: float) -> None:
        """The cables may have become slower or quicker."""
        if hop_time != self._drain.hop_time:
            self._drain.hop_time = hop_time
            self._counters_wanted = set()
            self.wake_at = AT_ONCE

    def counted(self, node: int, admitted: Mapping[int, int], now: float) -> None:
        """A bridge has said how many frames it has admitted under each version."""
        if bridge := self._bridges.get(node):
            for version, frames in admitted.items():
                if frames != bridge.admitted.get(version, 0):
                    self._drain.used(version, now)
            bridge.admitted, bridge.counted_at = admitted, now
        self._counters_wanted.discard(node)
        if not self._counters_wanted:
            self.wake_at = AT_ONCE

    def found_as_expected(self, node: int, rules: Rules) -> bool:
        """Check rules that were read back. If they are wrong, let the bridge join afresh."""
        bridge = self._bridges.get(node)
        if bridge is None or rules != self._versioning.written(node, bridge.installed):
            return False
        self._mark_checked(node)
        return True

    def found_newly_filled(self, node: int, rule_count: int) -> bool:
        """In a network's first update, the right count will do. Parsing would slow the start."""
        bridge, update = self._bridges.get(node), self.update
        if not (bridge and update and update.fills_new_network):
            return False
        if rule_count == len(bridge.installed):
            self._mark_checked(node)
        return node not in self._unchecked

    def _mark_checked(self, node: int) -> None:
        self._unchecked.discard(node)
        if self.phase is Phase.CHECKING and not self._unchecked:
            self.wake_at = AT_ONCE

    # How things stand

    @property
    def down_cables(self) -> frozenset[Cable]:
        """The cables that a bridge at either end reports down."""
        return frozenset().union(*(each.down_cables for each in self._bridges.values()))

    @property
    def rule_count(self) -> int:
        """The flows and groups that bridges have confirmed."""
        return sum(len(each.installed) for each in self._bridges.values())

    def likely_flows(self, node: int) -> Flows:
        """A guess at most of what a bridge holds."""
        plan = self.update.plan if self.update else self._compiler.undamaged
        return plan.rules[node].flows if plan else {}

    def missing(self) -> list[int]:
        """The bridges that are out of reach although they have a live cable."""
        network = Network(self._fabric, self.down_cables)
        absent = (node for node in self._fabric.nodes if node not in self._bridges)
        return [node for node in absent if network.attached(node)]

    def given_up(self) -> list[int]:
        """The missing bridges that are no longer waited for."""
        return sorted(self._patience.given_up)

    def overdue(self, now: float) -> list[int]:
        """The bridges that have sat on a change for too long, and should be disconnected."""
        return list(self._pending) if now > self._patience.progress_at + PATIENCE else []

    # What to ask

    def to_check(self) -> Collection[int]:
        """The bridges to read back, for `found_as_expected`."""
        return self._unchecked if self.phase is Phase.CHECKING else ()

    def to_count(self) -> Collection[int]:
        """The bridges whose counters are needed, for `counted`."""
        return self._counters_wanted

    def to_probe(self) -> list[int]:
        """The missing bridges that may yet be forwarding, for `still_forwards`."""
        return self._within_probing_reach() if self.phase is Phase.WAITING else []

    # What to do

    def is_due(self, now: float) -> bool:
        """Whether `advance` has anything to decide."""
        return now >= self.wake_at and not self._pending

    def advance(self, now: float) -> Changes:
        """The next changes to send, if any are due. Call it after events and at short intervals."""
        if now - self._advanced_at > PATIENCE / 4:
            self._patience.excuse_all(now)
        self._advanced_at = now
        if not self.is_due(now):
            return {}
        self.wake_at = AT_ONCE

        missing = self.missing()
        wait_until = self._wait_for(missing, now)
        if now < wait_until:
            self.phase, self.wake_at = Phase.WAITING, wait_until
            return {}
        self._patience.given_up.update(missing)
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
            self.phase, self.wake_at = Phase.IDLE, NEVER
            return {}
        return self._stage(update, now) or self._switch(update, now) or self._finish(update, now)

    def _begin(self, cut: frozenset[Cable], now: float) -> Update | None:
        """None while there is no version free for it."""
        release = self._release_for(self._compiler.fingerprint(cut), now)
        if release is None:
            return None
        plan = self._compiler.compile(cut)
        for bridge in self._bridges.values():
            bridge.is_staged = False
        if self.update:  # someone may have changed rules by hand since the last one
            self._unchecked = set(self._bridges)
        heard_at = self._heard_at
        if self.update and not self.update.has_switched and self.update.heard_at is not None:
            heard_at = self.update.heard_at
        return Update(plan, release, heard_at, self._is_new_network())

    def _release_for(self, fingerprint: int, now: float) -> Release | None:
        """Take up the version that all hosts use for this plan, or else the best free one."""
        installed = [bridge.installed for bridge in self._bridges.values()]
        stamps = {each.stamp for each in installed if each.stamp}
        # One stamp is not enough: a bridge that was away may hold a version that has been reused.
        if len(stamps) == 1 and min(stamps).fingerprint == fingerprint:
            return min(stamps)
        stamped = {each.version for each in stamps}
        taken = {each.version for each in stamps if each.fingerprint != fingerprint}
        admitted = {version for each in installed for version in each.versions}

        def cost(version: int) -> tuple[bool, bool, float, bool, float]:
            """Of those that are free now, one that is admitted already saves most work."""
            spare = spare_of(version)
            free_at = max(now, self._drain.over_at([version, spare]))
            is_new, last_used = version not in admitted, self._drain.last_used(version)
            return version in taken, spare in stamped, free_at, is_new, last_used

        version = min(VERSIONS, key=cost)
        is_free = self._await_drain({version, spare_of(version)}, now)
        return Release(version, fingerprint) if is_free else None

    def _stage(self, update: Update, now: float) -> Changes:
        def staged(node: int, bridge: Bridge) -> Installed:
            if bridge.is_staged:
                return bridge.installed
            bridge.is_staged = True
            rules = update.plan.rules[node]
            return self._versioning.staged(node, bridge.installed, rules, update.release)

        return self._take_step(Phase.STAGING, update, staged, now)

    def _switch(self, update: Update, now: float) -> Changes:
        def switched(node: int, bridge: Bridge) -> Installed:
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

        def settled(node: int, _: Bridge) -> Installed:
            return self._versioning.settled(node, update.plan.rules[node], update.release)

        self.phase = Phase.DRAINING
        in_use = {v for each in self._bridges.values() for v in each.installed.versions_in_use}
        if not self._await_drain(in_use - {update.release.version}, now):
            return {}
        if changes := self._take_step(Phase.SETTLING, update, settled, now):
            return changes
        self.wake_at = NEVER
        self.phase = Phase.CHECKING
        if not self.to_check():
            self.phase, update.fills_new_network = Phase.IDLE, False
            self._patience.forgive(self._bridges)
        return {}

    def _take_step(
        self, phase: Phase, update: Update, step: Callable[[int, Bridge], Installed], now: float
    ) -> Changes:
        """The changes that bring each bridge to what `step` wants of it."""
        self.phase = phase
        changes = {}
        for node, bridge in self._bridges.items():
            wanted = step(node, bridge)
            if wanted is bridge.installed:
                continue
            change = self._versioning.change(node, bridge.installed, wanted)
            if change or bridge.has_strays:
                changes[node] = change
                self._pending[node], bridge.has_strays = wanted, False
                self._unchecked.add(node)
                update.rules_sent += len(change)
                self._patience.progress_at = now
            else:
                bridge.installed = wanted  # equal, but shared objects compare faster
        return changes

    # Waiting

    def _await_drain(self, versions: set[int], now: float) -> bool:
        """True once these versions have drained. Until then, it arranges to be woken."""
        over_at = self._drain.over_at(versions)
        if now < over_at:
            self.wake_at = over_at
            return False
        if self._drain.needs_counters:
            self._counters_wanted = {
                node
                for node, bridge in self._bridges.items()
                if bridge.counted_at < over_at and versions & bridge.installed.versions.keys()
            }
        if self._counters_wanted:
            self.wake_at = NEVER
        return not self._counters_wanted

    def _wait_for(self, missing: list[int], now: float) -> float:
        """Until when the missing bridges may yet come back."""
        if not self._bridges:
            return NEVER
        awaited = set(missing) - self._patience.given_up
        if not awaited:
            return AT_ONCE
        runs_out_at = self._patience.runs_out_at(awaited, self._is_new_network())
        are_probing = any(map(self._patience.needs_more_probes, self._within_probing_reach()))
        return NEVER if now >= runs_out_at and are_probing else runs_out_at

    def _within_probing_reach(self) -> list[int]:
        if self._is_new_network():  # no bridge has the flow that returns a probe
            return []
        network = Network(self._fabric, self.down_cables)
        return [
            node
            for node in self.missing()
            if node not in self._patience.given_up
            and any(far in self._bridges for far in network.attached(node))
        ]

    def _plan_again(self, at: float) -> None:
        self.phase, self.wake_at = Phase.PLANNING, at
        self._counters_wanted = set()

    def _is_new_network(self) -> bool:
        return not any(each.installed for each in self._bridges.values())
