"""The octagon-cell: a square of octagons, with a diamond wherever four of them meet."""

from cellring.topologies.octagon.family import Octagon

__all__ = ["Octagon"]
