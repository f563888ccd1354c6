"""A DCell that is still being deployed, one DCell_1 at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from cellring.errors import InputError
from cellring.topologies.dcell.family import DCell
from cellring.topologies.dcell.levels import alpha
from cellring.topologies.model.addressing import ROUTED_ADDRESS_BITS
from cellring.topologies.model.fabric import MAX_WIRED, Fabric, Point
from cellring.topologies.model.facts import FamilyFacts

Block = tuple[int, ...]
"""The label of a DCell_1: its copy at each level from k down to 2."""


def deployment_order(shape: Sequence[int]) -> Iterator[Block]:
    """The order in which to add blocks: the paper's Algorithm 2, in the closed form of Table 1.

    The first few copies are each begun before any is filled, so that they can be linked early.

    Args:
        shape: The number of copies at each level, from k down to 2.

    >>> list(deployment_order([3, 2]))
    [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (2, 1)]
    """
    if not shape:
        yield ()
        return
    begun_first = min(shape[0], shape[-1])
    first_block = next(deployment_order(shape[1:]))
    for copy in range(begun_first):
        yield (copy, *first_block)
    for copy in range(shape[0]):
        for block in deployment_order(shape[1:]):
            already_added = copy < begun_first and block == first_block
            if not already_added:
                yield (copy, *block)


def is_kc_connected(blocks: Collection[Block], c: int) -> bool:
    """The paper's Definition 2: wherever a second copy has been begun, so have the first c.

    Args:
        blocks: The blocks that have been deployed.
        c: How many copies must have been begun.

    >>> is_kc_connected([(0,), (1,)], 2), is_kc_connected([(0,), (1,)], 3)
    (True, False)
    """
    begun = defaultdict(set)
    for block in blocks:
        for depth, copy in enumerate(block):
            begun[block[:depth]].add(copy)
    return all(c - 1 in copies for copies in begun.values() if 1 in copies)


class PartialDCell(Fabric):
    """The first few DCell_1s of a DCell. Labels are the whole one's, but h0, h1... leave no gaps.

    Args:
        whole: A DCell of level 2 or more, with the alpha rule.
        blocks: How many of its DCell_1s there are so far.

    Raises:
        InputError: The DCell is not such a one, or `blocks` is out of range.

    >>> partial = PartialDCell(DCell(2, 3), blocks=2)
    >>> partial.servers, partial.label(6)
    (12, '1.0.0.0')
    """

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
        shape = list(reversed(whole.radices[2:]))
        self.blocks = list(islice(deployment_order(shape), blocks))
        firsts = sorted(whole.server(f"{_label_of(block)}.0.0") for block in self.blocks)
        uids = [uid for first in firsts for uid in range(first, first + size)]
        self.servers, self.switches = len(uids), len(uids) // whole.n
        switches = [whole.servers + uid // whole.n for uid in uids[:: whole.n]]
        self._in_whole = uids + switches
        self._from_whole = {there: here for here, there in enumerate(self._in_whole)}
        self._keeps_addresses = whole.address(uids[-1]).bit_length() <= ROUTED_ADDRESS_BITS

    def attached(self, node: int) -> list[int]:
        far_ends = self._whole.attached(self._in_whole[node])
        return [self._from_whole[far] for far in far_ends if far in self._from_whole]

    def label(self, server: int) -> str:
        return self._whole.label(self._in_whole[server])

    def labelled(self, label: str) -> int | None:
        return self._present(self._whole.labelled(label))

    def address(self, server: int) -> int:
        """As in the whole DCell if all of those fit 10.x.y.1, and otherwise block after block."""
        whole = self._whole
        if self._keeps_addresses:
            return whole.address(self._in_whole[server])
        block, uid = divmod(server, whole.sizes[1])
        addresses_per_block = whole.address(whole.sizes[1])
        return block * addresses_per_block + whole.address(uid)

    def native_hop(self, server: int, target: int) -> int | None:
        return self._present(self._whole.native_hop(self._in_whole[server], self._in_whole[target]))

    def facts(self) -> FamilyFacts:
        possible = range(1, self._whole.radices[2] + 1)
        return {
            "blocks": [_label_of(block) for block in self.blocks],
            "kc_connected": max(c for c in possible if is_kc_connected(self.blocks, c)),
        }

    def position(self, node: int) -> Point:
        return self._whole.position(self._in_whole[node])

    def _present(self, node: int | None) -> int | None:
        return None if node is None else self._from_whole.get(node)


def _label_of(block: Block) -> str:
    return ".".join(map(str, block))
