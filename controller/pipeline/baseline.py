"""Flows that are compiled once for the undamaged fabric, and patched for each set of faults."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from cellring.rules.values import Actions, Flows, Match

Owner = TypeVar("Owner")

PlacedFlow = tuple[int, Match, Actions]
"""A server, and a flow that belongs on its bridge."""


class Baseline(Generic[Owner]):
    """The flows of all the servers, each of which belongs to one owner, such as a tunnel."""

    def __init__(self, servers: int, flows_of: Mapping[Owner, list[PlacedFlow]]) -> None:
        self._flows_of = flows_of
        self._tables: list[Flows] = [{} for _ in range(servers)]
        for placed in flows_of.values():
            _place(placed, self._tables)

    def patched(self, removed: Iterable[Owner], added: Iterable[PlacedFlow]) -> list[Flows]:
        """A copy of each server's flows, without those of some owners and with some others."""
        tables = [flows.copy() for flows in self._tables]
        for owner in removed:
            for server, where, _ in self._flows_of[owner]:
                del tables[server][where]
        _place(added, tables)
        return tables


def _place(placed: Iterable[PlacedFlow], tables: list[Flows]) -> None:
    for server, where, actions in placed:
        tables[server][where] = actions
