"""The spread of a set of times."""

from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Percentiles(TypedDict):
    p50: float
    p99: float
    max: float


def percentiles(values: "ArrayLike", digits: int) -> Percentiles | None:
    """Each is one of the values, by nearest rank. None if there are no values.

    >>> percentiles(range(1, 201), digits=0)
    {'p50': 100.0, 'p99': 198.0, 'max': 200.0}
    """
    import numpy as np  # results name the type above, and must load quickly

    array = np.asarray(values, dtype=float)
    if not array.size:
        return None
    p50, p99, most = np.percentile(array, [50, 99, 100], method="inverted_cdf").round(digits)
    return {"p50": float(p50), "p99": float(p99), "max": float(most)}
