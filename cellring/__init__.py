"""cellring's Python interface. See docs/python.md."""

from cellring import _packages  # noqa: F401
from testbed.drill import drill
from testbed.lab.client import Lab
from testbed.lab.options import LabError, LabOptions
from testbed.queries import disjoint_routes, fabric, graph, info, ring, route, verify, write_rules
from topologies import CellringError, Fabric, InputError

__all__ = [
    "CellringError",
    "Fabric",
    "InputError",
    "Lab",
    "LabError",
    "LabOptions",
    "disjoint_routes",
    "drill",
    "fabric",
    "graph",
    "info",
    "ring",
    "route",
    "verify",
    "write_rules",
]
