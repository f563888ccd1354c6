"""How long a missing bridge is waited for, before it is given up and routed round."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

PATIENCE = 3.0
"""Seconds to wait for a bridge that gives no sign of life. One reconnects within a second."""

PROBES = 6
"""How many must go unanswered too. Time alone would condemn sound bridges on a busy machine."""

START_PER_BRIDGE = 0.02
"""More seconds to wait while no bridge has rules: a large network may still be being built."""


@dataclass
class _Record:
    has_ever_joined: bool = False
    awaited_since: float | None = None
    """When the wait for it began. Reconnecting does not end that wait; confirming a change does."""
    changes_dropped: int = 0
    """How many times in a row it has left with a change unconfirmed."""
    unanswered_probes: int = 0

    @property
    def keeps_failing(self) -> bool:
        """One that drops change after change has lost more than its connection."""
        return self.changes_dropped > 1


class Patience:
    def __init__(self, bridges: int) -> None:
        self.given_up: set[int] = set()
        self.progress_at = -math.inf
        """When a change was last sent or confirmed, or a new bridge joined."""
        self._records = [_Record() for _ in range(bridges)]

    def has_ever_joined(self, node: int) -> bool:
        return self._records[node].has_ever_joined

    def joined(self, node: int, now: float) -> None:
        record = self._records[node]
        if not record.has_ever_joined:
            self.progress_at = now
        record.has_ever_joined, record.unanswered_probes = True, 0
        self.given_up.discard(node)

    def left(self, node: int, now: float, dropped_a_change: bool) -> None:
        record = self._records[node]
        if dropped_a_change:
            record.changes_dropped += 1
        if record.awaited_since is None:
            record.awaited_since = self.progress_at if record.changes_dropped else now

    def probed(self, node: int) -> None:
        self._records[node].unanswered_probes += 1

    def still_forwards(self, node: int, now: float) -> None:
        record = self._records[node]
        if not record.keeps_failing:
            record.awaited_since, record.unanswered_probes = now, 0

    def forgive(self, nodes: Iterable[int]) -> None:
        """These bridges have done all that was asked of them."""
        for node in nodes:
            self._records[node].awaited_since, self._records[node].changes_dropped = None, 0

    def excuse_all(self, now: float) -> None:
        """We were too busy to listen, which is no bridge's fault."""
        self.progress_at = now
        for record in self._records:
            if record.awaited_since is not None and not record.changes_dropped:
                record.awaited_since = now

    def runs_out_at(self, awaited: Collection[int], is_new_network: bool) -> float:
        """When the last of these bridges will have had its time."""
        began = (self._records[node].awaited_since for node in awaited)
        latest = max(self.progress_at if each is None else each for each in began)
        extra = START_PER_BRIDGE * len(self._records) if is_new_network else 0.0
        return latest + PATIENCE + extra

    def needs_more_probes(self, node: int) -> bool:
        record = self._records[node]
        return record.unanswered_probes < PROBES and not record.keeps_failing
