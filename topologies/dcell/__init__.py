"""DCell: cells of servers on a mini-switch, joined level by level into complete graphs."""

from cellring.topologies.dcell.family import DCell
from cellring.topologies.dcell.partial import PartialDCell
from cellring.topologies.model.fabric import Fabric

__all__ = ["DCell", "PartialDCell", "dcell"]


def dcell(n: int, k: int, rule: str = "alpha", blocks: int | None = None) -> Fabric:
    """The fabric for a `dcell,...` spec: whole, or with only its first `blocks` DCell_1s."""
    whole = DCell(n, k, rule)
    return whole if blocks is None else PartialDCell(whole, blocks)
