"""cellring's Python interface. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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

_NAMES_IN = {
    "drills": ["drill"],
    "errors": ["CellringError", "InputError", "LabError"],
    "grids": ["grid"],
    "lab.api": ["Lab"],
    "lab.options": ["LabOptions"],
    "proofs": ["compare", "trace", "verify"],
    "queries": ["disjoint_routes", "fabric", "graph", "info", "ring", "route", "write_rules"],
    "reports.folder": ["NotSavedError"],
    "topologies": ["Fabric"],
    "topologies.cable_list": ["with_cables"],
}

if not TYPE_CHECKING:  # or a type checker would accept any name at all

    def __getattr__(name: str) -> object:
        """Names load on first use, since every command and lab process imports this package."""
        for module, names in _NAMES_IN.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*globals(), *__all__])
