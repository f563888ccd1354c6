"""DCell: cells of servers on a mini-switch, joined level by level into complete graphs."""

from topologies.dcell.family import DCell

__all__ = ["DCell"]
