"""Remembers a result for every header that agrees in the bits on which it depended.

Open vSwitch's megaflow cache does the same for real packets.
"""

from collections.abc import Hashable
from typing import Generic, TypeVar

Result = TypeVar("Result")


class WildcardCache(Generic[Result]):
    """Results by place and header.

    >>> cache = WildcardCache()
    >>> cache.add("s0", 0b1010, ignored=0b0011, result="out")
    >>> cache.get("s0", 0b1001), cache.get("s0", 0b0010)
    ('out', None)
    """

    def __init__(self) -> None:
        self._by_place: dict[Hashable, dict[int, dict[int, Result]]] = {}

    def get(self, place: Hashable, bits: int) -> Result | None:
        for ignored, results in self._by_place.get(place, {}).items():
            if result := results.get(bits | ignored):
                return result
        return None

    def add(self, place: Hashable, bits: int, ignored: int, result: Result) -> None:
        self._by_place.setdefault(place, {}).setdefault(ignored, {})[bits | ignored] = result
