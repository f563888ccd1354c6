"""Runs seeded trials at each failure rate, and puts confidence intervals on what they measure."""

import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypedDict

from cellring.errors import InputError, unknown
from cellring.intervals import normal_interval, wilson_interval
from cellring.topologies import Cable, Fabric, Network
from cellring.workers import spread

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

    spec: str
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
    """With several fabrics, the first."""
    specs: list[str]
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


class _Batch(NamedTuple):
    design: int
    """Its place among the study's designs."""
    rate: float
    numbers: range


class _Measurer:
    """Measures batches. Each process prepares for a fabric when it first meets it."""

    def __init__(self, designs: Sequence[Design], prepare: Callable[[Fabric], Measure]) -> None:
        self._designs, self._prepare = designs, prepare
        self._measures: dict[int, Measure] = {}

    def __call__(self, batch: _Batch) -> list[Measurements]:
        design = self._designs[batch.design]
        if batch.design not in self._measures:
            self._measures = {batch.design: self._prepare(design.fabric)}
        measure = self._measures[batch.design]
        return [measure(design.trial(batch.rate, number)) for number in batch.numbers]


def run(
    designs: Sequence[Design],
    prepare: Callable[[Fabric], Measure],
    progress: Callable[[str], None],
    scheduler: str | None = None,
    files: Iterable[Path] = (),
) -> list[StudyRow]:
    """A row for each fabric, rate, measure and series. The last two arguments are for `spread`."""
    batches = [
        _Batch(place, rate, range(design.trials)[first : first + BATCH])
        for place, design in enumerate(designs)
        for rate, first in product(design.rates, range(0, design.trials, BATCH))
    ]
    results: dict[int, list[Measurements]] = {}

    def keep(index: int, measured: list[Measurements]) -> None:
        results[index] = measured
        progress(f"running trials ({100 * len(results) // len(batches)}%)")

    spread(_Measurer(designs, prepare), batches, keep, scheduler=scheduler, files=files)
    samples: dict[tuple[str, float, str, str], list[float]] = defaultdict(list)
    for index, batch in enumerate(batches):
        spec = designs[batch.design].fabric.spec
        for measurements in results[index]:
            for (name, series), value in measurements.items():
                samples[spec, batch.rate, name, series].append(value)
    return [_row(*key, values) for key, values in samples.items()]


def _row(spec: str, rate: float, measure: str, series: str, values: Sequence[float]) -> StudyRow:
    is_share = isinstance(values[0], bool)
    low, high = wilson_interval(values) if is_share else normal_interval(values)
    return {
        "spec": spec,
        "rate": rate,
        "measure": measure,
        "series": series,
        "trials": len(values),
        "mean": statistics.fmean(values),
        "low": low,
        "high": high,
    }
