"""What may be set for each cable: its bandwidth, delay and routing weight."""

from abc import ABC
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from cellring.topologies.model.wiring import Cable, Wiring, cable_between

MIN_BANDWIDTH, MAX_BANDWIDTH = 0.1, 1e7  # Mbit/s
MAX_DELAY = 0.5  # seconds
MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e12

_COST_PER_WEIGHT = 10**9


class CableSettings(NamedTuple):
    """Each holds in both directions, and is None where the cable has none of its own."""

    bandwidth: float | None = None
    """In Mbit/s."""
    delay: float | None = None
    """In seconds."""
    weight: float | None = None
    """Shortest routing takes the route with the least total. A cable with none counts 1."""

    def or_else(self, bandwidth: float | None, delay: float | None) -> "CableSettings":
        """With these in place of any bandwidth or delay that the cable lacks."""
        return self._replace(
            bandwidth=bandwidth if self.bandwidth is None else self.bandwidth,
            delay=delay if self.delay is None else self.delay,
        )


class Cables(Wiring, ABC):
    cable_settings: Mapping[Cable, CableSettings] = {}
    """For the cables that have any."""

    insists_on_delays = False
    """Whether the user asked for the delays by name, so that a lab must not go without them."""

    def settings_of(self, cable: Cable) -> CableSettings:
        return self.cable_settings.get(cable, CableSettings())

    def settings_in_use(self, bandwidth: float | None, delay: float | None) -> set[CableSettings]:
        """All the different settings, given the bandwidth and delay of cables that have none."""
        return {self.settings_of(cable).or_else(bandwidth, delay) for cable in self.cables}

    @property
    def has_delays(self) -> bool:
        return any(settings.delay for settings in self.cable_settings.values())

    @cached_property
    def is_weighted(self) -> bool:
        """Whether some cables weigh more than others."""
        return bool(self.cable_settings) and len({self.cost(*each) for each in self.cables}) > 1

    def cost(self, node: int, far: int) -> int:
        """The cable's weight as a whole number, so that sums are exact in any order."""
        weight = self.settings_of(cable_between(node, far)).weight or 1
        return round(weight * _COST_PER_WEIGHT)
