"""How long packets can take on a lab's cables."""

from collections.abc import Iterable
from dataclasses import dataclass

from cellring.topologies.model.cable_settings import USUAL_QUEUE, CableSettings
from cellring.traffic.hosts import RunningLab

FRAME_BITS = 8 * 1_550  # a full-size packet with its Ethernet header and tags
MAX_TRANSIT = 120.0  # seconds


@dataclass(frozen=True)
class CableTiming:
    """What the slowest cable's bandwidth and delay add to a packet's journey, in seconds."""

    frame: float = 0.0
    """To put one full-size frame on a cable."""
    delay: float = 0.0
    most_cables: int = 0
    """On any path that passes no node twice."""
    shortest_queue: int | None = None
    """In frames, among the cables that have a bandwidth."""
    longest_queue: int = 0

    @classmethod
    def of(cls, lab: RunningLab, to_come: Iterable[CableSettings] = ()) -> "CableTiming":
        """For the cables as they are now, and as they will be once degraded with `to_come`."""
        in_use = lab.settings_in_use().union(to_come)
        megabits = min((each.bandwidth for each in in_use if each.bandwidth), default=None)
        frame = FRAME_BITS / (megabits * 1e6) if megabits else 0.0
        delay = max((each.delay or 0.0 for each in in_use), default=0.0)
        queues = [each.queue or USUAL_QUEUE for each in in_use if each.bandwidth]
        most_cables = len(lab.fabric.nodes) - 1
        return cls(frame, delay, most_cables, min(queues, default=None), max(queues, default=0))

    @property
    def one_cable(self) -> float:
        return self.frame + self.delay

    def bearable(self, frames: int) -> int:
        """As many of these frames as can be sent at once, leaving room in every queue."""
        if self.shortest_queue is None:
            return frames
        return min(frames, max(1, self.shortest_queue * 3 // 4))

    @property
    def idle_transit(self) -> float:
        """Along the longest path, with empty queues."""
        return min(self.most_cables * self.one_cable, MAX_TRANSIT)

    @property
    def congested_transit(self) -> float:
        """Along the longest path, with every queue full."""
        full_cable = self.one_cable + self.longest_queue * self.frame
        return min(self.most_cables * full_cable, MAX_TRANSIT)
