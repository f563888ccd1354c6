"""Quantities as people type them."""

import re

from topologies import InputError

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0}


def seconds(text: str) -> float:
    """A time such as `50ms` or `2.5s`. A bare number is ambiguous, unless it is 0."""
    quantity = re.fullmatch(r"([0-9]*\.?[0-9]+)\s*([a-z]*)", text.strip().lower())
    if quantity and (quantity[2] in _SECONDS or not (quantity[2] or float(quantity[1]))):
        return float(quantity[1]) * _SECONDS.get(quantity[2], 0)
    raise InputError(f"{text!r} is not a time: write it with a unit, like 50ms, 2.5s or 1min")
