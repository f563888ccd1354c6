"""How long packets can take on a lab's cables."""

from dataclasses import dataclass

from cellring.traffic.hosts import RunningLab

FRAME_BITS = 8 * 1_550  # a full-size packet with its Ethernet header and tags
QUEUE_FRAMES = 32  # what a cable with a bandwidth limit holds
MAX_TRANSIT = 120.0  # seconds


@dataclass(frozen=True)
class CableTiming:
    """What the slowest cable's bandwidth and delay add to a packet's journey, in seconds."""

    frame: float = 0.0
    """To put one full-size frame on a cable."""
    delay: float = 0.0
    most_cables: int = 0
    """On any path that passes no node twice."""

    @classmethod
    def of(cls, lab: RunningLab) -> "CableTiming":
        in_use = lab.fabric.settings_in_use(lab.options.bandwidth, lab.options.delay)
        megabits = min((each.bandwidth for each in in_use if each.bandwidth), default=None)
        frame = FRAME_BITS / (megabits * 1e6) if megabits else 0.0
        delay = max(each.delay or 0.0 for each in in_use)
        return cls(frame, delay, len(lab.fabric.nodes) - 1)

    @property
    def one_cable(self) -> float:
        return self.frame + self.delay

    @property
    def idle_transit(self) -> float:
        """Along the longest path, with empty queues."""
        return min(self.most_cables * self.one_cable, MAX_TRANSIT)

    @property
    def congested_transit(self) -> float:
        """Along the longest path, with every queue full."""
        return min(self.most_cables * (self.one_cable + QUEUE_FRAMES * self.frame), MAX_TRANSIT)
