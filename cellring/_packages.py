"""Loads cellring's own packages, even beside a user's `controller.py` or `topologies.py`."""

import sys
from importlib import import_module
from pathlib import Path

_ROOT = Path(__file__).parents[1]

sys.path.insert(0, str(_ROOT))
try:
    for _name in ("topologies", "controller", "testbed"):
        _found = import_module(_name).__file__
        if _found is None or not Path(_found).parent.samefile(_ROOT / _name):
            raise ImportError(
                f"{_found or _name} has the name of a package of cellring's: rename it"
            )
finally:
    sys.path.remove(str(_ROOT))
