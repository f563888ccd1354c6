"""95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence

Z_95 = 1.96  # standard deviations on each side


def wilson_interval(outcomes: Sequence[float]) -> tuple[float, float]:
    """For a share. Unlike the normal interval, this stays honest near 0 and 1."""
    count, share = len(outcomes), statistics.fmean(outcomes)
    middle = share + Z_95**2 / (2 * count)
    spread = Z_95 * math.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2))
    scale = 1 + Z_95**2 / count
    return max(0.0, (middle - spread) / scale), min(1.0, (middle + spread) / scale)


def normal_interval(values: Sequence[float]) -> tuple[float, float]:
    """For the mean of many values."""
    return _around_mean(values, Z_95)


def student_interval(values: Sequence[float]) -> tuple[float, float]:
    """For the mean of two or more values, however few.

    >>> [round(end, 2) for end in student_interval([1, 2, 3])]
    [-0.48, 4.48]
    """
    return _around_mean(values, t_95(len(values) - 1))


def t_95(freedom: int) -> float:
    """The t within which 95% of Student's distribution lies, found by bisection.

    >>> [round(t_95(freedom), 3) for freedom in (1, 2, 5, 30, 999)]
    [12.706, 4.303, 2.571, 2.042, 1.962]
    """
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        if _share_within(angle, freedom) < 0.95:
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _share_within(angle: float, freedom: int) -> float:
    """Of Student's distribution, where t is sqrt(freedom) * tan(angle). The series is exact."""
    cosine, is_odd = math.cos(angle), freedom % 2
    total, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if is_odd else total


def _around_mean(values: Sequence[float], deviations: float) -> tuple[float, float]:
    spread = 0.0
    if len(values) > 1:
        spread = deviations * statistics.stdev(values) / math.sqrt(len(values))
    return statistics.fmean(values) - spread, statistics.fmean(values) + spread
