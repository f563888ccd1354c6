"""Graph theory with no I/O: the fabric model and one module for each family."""

from cellring.topologies.model.fabric import Cable, Fabric
from cellring.topologies.model.network import Network
from cellring.topologies.model.ring import Ring
from cellring.topologies.spec import parse_spec

__all__ = ["Cable", "Fabric", "Network", "Ring", "parse_spec"]
