"""The hop layer: carries a frame to a neighbouring server by the first of its paths that works.

A frame that meets a dead cable retraces its path, and the server that began the hop tries the
next one. Only one copy ever exists, and ranks only rise, so nothing loops or arrives twice.
"""

from dataclasses import dataclass

from cellring.controller.pipeline.layout import Table, Tag, match
from cellring.controller.planning.protection import Hop, HopPaths, Protection
from cellring.rules.values import Actions, Flows, Goto, Load, Match, ToGroup
from cellring.topologies import Fabric, Network

_ARRIVE: Actions = (Goto(Table.UNICAST),)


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
            del hops.sends[hop[0]][hop[1]], hops.sends[hop[1]][hop[0]]
            self._write(hops, hop, paths)
        return hops

    def _write(self, hops: Hops, hop: Hop, paths: HopPaths) -> list[tuple[int, Match]]:
        """Add one hop's rules, and return where they went.

        Going back along a path is going forward along it from the other end, so the servers on
        the way need one rule for each direction, whether or not the frame is returning.
        """
        tag, number = self._tag, self._numbers[hop]
        this_hop = tag.hop.equal(number)
        rules: list[tuple[int, Match, Actions]] = []
        for rank, upward_path in enumerate(paths):
            for downward, path in enumerate((upward_path, upward_path[::-1])):
                onward, back = tag.downward.equal(downward), tag.downward.equal(1 - downward)
                start = self._start(
                    path, onward.value | tag.rank.equal(rank).value | this_hop.value
                )
                if rank == 0:
                    hops.sends[path[0]][path[-1]] = start
                    arriving = match(Table.PATH, 1, this_hop, onward, tag.returning.equal(0))
                    rules.append((path[-1], arriving, _ARRIVE))
                else:
                    failed = this_hop, tag.rank.equal(rank - 1), back, tag.returning.equal(1)
                    rules.append((path[0], match(Table.PATH, 1, *failed), start))
                passing = match(Table.PATH, 1, this_hop, tag.rank.equal(rank), onward)
                for at in range(1, len(path) - 1):
                    if self._fabric.is_server(path[at]):
                        rules.append((path[at], passing, self._pass_on(path[at : at + 3])))
        for server, where, actions in rules:
            hops.flows[server][where] = actions
        return [(server, where) for server, where, _ in rules]

    def _start(self, path: list[int], label: int) -> Actions:
        bits = self._tag.path
        label |= self._tag.exit.equal(self._exit(path) or 0).value
        return Load(bits, bits.read(label)), ToGroup(self._fabric.port(path[0], path[1]))

    def _pass_on(self, ahead: list[int]) -> Actions:
        leave = ToGroup(self._fabric.port(ahead[0], ahead[1]))
        exit_ = self._exit(ahead)
        return (leave,) if exit_ is None else (Load(self._tag.exit, exit_), leave)

    def _exit(self, ahead: list[int]) -> int | None:
        """What to tell the next node, if it is a switch."""
        if self._fabric.is_server(ahead[1]):
            return None
        return self._fabric.port(ahead[1], ahead[2]) - 1
