"""Two ways to share flows between plans, so that a fault costs only the tables that it touches.

A table that is handed out is never changed afterwards.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from cellring.rules.values import Actions, Flows, Match

Owner = TypeVar("Owner")

PlacedFlow = tuple[int, Match, Actions]
"""A server, and a flow that belongs on its bridge."""


class Baseline(Generic[Owner]):
    """The undamaged fabric's flows, each of which belongs to one owner, such as a tunnel."""

    def __init__(self, servers: int, flows_of: Mapping[Owner, list[PlacedFlow]]) -> None:
        self._flows_of = flows_of
        self._tables: list[Flows] = [{} for _ in range(servers)]
        for placed in flows_of.values():
            _place(placed, self._tables)

    def patched(self, removed: Iterable[Owner], added: list[PlacedFlow]) -> list[Flows]:
        """Each server's flows, without those of some owners and with some others."""
        gone = [flow for owner in removed for flow in self._flows_of[owner]]
        tables = self._tables.copy()
        for server in {server for server, _, _ in gone + added}:
            tables[server] = tables[server].copy()
        for server, where, _ in gone:
            del tables[server][where]
        _place(added, tables)
        return tables


class LastMade:
    """The flows last made for each key. They serve again for the very same source object."""

    def __init__(self) -> None:
        self._made: dict[Hashable, tuple[object, Flows]] = {}

    def get(self, key: Hashable, source: object, make: Callable[[], Flows]) -> Flows:
        last_source, flows = self._made.get(key, (None, {}))
        if last_source is not source:
            flows = make()
            self._made[key] = source, flows
        return flows


def _place(placed: Iterable[PlacedFlow], tables: list[Flows]) -> None:
    for server, where, actions in placed:
        tables[server][where] = actions
