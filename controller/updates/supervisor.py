"""The controller's decisions, with no sockets and no clock: events in, changes to send out.

Nothing here remembers what was under way. Each call to `advance` compares what the bridges hold
with the plan for the faults that they report, and takes the next step of `versions`.
That one rule covers start-up, repairs, restarts, late bridges and rules changed by hand.
"""

import math
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from cellring.controller.pipeline.compiler import Compiler, Plan
from cellring.controller.updates.versions import VERSIONS, Installed, Release, Versioning
from cellring.rules.values import Change, Rules
from cellring.topologies import Cable, Network
from cellring.topologies.model.fabric import cable_between

PATIENCE = 3.0
"""Seconds to wait for a bridge while no other makes progress. One reconnects within a second."""

START_PER_BRIDGE = 0.02
"""More seconds to wait while no bridge has rules: a large network may still be being built."""

GATHERING = 0.05
"""Seconds of quiet after a bridge first joins. Taking stock after each would cost their square."""

HOLD_OFF = 0.005
"""Seconds from a port event to acting on it. The bridges need the processor to fail over, and
the other ports of a dying server report meanwhile."""

# How long a frame may still be on its way: a busy machine's delay, and some for each hop.
DRAIN_BASE = 0.2
DRAIN_PER_HOP = 0.003


class Repair(NamedTuple):
    """From the first port event to every bridge confirming that traffic has moved."""

    heard_at: float
    confirmed_at: float
    rules_sent: int


@dataclass
class _Rollout:
    plan: Plan
    release: Release
    heard_at: float | None
    staged: set[int] = field(default_factory=set)
    switched: bool = False
    rules_sent: int = 0


class Supervisor:
    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._fabric = compiler.fabric
        self._versioning = Versioning(compiler)
        self._holdings: dict[int, Installed] = {}
        self._unconfirmed: dict[int, Installed] = {}
        self._dark: dict[int, set[Cable]] = {}
        """For each bridge present, the cables at its ports that are not live."""
        self._seen: set[int] = set()
        self.abandoned: set[int] = set()
        """The missing bridges that are no longer waited for."""
        self._with_strays: set[int] = set()
        self._left_at: dict[int, float] = {}
        self._owing_since: dict[int, float] = {}
        """The bridges that left with a change unconfirmed. Reconnecting does not renew patience."""
        self._last_stamped = dict.fromkeys(VERSIONS, -math.inf)
        self._rollout: _Rollout | None = None
        self._heard_at: float | None = None
        self._progress_at = self._advanced_at = -math.inf
        self._wake_at = math.inf
        self.converged = False
        self.repairs: deque[Repair] = deque(maxlen=32)

    # What happened

    def joined(
        self, node: int, live_ports: Collection[int], rules: Rules, now: float, strays: bool = False
    ) -> None:
        """A bridge has been read. One with strays is sent a change, if only an empty one."""
        self.left(node, now)
        self.abandoned.discard(node)
        if strays:
            self._with_strays.add(node)
        self._holdings[node] = holding = self._versioning.read(node, rules)
        for version in holding.versions:
            self._last_stamped[version] = now
        ports = self._fabric.ports(node).items()
        self._dark[node] = {cable_between(node, far) for at, far in ports if at not in live_ports}
        self._stir()
        if node not in self._seen:
            self._seen.add(node)
            self._progress_at = now
            self._wake_at = now + GATHERING

    def left(self, node: int, now: float) -> None:
        """What the bridge holds is no longer known: it has gone, or refused a change."""
        if self._holdings.pop(node, None) is not None:
            del self._dark[node]
            self._with_strays.discard(node)
            if self._unconfirmed.pop(node, None) is not None:
                self._owing_since.setdefault(node, self._progress_at)
            self._left_at[node] = now
            if self._rollout:
                self._rollout.staged.discard(node)
            self._stir()

    def port_changed(self, node: int, port: int, live: bool, now: float) -> None:
        far = self._fabric.ports(node).get(port)
        if far is None or node not in self._dark:
            return
        cable = cable_between(node, far)
        if live == (cable in self._dark[node]):
            self._dark[node] ^= {cable}
            self._heard_at = self._heard_at or now
            self._stir()
            self._wake_at = self._heard_at + HOLD_OFF

    def confirmed(self, node: int, now: float) -> None:
        old, self._holdings[node] = self._holdings[node], self._unconfirmed.pop(node)
        if old.stamp is not None and old.stamp != self._holdings[node].stamp:
            self._last_stamped[old.stamp] = now
        self._owing_since.pop(node, None)
        self._progress_at = now

    # How things stand

    @property
    def cut(self) -> frozenset[Cable]:
        """The cables that a bridge at either end reports dead."""
        return frozenset().union(*self._dark.values())

    @property
    def plan(self) -> Plan | None:
        return self._rollout.plan if self._rollout else None

    @property
    def release(self) -> Release | None:
        return self._rollout.release if self._rollout else None

    @property
    def rule_count(self) -> int:
        """The flows and groups that bridges have confirmed."""
        return sum(map(len, self._holdings.values()))

    def missing(self) -> list[int]:
        """The bridges that are out of reach although they have a live cable."""
        absent = [node for node in self._fabric.nodes if node not in self._holdings]
        network = Network(self._fabric, self.cut)
        return [node for node in absent if network.attached(node)]

    def overdue(self, now: float) -> list[int]:
        """The bridges that have sat on a change for too long, and should be disconnected."""
        return list(self._unconfirmed) if now > self._progress_at + PATIENCE else []

    # What to do

    def advance(self, now: float) -> dict[int, Change]:
        """The next changes to send, if any are due. Call it after events and at short intervals."""
        if now - self._advanced_at > PATIENCE / 4:
            self._progress_at = now  # we were too busy to listen, which is no bridge's fault
        self._advanced_at = now
        if self._unconfirmed or now < self._wake_at or not self._holdings:
            return {}

        cut, missing = self.cut, self.missing()
        if self._waiting_for(missing, now):
            return {}
        if missing and not self._all_serving(cut):
            cut |= self._fabric.cut_by(missing)  # route round them as if they were dead

        rollout = self._rollout
        # Finish one that is under way even if it is out of date, or flapping could hold up repairs.
        if rollout and not (missing or rollout.switched) and (changes := self._roll(rollout, now)):
            return changes
        if rollout is None or rollout.plan.network.cut != cut:
            if (rollout := self._begin(cut, now)) is None:
                return {}
            self._rollout = rollout
        self._heard_at = None
        changes = self._roll(rollout, now)
        if changes or self._waiting(self._drained_at(rollout), now):
            return changes
        changes = self._settle(rollout, now)
        if not changes:
            self.converged = not missing
            if self.converged:
                self._owing_since.clear()
            self._wake_at = math.inf
        return changes

    def _begin(self, cut: frozenset[Cable], now: float) -> _Rollout | None:
        """Take up the version that already stands for this plan, or else the longest unused."""
        fingerprint = self._compiler.fingerprint(cut)
        stamped = {holding.stamp for holding in self._holdings.values()}
        served = [each for each in self._served() if each]
        # A bridge that was away may hold a version that has since been given to another plan.
        taken = {each.version for each in served if each.fingerprint != fingerprint}
        if releases := [each for each in served if each.version not in taken]:
            release = min(releases)
        else:
            version = min(VERSIONS, key=lambda each: (each in stamped, self._last_stamped[each]))
            if self._waiting(self._last_stamped[version] + self._drain_time(), now):
                return None
            release = Release(version, fingerprint)
        unfinished = self._rollout and not self._rollout.switched and self._rollout.heard_at
        return _Rollout(self._compiler.compile(cut), release, unfinished or self._heard_at)

    def _roll(self, rollout: _Rollout, now: float) -> dict[int, Change]:
        return self._stage(rollout, now) or self._switch(rollout, now)

    def _stage(self, rollout: _Rollout, now: float) -> dict[int, Change]:
        def staged(node: int, holding: Installed) -> Installed:
            if node in rollout.staged:
                return holding
            rollout.staged.add(node)
            return self._versioning.staged(node, holding, rollout.plan.rules[node], rollout.release)

        return self._move(rollout, staged, now)

    def _switch(self, rollout: _Rollout, now: float) -> dict[int, Change]:
        def switched(node: int, holding: Installed) -> Installed:
            if holding.stamp == rollout.release.version:
                return holding
            return self._versioning.switched(node, holding, rollout.release)

        changes = self._move(rollout, switched, now)
        if not changes and not rollout.switched:
            rollout.switched = True
            if rollout.heard_at is not None:
                self.repairs.append(Repair(rollout.heard_at, now, rollout.rules_sent))
        return changes

    def _settle(self, rollout: _Rollout, now: float) -> dict[int, Change]:
        def settled(node: int, _: Installed) -> Installed:
            return self._versioning.settled(node, rollout.plan.rules[node], rollout.release)

        return self._move(rollout, settled, now)

    def _move(
        self, rollout: _Rollout, step: Callable[[int, Installed], Installed], now: float
    ) -> dict[int, Change]:
        changes = {}
        for node, holding in self._holdings.items():
            wanted = step(node, holding)
            if wanted is holding:
                continue
            change = self._versioning.change(node, holding, wanted)
            if change or node in self._with_strays:
                self._with_strays.discard(node)
                changes[node] = change
                self._unconfirmed[node] = wanted
                self._progress_at = now
                rollout.rules_sent += len(change)
            else:
                self._holdings[node] = wanted  # equal, but shared objects compare faster
        return changes

    def _served(self) -> set[Release | None]:
        return {
            self._versioning.serving(holding)
            for node, holding in self._holdings.items()
            if self._fabric.is_server(node)
        }

    def _all_serving(self, cut: frozenset[Cable]) -> bool:
        """Whether traffic already follows this plan, so that a missing bridge can be left be."""
        match list(self._served()):
            case [Release(fingerprint=fingerprint)]:
                return fingerprint == self._compiler.fingerprint(cut)
        return False

    def _drained_at(self, rollout: _Rollout) -> float:
        admitted = {version for holding in self._holdings.values() for version in holding.versions}
        older = [self._last_stamped[version] for version in admitted - {rollout.release.version}]
        return max(older, default=-math.inf) + self._drain_time()

    def _drain_time(self) -> float:
        return DRAIN_BASE + DRAIN_PER_HOP * self._fabric.servers

    def _waiting_for(self, missing: list[int], now: float) -> bool:
        defaulters = {node for node, since in self._owing_since.items() if now > since + PATIENCE}
        if awaited := set(missing) - self.abandoned - defaulters:
            last_news = max(self._left_at.get(node, -math.inf) for node in awaited)
            new = all(holding.stamp is None for holding in self._holdings.values())
            patience = PATIENCE + new * START_PER_BRIDGE * len(self._fabric.nodes)
            if self._waiting(max(last_news, self._progress_at) + patience, now):
                return True
        self.abandoned = set(missing)
        return False

    def _waiting(self, until: float, now: float) -> bool:
        self._wake_at = until if now < until else -math.inf
        return now < until

    def _stir(self) -> None:
        self.converged = False
        self._wake_at = -math.inf
