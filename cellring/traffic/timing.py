"""How long packets can take on a lab's cables."""

from dataclasses import dataclass

from cellring.traffic.hosts import RunningLab

FRAME_BITS = 8 * 1_550  # a full-size packet with its Ethernet header and tags
QUEUE_FRAMES = 32  # what a cable with a bandwidth limit holds
MAX_TRANSIT = 120.0  # seconds


@dataclass(frozen=True)
class CableTiming:
    """What `--bandwidth` and `--delay` add to a packet's journey, in seconds."""

    frame: float = 0.0
    """To put one full-size frame on a cable."""
    delay: float = 0.0
    most_cables: int = 0
    """On any path that passes no node twice."""

    @classmethod
    def of(cls, lab: RunningLab) -> "CableTiming":
        megabits = lab.options.bandwidth
        frame = FRAME_BITS / (megabits * 1e6) if megabits else 0.0
        return cls(frame, lab.options.delay or 0.0, len(lab.fabric.nodes) - 1)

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
