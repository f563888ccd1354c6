"""cellring's Python interface. See docs/python.md."""

from cellring.drills import drill
from cellring.errors import CellringError, InputError, LabError
from cellring.grids import grid
from cellring.lab.api import Lab
from cellring.lab.options import LabOptions
from cellring.proofs import compare, trace, verify
from cellring.queries import disjoint_routes, fabric, graph, info, ring, route, write_rules
from cellring.reports.folder import NotSavedError
from cellring.topologies import Fabric
from cellring.topologies.cable_list import with_cables

__all__ = [
    "CellringError",
    "Fabric",
    "InputError",
    "Lab",
    "LabError",
    "LabOptions",
    "NotSavedError",
    "compare",
    "disjoint_routes",
    "drill",
    "fabric",
    "graph",
    "grid",
    "info",
    "ring",
    "route",
    "trace",
    "verify",
    "with_cables",
    "write_rules",
]
