"""The one owner of the queue and the loss at each end of every cable."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property

from cellring.lab import needs, shaping
from cellring.lab.fault_names import Direction
from cellring.lab.inside.namespaces import BULK_TIME_LIMIT, entered, run
from cellring.lab.inside.network import LabNetwork
from cellring.lab.inside.offload import Offload
from cellring.lab.shaping import Shape
from cellring.topologies.model.cable_settings import CableSettings


class Shaper:
    def __init__(
        self, network: LabNetwork, offload: Offload, allow_for: Callable[[float], None]
    ) -> None:
        """Give every cable its settings. `allow_for` is told the hop time whenever it changes."""
        self._network, self._offload, self._allow_for = network, offload, allow_for
        self._fabric, self._options = network.fabric, network.options
        self._shapes: dict[Direction, Shape] = {}
        both_ways = (way for cable in self._fabric.cables for way in Direction.both(cable))
        self.apply({way: Shape(self.sound_settings(way)) for way in both_ways})

    def sound_settings(self, way: Direction) -> CableSettings:
        return self._fabric.settings_of(way.cable).or_else(self._options.cable_settings)

    def settings_in_use(self) -> set[CableSettings]:
        return {shape.settings for shape in self._shapes.values()}

    def apply(self, shapes: Mapping[Direction, Shape]) -> None:
        """The controller and the hosts always allow for both the old cables and the new."""
        mtu = self._options.mtu
        new_settings = {shape.settings for shape in shapes.values()}
        self._announce(self.settings_in_use() | new_settings)
        for_tc: dict[str, list[str]] = defaultdict(list)
        for_nft: dict[str, list[str]] = defaultdict(list)
        for way, new in shapes.items():
            old = self._shapes.get(way, Shape())
            namespace = self._network.bridges[way.source].namespace
            interface = self._fabric.interface(way.source, way.target)
            is_limited = bool(old.settings.bandwidth or new.settings.bandwidth)
            for_tc[namespace] += shaping.tc_lines(interface, old, new, mtu)
            for_nft[namespace] += shaping.nft_lines(
                interface, old, new, is_limited and self._queues_copies
            )
        self._shapes = {**self._shapes, **shapes}
        _feed(for_nft, "nft", "-f", "-")
        _feed(for_tc, "tc", "-force", "-batch", "-")
        self._announce(self.settings_in_use())

    def _announce(self, in_use: set[CableSettings]) -> None:
        self._allow_for(shaping.hop_time(in_use, self._options.mtu))
        self._offload.allow_for_shaping(shaping.is_any_shaped(in_use))

    @cached_property
    def _queues_copies(self) -> bool:
        return not needs.nftables()


def _feed(lines_by_namespace: Mapping[str, list[str]], *command: str) -> None:
    for namespace, lines in lines_by_namespace.items():
        if lines:
            with entered(namespace):
                run(*command, feed="\n".join(lines) + "\n", time_limit=BULK_TIME_LIMIT)
