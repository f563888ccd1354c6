"""When the last frame that follows an old version of the rules must have arrived.

On plain cables a fixed wait is enough. On slow ones the worst case, a full queue on every cable of
a ring, can run to hours. But a frame in flight is counted by each server's flow that admits its
version, so once those counters have stood still for as long as one hop can take, none is left.
"""

import math
from collections.abc import Iterable

from cellring.topologies import Fabric

BUSY_MACHINE = 0.2  # seconds by which any frame may be held up
USUAL_COUNTER_LAG = 0.5  # seconds; Open vSwitch's default
PER_SERVER = 0.003  # seconds; a broadcast passes every server, and so may a diverted frame


def counter_lag(fabric: Fabric) -> float:
    """The seconds by which a bridge's flow counters may be out of date.

    A large lab allows more than usual, since hundreds of daemons that each woke twice a second
    would keep a core busy.
    """
    return max(USUAL_COUNTER_LAG, 0.004 * len(fabric.nodes))


class Drain:
    def __init__(self, fabric: Fabric, hop_time: float) -> None:
        """`hop_time` is the most seconds that delay and queues can add to one hop."""
        self.hop_time = hop_time
        self._fabric = fabric
        self._last_used: dict[int, float] = {}

    @property
    def needs_counters(self) -> bool:
        return self.hop_time > 0

    @property
    def _quiet_time(self) -> float:
        quiet_time = BUSY_MACHINE + PER_SERVER * self._fabric.routers
        if self.needs_counters:
            quiet_time += self.hop_time + counter_lag(self._fabric)
        return quiet_time

    def used(self, version: int, now: float) -> None:
        """A frame may just have been stamped with this version, or admitted under it."""
        self._last_used[version] = now

    def last_used(self, version: int) -> float:
        return self._last_used.get(version, -math.inf)

    def over_at(self, versions: Iterable[int]) -> float:
        """When these versions will have drained, unless they are used again."""
        return max(map(self.last_used, versions), default=-math.inf) + self._quiet_time
