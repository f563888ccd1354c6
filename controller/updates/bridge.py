"""What the supervisor knows of a bridge, for as long as it stays connected."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from cellring.controller.updates.versions import Installed
from cellring.topologies import Cable


@dataclass
class Bridge:
    installed: Installed
    down_cables: set[Cable]
    has_strays: bool
    """It holds flows that cellring did not write, which its next change removes."""
    is_staged: bool = False
    """It has been given its part of the update that is under way."""
    admitted: Mapping[int, int] = field(default_factory=dict)
    """How many frames of each version it had admitted, at `counted_at`."""
    counted_at: float = -math.inf
