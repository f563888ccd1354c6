"""A row of the table of results."""

from statistics import median
from typing import NamedTuple

HEADER = "| work | cellring | baseline | times better |\n|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: list[float]
    baseline: list[float] | None = None
    more_is_better: bool = False

    def __str__(self) -> str:
        if not self.baseline:
            return f"| {self.work} | {_summary(self.ours)} | | |"
        pair = median(self.baseline), median(self.ours)
        better, worse = pair[::-1] if self.more_is_better else pair
        ratio = f"{better / worse:.1f}" if worse else "-"
        return f"| {self.work} | {_summary(self.ours)} | {_summary(self.baseline)} | {ratio} |"


def _summary(samples: list[float]) -> str:
    def figure(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    spread = f" ({figure(min(samples))} to {figure(max(samples))})" if len(samples) > 1 else ""
    return figure(median(samples)) + spread
