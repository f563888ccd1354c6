"""Any connected graph as a fabric."""

from cellring.topologies.custom.family import CustomFabric

__all__ = ["CustomFabric"]
