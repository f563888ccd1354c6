"""The tunnel layer: carries a frame to another server by the first of its paths that works.

A frame that meets a dead cable retraces its path, and the server that sent it tries the next one.
Only one copy ever exists, and ranks only rise, so nothing loops or arrives twice. When the last
path has failed, the UNREACHABLE table decides what happens next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

from cellring.controller.pipeline.baseline import Baseline, PlacedFlow
from cellring.controller.pipeline.layout import (
    BASE_BAND,
    SOURCE,
    PathBand,
    Table,
    Tag,
    addressed_to,
    match,
    priority,
)
from cellring.controller.planning.tunnels import Tunnel
from cellring.errors import InputError
from cellring.rules.values import DROP, Actions, Flows, Goto, Load, Match, Term, ToGroup
from cellring.topologies import Fabric
from cellring.topologies.algorithms.failover import Paths

_ARRIVE: Actions = (Goto(Table.UNICAST),)
_GIVE_UP: Actions = (Goto(Table.UNREACHABLE),)

HopNumbers = list[dict[int, int]]
"""For each server, the number of the tunnel to each neighbour. It is the same in every plan."""


@dataclass(frozen=True)
class Tunnels:
    """The tunnel layer of one plan."""

    flows: list[Flows]
    """By server."""
    numbers: dict[Tunnel, int]
    starts: list[dict[Tunnel, Actions]]
    """For each server, the actions that send a frame into each tunnel that ends there."""

    def hop(self, server: int, neighbour: int) -> Actions:
        return self.starts[server][Tunnel.between(server, neighbour)]


class TunnelCompiler:
    """Compiles the undamaged fabric once; faults then cost only the tunnels that they change."""

    def __init__(self, fabric: Fabric, tag: Tag, undamaged: dict[Tunnel, Paths]) -> None:
        self._fabric, self._tag, self._undamaged = fabric, tag, undamaged
        self._path_bits = tag.path
        self._pass_on = cache(self._actions_to_pass_on)
        arriving = tag.tunnel.mask | tag.downward.mask
        self._masks = {
            PathBand.ARRIVING: arriving,
            PathBand.PASSING: arriving | tag.rank.mask,
            PathBand.RETURNED: arriving | tag.rank.mask | tag.returning.mask,
        }
        self.covering_matches = [self._match(band, 0) for band in self._masks]

        all_numbers = iter(range(1 << tag.tunnel.width))
        self._numbers = {tunnel: self._take(all_numbers) for tunnel in undamaged}
        self.hop_numbers: HopNumbers = [
            {other: self._numbers[Tunnel.between(server, other)] for other in neighbours}
            for server, neighbours in enumerate(fabric.adjacency)
        ]
        self._starts: list[dict[Tunnel, Actions]] = [{} for _ in range(fabric.routers)]
        flows_of = {
            tunnel: self._write(tunnel, self._numbers[tunnel], paths, self._starts)
            for tunnel, paths in undamaged.items()
        }
        self._baseline = Baseline(fabric.routers, flows_of)

    def compile(self, tunnels: dict[Tunnel, Paths]) -> Tunnels:
        undamaged = self._undamaged
        removed = [each for each, paths in undamaged.items() if tunnels.get(each) is not paths]
        # A hop keeps its number even while it is gone, since routes and bypasses may name it.
        unused = (each for each in removed if each not in tunnels)
        vacated = [self._numbers[each] for each in unused if not self._is_hop(each)]
        free = chain(range(len(undamaged), 1 << self._tag.tunnel.width), vacated)
        numbers, starts = dict(self._numbers), [each.copy() for each in self._starts]
        added: list[PlacedFlow] = []
        for tunnel, paths in tunnels.items():
            if undamaged.get(tunnel) is not paths:
                if tunnel not in numbers:
                    numbers[tunnel] = self._take(free)
                added += self._write(tunnel, numbers[tunnel], paths, starts)
        return Tunnels(self._baseline.patched(removed, added), numbers, starts)

    def _take(self, numbers: Iterator[int]) -> int:
        number = next(numbers, None)
        if number is None:
            raise InputError(
                f"{self._fabric.spec} has too many tunnels for the 48-bit tag: "
                "choose a smaller size"
            )
        return number

    def _is_hop(self, tunnel: Tunnel) -> bool:
        return not tunnel.presumed_dead and tunnel.higher in self.hop_numbers[tunnel.lower]

    def _write(
        self, tunnel: Tunnel, number: int, paths: Paths, starts: list[dict[Tunnel, Actions]]
    ) -> list[PlacedFlow]:
        """One tunnel's flows. The actions that enter it at each end are added to `starts`.

        Going back along a path is going forward along it from the other end, so the servers on
        the way need one flow for each direction, whether or not the frame is returning.
        """
        tag = self._tag
        this_tunnel = tag.tunnel.equal(number)
        flows: list[PlacedFlow] = []
        for downward, directed in enumerate([paths, [path[::-1] for path in paths]]):
            first, last = directed[0][0], directed[0][-1]
            outbound = this_tunnel.value | tag.downward.equal(downward).value
            tags = [outbound | rank << tag.rank.offset for rank in range(len(paths))]
            attempts = [self._start(*each) for each in zip(directed, tags, strict=True)]
            starts[first][tunnel] = attempts[0]
            if self._is_hop(tunnel):
                flows.append((first, match(Table.SEND, BASE_BAND, this_tunnel), attempts[0]))
            for path, tag_value in zip(directed, tags, strict=True):
                flows += self._along(path, tag_value)
            flows.append((last, self._match(PathBand.ARRIVING, outbound), _ARRIVE))
            flows += self._retries(first, last, tags, attempts)
        return flows

    def _along(self, path: list[int], tag_value: int) -> Iterator[PlacedFlow]:
        passing, routers = self._match(PathBand.PASSING, tag_value), self._fabric.routers
        for at in range(1, len(path) - 1):
            if path[at] < routers:
                yield path[at], passing, self._pass_on(*self._way_out(path, at))

    def _retries(
        self, first: int, last: int, tags: list[int], attempts: list[Actions]
    ) -> Iterator[PlacedFlow]:
        """A path's return starts the next. After the last, a frame for the far end is dropped."""
        turned = self._tag.downward.mask | self._tag.returning.mask
        returned = [self._match(PathBand.RETURNED, tag_value ^ turned) for tag_value in tags]
        for where, actions in zip(returned, [*attempts[1:], _GIVE_UP], strict=True):
            yield first, where, actions
        if self._fabric.is_server(last):
            terms = *returned[-1].terms, addressed_to(self._fabric.address(last))
            yield first, match(Table.PATH, PathBand.UNDELIVERABLE, *terms), DROP

    def _start(self, path: list[int], tag_value: int) -> Actions:
        """Write all the tunnel layer's fields at once, and leave by the path's first cable."""
        port, exit_ = self._way_out(path, 0)
        if exit_ is not None:
            tag_value |= self._tag.exit.equal(exit_).value
        return Load(self._path_bits, self._path_bits.read(tag_value)), *self._pass_on(port, None)

    def _way_out(self, path: list[int], at: int) -> tuple[int, int | None]:
        """The port that leaves a server on a path, and the tag's `exit` if a switch comes next."""
        fabric, onward = self._fabric, path[at + 1]
        port = fabric.port(path[at], onward)
        if fabric.holds_routes(onward):
            return port, None
        return port, fabric.port(onward, path[at + 2]) - 1

    def _actions_to_pass_on(self, port: int, exit_: int | None) -> Actions:
        if exit_ is None:
            return (ToGroup(port),)
        return Load(self._tag.exit, exit_), ToGroup(port)

    def _match(self, band: PathBand, tag_value: int) -> Match:
        """Built directly, since there are a great many and each has just one term."""
        term = Term(SOURCE.field, tag_value, self._masks[band])
        return Match(Table.PATH.value, priority(band), (term,))
