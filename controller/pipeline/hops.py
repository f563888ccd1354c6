"""The hop layer: carries a frame to a neighbouring server by the first of its paths that works.

A frame that meets a dead cable retraces its path, and the server that began the hop tries the
next one. Only one copy ever exists, and ranks only rise, so nothing loops or arrives twice.
"""

from dataclasses import dataclass

from cellring.controller.pipeline.layout import BASE_BAND, Table, Tag, match
from cellring.controller.planning.protection import Hop, HopPaths, Protection
from cellring.rules.values import Actions, Flows, Goto, Load, Match, Term, ToGroup
from cellring.topologies import Fabric, Network

_ARRIVE: Actions = (Goto(Table.UNICAST),)


PlacedFlow = tuple[int, Match, Actions]
"""A server, and a flow that belongs on its bridge."""


@dataclass(frozen=True)
class Hops:
    """For each server, its PATH table and the actions that send a frame to each neighbour."""

    flows: list[Flows]
    sends: list[dict[int, Actions]]


class HopCompiler:
    """Compiles the undamaged fabric once; faults then cost only the hops that they touch."""

    def __init__(self, fabric: Fabric, tag: Tag, protection: Protection) -> None:
        self._fabric, self._tag, self._protection = fabric, tag, protection
        self._numbers = {hop: number for number, hop in enumerate(protection.undamaged)}
        servers = range(fabric.servers)
        self._undamaged = Hops([{} for _ in servers], [{} for _ in servers])
        self._written = {
            hop: self._write(self._undamaged, hop, paths)
            for hop, paths in protection.undamaged.items()
        }

    def compile(self, network: Network) -> Hops:
        hops = Hops(
            [flows.copy() for flows in self._undamaged.flows],
            [sends.copy() for sends in self._undamaged.sends],
        )
        for hop, paths in self._protection.changes(network).items():
            for server, written in self._written[hop]:
                del hops.flows[server][written]
            lower, higher = hop
            del hops.sends[lower][higher]
            del hops.sends[higher][lower]
            self._write(hops, hop, paths)
        return hops

    def _write(self, hops: Hops, hop: Hop, paths: HopPaths) -> list[tuple[int, Match]]:
        """Add one hop's flows, and return where they went.

        Going back along a path is going forward along it from the other end, so the servers on
        the way need one flow for each direction, whether or not the frame is returning.
        """
        tag = self._tag
        this_hop = tag.hop.equal(self._numbers[hop])
        flows: list[PlacedFlow] = []
        for rank, upward_path in enumerate(paths):
            this_rank = tag.rank.equal(rank)
            for downward, path in ((0, upward_path), (1, upward_path[::-1])):
                first, last = path[0], path[-1]
                onward, back = tag.downward.equal(downward), tag.downward.equal(1 - downward)
                start = self._start(path, this_hop.value | this_rank.value | onward.value)
                if rank == 0:
                    hops.sends[first][last] = start
                    arriving = _match(this_hop, onward, tag.returning.equal(0))
                    flows.append((last, arriving, _ARRIVE))
                else:
                    previous_rank = tag.rank.equal(rank - 1)
                    returned = _match(this_hop, previous_rank, back, tag.returning.equal(1))
                    flows.append((first, returned, start))
                passing = _match(this_hop, this_rank, onward)
                for at in range(1, len(path) - 1):
                    if self._fabric.is_server(path[at]):
                        flows.append((path[at], passing, self._pass_on(path[at : at + 3])))
        for server, where, actions in flows:
            hops.flows[server][where] = actions
        return [(server, where) for server, where, _ in flows]

    def _start(self, path: list[int], tag_value: int) -> Actions:
        """Write all the hop layer's fields at once, and leave by the path's first cable."""
        exit_ = self._switch_exit(path)
        if exit_ is not None:
            tag_value |= self._tag.exit.equal(exit_).value
        bits = self._tag.path
        return Load(bits, bits.read(tag_value)), ToGroup(self._fabric.port(path[0], path[1]))

    def _pass_on(self, ahead: list[int]) -> Actions:
        leave = ToGroup(self._fabric.port(ahead[0], ahead[1]))
        exit_ = self._switch_exit(ahead)
        if exit_ is None:
            return (leave,)
        return Load(self._tag.exit, exit_), leave

    def _switch_exit(self, ahead: list[int]) -> int | None:
        """The tag's `exit` for the next node, or None if that is not a switch."""
        if self._fabric.is_server(ahead[1]):
            return None
        return self._fabric.port(ahead[1], ahead[2]) - 1


def _match(*terms: Term) -> Match:
    return match(Table.PATH, BASE_BAND, *terms)
