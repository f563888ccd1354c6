"""Runs of consecutive packets that one receiver missed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]
Times = NDArray[np.float64]


@dataclass(frozen=True)
class Runs:
    """Each run is the sequence numbers from its `first` up to, but not including, its `end`."""

    first: Numbers
    end: Numbers

    @classmethod
    def of(cls, missed: Flags) -> "Runs":
        edges = np.flatnonzero(np.diff(missed, prepend=False, append=False))
        return cls(edges[::2], edges[1::2])

    def __len__(self) -> int:
        return len(self.first)

    @property
    def packets(self) -> Numbers:
        return self.end - self.first

    def seconds(self, sent_at: Times, interval: float) -> Times:
        return sent_at[self.end - 1] - sent_at[self.first] + interval

    def where(self, chosen: Flags) -> "Runs":
        return Runs(self.first[chosen], self.end[chosen])

    def flags(self, count: int) -> Flags:
        """For each of `count` packets, whether it is in a run."""
        steps = np.zeros(count + 1, dtype=int)
        steps[self.first] += 1
        steps[self.end] -= 1
        return np.cumsum(steps[:-1]) > 0

    def split_at(self, boundaries: Numbers) -> "Runs":
        """The same packets, with a new run starting at each boundary that falls within one."""
        if not len(self):
            return self
        latest_run = np.searchsorted(self.first, boundaries, side="left") - 1
        within = np.unique(boundaries[(latest_run >= 0) & (boundaries < self.end[latest_run])])
        return Runs(np.sort(np.append(self.first, within)), np.sort(np.append(self.end, within)))
