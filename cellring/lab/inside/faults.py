"""The one record of what has been failed. It cuts and mends the cables to match."""

import threading
from collections.abc import Callable, Iterable

from cellring.lab.fault_names import Direction, Site, directions_of
from cellring.lab.inside.interface import Interface
from cellring.lab.inside.shaper import Shaper
from cellring.lab.requests import Degradation, FaultRecord
from cellring.lab.shaping import Shape
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.cable_settings import CableSettings
from cellring.topologies.model.fabric import HOST_PORT

Component = int | Cable


class Faults:
    """Faults add up: a cable stays down for as long as it, or either of its ends, has failed."""

    def __init__(
        self,
        fabric: Fabric,
        interface_at: Callable[[int, int], Interface],
        shaper: Shaper,
    ) -> None:
        """`interface_at` takes a node and a port."""
        self._fabric, self._shaper = fabric, shaper
        self._failed: set[Component] = set()
        self._silent: frozenset[Component] = frozenset()
        self._one_way: frozenset[Direction] = frozenset()
        self._degraded: dict[Site, CableSettings] = {}
        """Oldest first, since the latest wins where two give a cable the same setting."""
        self._lock = threading.Lock()
        self._ends = {
            (a, b): {a: interface_at(a, fabric.port(a, b)), b: interface_at(b, fabric.port(b, a))}
            for a, b in fabric.cables
        }
        self._to_host = [interface_at(server, HOST_PORT) for server in range(fabric.servers)]

    def fail(self, sites: list[Site], silent: bool) -> None:
        """One direction can only fail silently, since the two ends share their carrier."""
        components = _whole(sites)
        one_way = [site for site in sites if isinstance(site, Direction)]
        with self._lock:
            self._one_way = self._one_way.union(one_way)
            if silent:
                self._silent = self._silent.union(components)
                self._reshape(sites)
                return
            self._failed.update(components)
            for end in self._switched_off_by(components):
                end.set_up(False)
            self._reshape(one_way)

    def degrade(self, sites: list[Site], settings: CableSettings) -> None:
        with self._lock:
            for site in sites:
                self._degraded[site] = settings.or_else(self._degraded.pop(site, CableSettings()))
            self._reshape(sites)

    def restore(self, sites: list[Site]) -> None:
        """A cable stands for its two directions as well."""
        components = _whole(sites)
        cables = [each for each in components if not isinstance(each, int)]
        mended = {*sites, *directions_of(cables, self._fabric)}
        with self._lock:
            reshaped = mended & {*self._silent, *self._one_way, *self._degraded}
            self._silent -= mended
            self._one_way -= mended
            for site in reshaped:
                self._degraded.pop(site, None)
            self._reshape(reshaped)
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

    def record(self, controller_is_stopped: bool) -> FaultRecord:
        with self._lock:
            degraded = tuple(Degradation(*each) for each in self._degraded.items())
            return FaultRecord(
                frozenset(self._failed),
                self._silent,
                controller_is_stopped,
                self._one_way,
                degraded,
            )

    def down_cables(self) -> frozenset[Cable]:
        """The cables with no carrier, whoever cut them."""
        return frozenset(
            cable
            for cable, ends in self._ends.items()
            if not all(end.is_up() for end in ends.values())
        )

    def silent_cables(self) -> frozenset[Cable]:
        """Those that keep their carrier but drop every frame, one way or both."""
        return self._fabric.cut_by(self._silent) | {way.cable for way in self._one_way}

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

    def _reshape(self, sites: Iterable[Site]) -> None:
        ways = directions_of(sites, self._fabric)
        if not ways:
            return
        settings = {way: self._shaper.sound_settings(way) for way in ways}
        for site, degraded in self._degraded.items():
            for way in directions_of([site], self._fabric) & ways:
                settings[way] = degraded.or_else(settings[way])
        silent = directions_of(self._silent, self._fabric) | self._one_way
        self._shaper.apply({way: Shape(settings[way], way in silent) for way in ways})


def _whole(sites: Iterable[Site]) -> list[Component]:
    return [site for site in sites if not isinstance(site, Direction)]
