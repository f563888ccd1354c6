"""What the supervisor knows of one bridge."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from cellring.controller.updates.versions import Installed
from cellring.topologies import Cable


@dataclass
class Connected:
    """The part that holds only while the bridge stays connected."""

    installed: Installed
    down_cables: set[Cable]
    has_strays: bool
    """It holds flows that cellring did not write, which its next change removes."""
    pending: Installed | None = None
    """What it will hold once it confirms the change that it has been sent."""
    is_staged: bool = False
    """It has been given its part of the update that is under way."""
    is_checked: bool = True
    """Its rules have been read since the last update began, and since it last changed."""
    admitted: Mapping[int, int] = field(default_factory=dict)
    """How many frames of each version it had admitted, at `counted_at`."""
    counted_at: float = -math.inf


@dataclass
class Bridge:
    connected: Connected | None = None
    has_ever_joined: bool = False
    awaited_since: float | None = None
    """When the wait for it began. Reconnecting does not end that wait; confirming a change does."""
    changes_dropped: int = 0
    """How many times in a row it has left with a change unconfirmed."""
    is_given_up: bool = False
    """It is missing, no longer waited for, and routed round."""
