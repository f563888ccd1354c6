"""What a lab is to be. Python keywords, command options and drill-file keys all come from here."""

from dataclasses import dataclass
from os import PathLike, fspath

from cellring import units
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError, unknown
from cellring.options import Option, declare, declared

FRAMEWORKS = ("os-ken", "ryu")
DATAPATHS = ("user", "kernel")
MIN_BFD, MAX_BFD = 0.01, 60.0
MIN_BANDWIDTH = 0.1
MAX_DELAY = 0.5


@dataclass(frozen=True)
class LabOptions(Policy):
    """The keywords of `Lab` and `drill`. Times and rates may also be text, like `"100ms"`.

    >>> LabOptions(bfd="100ms", bandwidth="1Gbit").bandwidth
    1000.0
    """

    framework: str = declare(
        "os-ken", Option("What the controller runs on: os-ken (default) or ryu.", "F", FRAMEWORKS)
    )
    bfd: float | None = declare(
        None,
        Option("Detect silent failures with BFD; 100ms is safe.", "INTERVAL", parse=units.seconds),
    )
    """Seconds between BFD packets on every cable."""
    datapath: str = declare("user", Option("user (default) or kernel.", "D", DATAPATHS))
    bandwidth: float | None = declare(
        None, Option("For each cable, such as 100Mbit.", "RATE", parse=units.megabits)
    )
    """Mbit/s on each cable, each way."""
    delay: float | None = declare(
        None, Option("For each cable, such as 1ms.", "TIME", parse=units.seconds)
    )
    """Seconds on each cable, each way."""
    controller: bool = declare(True, Option("Start with no rules.", in_drill_files=False))
    rules: str | None = declare(
        None, Option("Your own <bridge>.flows and .groups files.", "DIR", in_drill_files=False)
    )
    """A folder of `ovs-ofctl` files to load, in place of any controller."""
    app: str | None = declare(
        None, Option("Run your own Ryu app instead.", "MODULE", in_drill_files=False)
    )
    """By module name or path."""

    def __post_init__(self) -> None:
        for name, option in declared(LabOptions).items():
            value = getattr(self, name)
            if isinstance(value, PathLike):  # a drill stores its options as JSON
                object.__setattr__(self, name, fspath(value))
            elif isinstance(value, str) and option.parse:
                object.__setattr__(self, name, option.parse(value))
        super().__post_init__()
        if self.framework not in FRAMEWORKS:
            raise unknown("framework", self.framework, FRAMEWORKS)
        if self.datapath not in DATAPATHS:
            raise unknown("datapath", self.datapath, DATAPATHS)
        if self.bfd is not None and not MIN_BFD <= self.bfd <= MAX_BFD:
            raise InputError("the BFD interval must be from 10ms to 60s: try 100ms")
        if self.bandwidth is not None and self.bandwidth < MIN_BANDWIDTH:
            raise InputError("the bandwidth must be at least 100kbit")
        if self.delay is not None and not 0 <= self.delay <= MAX_DELAY:
            raise InputError("the delay on a cable must be at most 500ms")
        if self.app and not self.has_controller:
            raise InputError("an app is a controller: leave out --rules and --no-controller")
        if self.policy != Policy() and not self.is_ours:
            raise InputError("routing, broadcast and protection are for cellring's own controller")

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in declared(Policy)})

    @property
    def has_controller(self) -> bool:
        return self.controller and not self.rules

    @property
    def is_ours(self) -> bool:
        """Whether cellring's controller decides the rules."""
        return self.has_controller and not self.app
