"""The one record of what has been failed. It cuts and mends the cables to match."""

import threading
from collections.abc import Callable, Iterable

from cellring.lab.inside.interface import Interface
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.fabric import HOST_PORT

_DROP_ALL = "pfifo limit 0"

Component = int | Cable


class Faults:
    """Faults add up: a cable stays down for as long as it, or either of its ends, has failed."""

    def __init__(
        self,
        fabric: Fabric,
        interface_at: Callable[[int, int], Interface],
        queue_of: Callable[[Cable], str | None],
    ) -> None:
        """`interface_at` takes a node and a port. `queue_of` gives a sound cable's queue."""
        self._fabric, self._queue_of = fabric, queue_of
        self._failed: set[Component] = set()
        self._silent: frozenset[Component] = frozenset()
        self._lock = threading.Lock()
        self._ends = {
            (a, b): {a: interface_at(a, fabric.port(a, b)), b: interface_at(b, fabric.port(b, a))}
            for a, b in fabric.cables
        }
        self._to_host = [interface_at(server, HOST_PORT) for server in range(fabric.servers)]

    def fail(self, components: list[Component], silent: bool) -> None:
        with self._lock:
            if silent:
                self._set_silent(self._silent.union(components))
                return
            self._failed.update(components)
            for end in self._switched_off_by(components):
                end.set_up(False)

    def restore(self, components: list[Component]) -> None:
        with self._lock:
            self._set_silent(self._silent.difference(components))
            self._failed.difference_update(components)
            ends = self._switched_off_by(components)
            for cable in self._fabric.cut_by(components):
                ends += self._ends[cable].values()  # either may have been taken down by hand
            still_off = set(self._switched_off_by(self._failed))
            for end in ends:
                if end not in still_off:
                    end.set_up(True)

    def unplugged_hosts(self) -> list[int]:
        """The servers whose own host's link is down, although they have not been failed."""
        with self._lock:
            return [
                server
                for server, link in enumerate(self._to_host)
                if server not in self._failed and not link.is_up_at_both_ends()
            ]

    def hold_down(self) -> None:
        """Take down both ends of every failed cable, in case a controller has set one up again."""
        with self._lock:
            for cable in self._fabric.cut_by(self._failed):
                for end in self._ends[cable].values():
                    if end.is_up():
                        end.set_up(False)

    def record(self) -> tuple[frozenset[Component], frozenset[Component]]:
        """What has been failed, and what silenced."""
        with self._lock:
            return frozenset(self._failed), self._silent

    def down_cables(self) -> frozenset[Cable]:
        """The cables with no carrier, whoever cut them."""
        return frozenset(
            cable
            for cable, ends in self._ends.items()
            if not all(end.is_up() for end in ends.values())
        )

    def silent_cables(self) -> frozenset[Cable]:
        return self._fabric.cut_by(self._silent)

    def _switched_off_by(self, components: Iterable[Component]) -> list[Interface]:
        """A veth loses its carrier at both ends when either is down."""
        ends = []
        for component in components:
            if isinstance(component, int):
                for cable in self._fabric.cables_of(component):
                    ends.append(self._ends[cable][component])
                if self._fabric.is_server(component):
                    ends.append(self._to_host[component])
            else:
                ends.append(self._ends[component][min(component)])
        return ends

    def _set_silent(self, components: frozenset[Component]) -> None:
        was_silent, self._silent = self.silent_cables(), components
        for cable in was_silent ^ self.silent_cables():
            for end in self._ends[cable].values():
                end.set_queue(self._queue_of(cable) if cable in was_silent else _DROP_ALL)
