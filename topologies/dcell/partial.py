"""A DCell that is still being deployed, one DCell_1 at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from cellring.errors import InputError
from cellring.topologies.dcell.family import DCell
from cellring.topologies.dcell.levels import alpha
from cellring.topologies.model.fabric import MAX_WIRED, Fabric
from cellring.topologies.model.theory import Point

Block = tuple[int, ...]
"""The label of a DCell_1: its copy at each level from k down to 2."""


def deployment_order(shape: Sequence[int]) -> Iterator[Block]:
    """Algorithm 2, in the closed form of Table 1. `shape` is the number of copies at each level.

    The first few copies are each begun before any is filled, so that they can be linked early.

    >>> list(deployment_order([3, 2]))
    [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (2, 1)]
    """
    if not shape:
        yield ()
        return
    begun_first = min(shape[0], shape[-1])
    yield from ((copy, *[0] * (len(shape) - 1)) for copy in range(begun_first))
    for copy in range(shape[0]):
        rest = islice(deployment_order(shape[1:]), copy < begun_first, None)
        yield from ((copy, *block) for block in rest)


def is_kc_connected(blocks: Collection[Block], c: int) -> bool:
    """Definition 2: wherever a second copy has been begun, so have the first c."""
    begun = defaultdict(set)
    for block in blocks:
        for depth, copy in enumerate(block):
            begun[block[:depth]].add(copy)
    return all(c - 1 in copies for copies in begun.values() if 1 in copies)


class PartialDCell(Fabric):
    """Labels and addresses are the whole DCell's; the names h0, h1... leave no gaps."""

    native_routing = "DCellRouting"

    def __init__(self, whole: DCell, blocks: int) -> None:
        self.spec = f"{whole.spec},blocks={blocks}"
        if whole.k < 2 or whole.levels.rule is not alpha:
            raise InputError(f"{self.spec}: blocks= needs k of 2 or more and the alpha rule")
        size = whole.sizes[1]
        most = min(whole.servers, MAX_WIRED) // size
        if not 1 <= blocks <= most:
            raise InputError(f"{self.spec}: blocks must be 1 to {most:,}")
        self._whole = whole
        self.blocks = list(islice(deployment_order(whole.radices[:1:-1]), blocks))
        firsts = sorted(whole.server(".".join(map(str, (*block, 0, 0)))) for block in self.blocks)
        uids = [uid for first in firsts for uid in range(first, first + size)]
        self.servers, self.switches = len(uids), len(uids) // whole.n
        self._in_whole = uids + [whole.servers + uid // whole.n for uid in uids[:: whole.n]]
        self._from_whole = {there: here for here, there in enumerate(self._in_whole)}

    def attached(self, node: int) -> list[int]:
        far_ends = self._whole.attached(self._in_whole[node])
        return [self._from_whole[far] for far in far_ends if far in self._from_whole]

    def label(self, server: int) -> str:
        return self._whole.label(self._in_whole[server])

    def labelled(self, label: str) -> int | None:
        return self._present(self._whole.labelled(label))

    def address(self, server: int) -> int:
        return self._whole.address(self._in_whole[server])

    def native_hop(self, server: int, target: int) -> int | None:
        return self._present(self._whole.native_hop(self._in_whole[server], self._in_whole[target]))

    def facts(self) -> dict[str, object]:
        possible = range(1, self._whole.radices[2] + 1)
        return {
            "blocks": [".".join(map(str, block)) for block in self.blocks],
            "kc_connected": max(c for c in possible if is_kc_connected(self.blocks, c)),
        }

    def position(self, node: int) -> Point:
        return self._whole.position(self._in_whole[node])

    def _present(self, node: int | None) -> int | None:
        return None if node is None else self._from_whole.get(node)
