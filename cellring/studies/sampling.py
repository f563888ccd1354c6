"""Runs seeded trials at each failure rate, and puts confidence intervals on what they measure."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from cellring.errors import InputError, unknown
from cellring.parallel import on_all_cores
from cellring.topologies import Cable, Fabric, Network

Z = 1.96  # for 95% intervals
BATCH = 10  # trials handed to a core at once
MAX_SERVERS = 4_096
FAILING = ("cables", "servers", "switches")

Measurements = dict[tuple[str, str], float]
"""By (measure, series). A bool counts towards a share."""


class Trial(NamedTuple):
    network: Network
    survivors: list[int]
    """The servers that did not themselves fail, even if they have no cable left."""
    chance: random.Random


@dataclass(frozen=True)
class Design:
    fabric: Fabric
    failing: str
    rates: Sequence[float]
    trials: int
    seed: int

    def __post_init__(self) -> None:
        self.fabric.require_at_most(MAX_SERVERS, "a study")
        if self.failing not in FAILING:
            raise unknown("thing to fail", self.failing, FAILING)
        if not self._candidates():
            raise InputError(f"{self.fabric.spec} has no switches: fail cables or servers")
        if not all(0 <= rate <= 1 for rate in self.rates):
            raise InputError("failure rates must be from 0 to 1, or from 0% to 100%")

    def trial(self, rate: float, number: int) -> Trial:
        """Each has its own seed, so results do not depend on the number of cores."""
        chance = random.Random(f"{self.seed}/{rate}/{number}")
        failed = {each for each in self._candidates() if chance.random() < rate}
        survivors = [server for server in range(self.fabric.servers) if server not in failed]
        return Trial(Network(self.fabric, self.fabric.cut_by(failed)), survivors, chance)

    def _candidates(self) -> Sequence[int | Cable]:
        nodes, servers = self.fabric.nodes, self.fabric.servers
        if self.failing == "cables":
            return self.fabric.cables
        return nodes[:servers] if self.failing == "servers" else nodes[servers:]


def run(
    design: Design, measure: Callable[[Trial], Measurements], progress: Callable[[str], None]
) -> Iterator[dict[str, Any]]:
    """A row for each rate, measure and series."""
    numbers = range(design.trials)
    jobs = list(
        product(design.rates, (numbers[first : first + BATCH] for first in numbers[::BATCH]))
    )

    def batch(job: tuple[float, range]) -> list[Measurements]:
        return [measure(design.trial(job[0], number)) for number in job[1]]

    samples = defaultdict(list)
    batches = on_all_cores(
        batch, jobs, lambda done: progress(f"running trials ({100 * done // len(jobs)}%)")
    )
    for job, results in zip(jobs, batches, strict=True):
        for measurements in results:
            for key, value in measurements.items():
                samples[(job[0], *key)].append(value)
    for (rate, name, series), values in samples.items():
        low, high = _wilson(values) if isinstance(values[0], bool) else _normal(values)
        about = {"rate": rate, "measure": name, "series": series, "trials": len(values)}
        yield {**about, "mean": statistics.fmean(values), "low": low, "high": high}


def _wilson(outcomes: Sequence[float]) -> tuple[float, float]:
    """Unlike the normal interval, this stays honest when a share is near 0 or 1."""
    count, share = len(outcomes), statistics.fmean(outcomes)
    middle = share + Z**2 / (2 * count)
    spread = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    scale = 1 + Z**2 / count
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def _normal(values: Sequence[float]) -> tuple[float, float]:
    spread = Z * statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return statistics.fmean(values) - spread, statistics.fmean(values) + spread
