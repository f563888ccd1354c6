"""Runs seeded trials at each failure rate, and puts confidence intervals on what they measure."""

import math
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypedDict

from cellring.errors import InputError, unknown
from cellring.parallel import on_all_cores
from cellring.topologies import Cable, Fabric, Network

Z_95 = 1.96  # standard deviations on each side of a 95% interval
BATCH = 10  # trials handed to a core at once
MAX_SERVERS = 4_096
FAILING = ("cables", "servers", "switches")

Measurements = dict[tuple[str, str], float]
"""By (measure, series). A bool counts towards a share."""


class Trial(NamedTuple):
    network: Network
    survivors: list[int]
    """The servers that did not themselves fail, even if they have no cable left."""
    rng: random.Random


Measure = Callable[[Trial], Measurements]


class StudyRow(TypedDict):
    """One point of one curve."""

    rate: float
    """The probability with which each cable, server or switch failed."""
    measure: str
    series: str
    trials: int
    mean: float
    low: float
    high: float
    """With `low`, the 95% confidence interval of the mean."""


class StudyResult(TypedDict):
    question: str
    spec: str
    failing: str
    seed: int
    rows: list[StudyRow]


@dataclass(frozen=True)
class Design:
    """Which trials to run: `trials` of them at each of the failure `rates`."""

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
        rng = random.Random(f"{self.seed}/{rate}/{number}")
        failed = {each for each in self._candidates() if rng.random() < rate}
        survivors = [server for server in range(self.fabric.servers) if server not in failed]
        return Trial(Network(self.fabric, self.fabric.cut_by(failed)), survivors, rng)

    def _candidates(self) -> Sequence[int | Cable]:
        nodes, servers = self.fabric.nodes, self.fabric.servers
        if self.failing == "cables":
            return self.fabric.cables
        return nodes[:servers] if self.failing == "servers" else nodes[servers:]


def run(design: Design, measure: Measure, progress: Callable[[str], None]) -> list[StudyRow]:
    """A row for each rate, measure and series."""
    numbers = range(design.trials)
    batches = [numbers[first : first + BATCH] for first in numbers[::BATCH]]
    jobs = list(product(design.rates, batches))

    def run_batch(job: tuple[float, range]) -> list[Measurements]:
        rate, batch = job
        return [measure(design.trial(rate, number)) for number in batch]

    def report(jobs_done: int) -> None:
        progress(f"running trials ({100 * jobs_done // len(jobs)}%)")

    samples: dict[tuple[float, str, str], list[float]] = defaultdict(list)
    for (rate, _), results in zip(jobs, on_all_cores(run_batch, jobs, report), strict=True):
        for measurements in results:
            for (name, series), value in measurements.items():
                samples[rate, name, series].append(value)
    return [_row(*key, values) for key, values in samples.items()]


def _row(rate: float, measure: str, series: str, values: Sequence[float]) -> StudyRow:
    is_share = isinstance(values[0], bool)
    low, high = _wilson_interval(values) if is_share else _normal_interval(values)
    return {
        "rate": rate,
        "measure": measure,
        "series": series,
        "trials": len(values),
        "mean": statistics.fmean(values),
        "low": low,
        "high": high,
    }


def _wilson_interval(outcomes: Sequence[float]) -> tuple[float, float]:
    """Unlike the normal interval, this stays honest when a share is near 0 or 1."""
    count, share = len(outcomes), statistics.fmean(outcomes)
    middle = share + Z_95**2 / (2 * count)
    spread = Z_95 * math.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2))
    scale = 1 + Z_95**2 / count
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def _normal_interval(values: Sequence[float]) -> tuple[float, float]:
    spread = Z_95 * statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return statistics.fmean(values) - spread, statistics.fmean(values) + spread
