"""DCell: cells of servers on a mini-switch, joined level by level into complete graphs.

The source of the algorithms here is "Hamiltonian Properties of DCell Networks".
"""

from cellring.topologies.dcell.family import DCell
from cellring.topologies.dcell.partial import PartialDCell
from cellring.topologies.model.fabric import Fabric

__all__ = ["DCell", "PartialDCell", "dcell"]


def dcell(n: int, k: int, rule: str = "alpha", blocks: int | None = None) -> Fabric:
    """The fabric for a `dcell,...` spec: whole, or with only its first `blocks` DCell_1s.

    `DCell` and `PartialDCell` describe the arguments and errors.

    >>> dcell(4, 2).servers, dcell(4, 2, blocks=3).servers
    (420, 60)
    """
    whole = DCell(n, k, rule)
    return whole if blocks is None else PartialDCell(whole, blocks)
