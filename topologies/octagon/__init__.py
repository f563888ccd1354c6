"""The octagon-cell: a square of octagons, with a diamond wherever four of them meet.

The source is Mohanty and Behera, "Fault Tolerant Routing Algorithm In Octagon-Cell Interconnected
Network For Horizontal Moving Messages".
"""

from cellring.topologies.octagon.family import Octagon

__all__ = ["Octagon"]
