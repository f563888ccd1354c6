"""What may be set for each cable: its bandwidth, delay, loss, queue and routing weight."""

from abc import ABC
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from cellring import units
from cellring.errors import InputError, unknown
from cellring.topologies.model.wiring import Cable, Wiring, cable_between

MIN_BANDWIDTH, MAX_BANDWIDTH = 0.1, 1e7  # Mbit/s
MAX_DELAY = 0.5  # seconds
MIN_WEIGHT, MAX_WEIGHT = 1e-6, 1e12
MAX_QUEUE = 10_000  # frames
USUAL_QUEUE = 50
"""The full-size frames that can wait for a cable with a bandwidth but no `queue`."""

_COST_PER_WEIGHT = 10**9

Wired = TypeVar("Wired", bound="Cables")


class Limits(NamedTuple):
    least: float
    most: float
    in_words: str


LIMITS = {
    "bandwidth": Limits(MIN_BANDWIDTH, MAX_BANDWIDTH, "from 100kbit to 10,000Gbit"),
    "delay": Limits(0, MAX_DELAY, "from 0 to 500ms"),
    "weight": Limits(MIN_WEIGHT, MAX_WEIGHT, "from 0.000001 to 10^12"),
    "loss": Limits(0, 100, "from 0 to 100%"),
    "queue": Limits(1, MAX_QUEUE, "from 1 to 10,000 packets"),
}
_PARSERS: dict[str, Callable[[str], float]] = {
    "bandwidth": units.megabits,
    "delay": units.seconds,
    "weight": units.number,
    "loss": units.percent,
    "queue": units.count,
}


class CableSettings(NamedTuple):
    """Each holds in both directions, and is None where the cable has none of its own."""

    bandwidth: float | None = None
    """In Mbit/s."""
    delay: float | None = None
    """In seconds."""
    weight: float | None = None
    """Shortest routing takes the route with the least total. A cable with none counts 1."""
    loss: float | None = None
    """The percentage of frames that are dropped, each at random."""
    queue: int | None = None
    """How many frames, of any size, can wait for a cable that has a bandwidth."""

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "CableSettings":
        """From a user's numbers or text. Raises `InputError` for a bad name or value.

        >>> CableSettings.checked({"loss": "5%", "bandwidth": 10}).described()
        {'bandwidth': '10Mbit', 'loss': '5%'}
        """
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in LIMITS:
                raise unknown("cable setting", str(name), LIMITS)
            if value is not None:
                values[name] = _checked(name, value)
        return cls(**values)

    def or_else(self, others: "CableSettings") -> "CableSettings":
        """With the others in place of any settings that these lack."""
        return others._replace(**self.given())

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def described(self) -> dict[str, str | float]:
        """Those that are set, as a user would write them."""
        described = self.given()
        if self.bandwidth is not None:
            described["bandwidth"] = f"{self.bandwidth:.12g}Mbit"
        if self.delay is not None:
            described["delay"] = f"{self.delay * 1000:.12g}ms"
        if self.loss is not None:
            described["loss"] = f"{self.loss:.12g}%"
        return described


def in_words(described: Mapping[str, str | float]) -> str:
    return ", ".join(f"{name} {value}" for name, value in described.items())


def _checked(name: str, given: object) -> float:
    value = _PARSERS[name](given) if isinstance(given, str) else given
    limits = LIMITS[name]
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"a cable's {name} must be a number or text, not {given!r:.40}")
    if not limits.least <= float(value) <= limits.most:
        raise InputError(f"a cable's {name} must be {limits.in_words}, not {given!r:.40}")
    return whole_packets(float(value)) if name == "queue" else float(value)


def whole_packets(number: float) -> int:
    if not number.is_integer():
        raise InputError(f"a queue holds a whole number of packets, not {number:g}")
    return int(number)


class Cables(Wiring, ABC):
    cable_settings: Mapping[Cable, CableSettings] = {}
    """For the cables that have any."""

    insists_on_delays = False
    """Whether the user asked for the delays by name, so that a lab must not go without them."""

    def settings_of(self, cable: Cable) -> CableSettings:
        return self.cable_settings.get(cable, CableSettings())

    def settings_in_use(self, usual: CableSettings) -> set[CableSettings]:
        """All the different settings, given those for cables that have none of their own."""
        return {self.settings_of(cable).or_else(usual) for cable in self.cables}

    def with_settings(self: Wired, settings: Mapping[Cable, CableSettings]) -> Wired:
        """A copy whose cables have these settings in place of their own."""
        changed = copy(self)
        changed.cable_settings = settings
        vars(changed).pop("is_weighted", None)  # it is cached
        return changed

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
