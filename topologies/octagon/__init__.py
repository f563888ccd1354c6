"""The octagon-cell: a square of octagons, with a diamond wherever four of them meet."""

from topologies.octagon.family import Octagon

__all__ = ["Octagon"]
