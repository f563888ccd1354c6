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


class Cables(Wiring, ABC):
    cable_settings: Mapping[Cable, CableSettings] = {}
    """For the cables that have any."""

    insists_on_delays = False
    """Whether the user asked for the delays by name, so that a lab must not go without them."""

    def settings_of(self, cable: Cable) -> CableSettings:
        return self.cable_settings.get(cable, CableSettings())

    @cached_property
    def is_weighted(self) -> bool:
        """Whether some cables weigh more than others."""
        return bool(self.cable_settings) and len({self.cost(*each) for each in self.cables}) > 1

    def cost(self, node: int, far: int) -> int:
        """The cable's weight as a whole number, so that sums are exact in any order."""
        weight = self.settings_of(cable_between(node, far)).weight or 1
        return round(weight * _COST_PER_WEIGHT)
