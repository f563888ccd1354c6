"""Graph theory with no I/O: the fabric model and one module for each family."""

from topologies.errors import CellringError, InputError
from topologies.fabric import Cable, Fabric
from topologies.network import Network
from topologies.ring import Ring
from topologies.spec import parse_spec

__all__ = ["Cable", "CellringError", "Fabric", "InputError", "Network", "Ring", "parse_spec"]
