"""What a lab is to be. Python keywords, command options and drill-file keys all come from here."""

from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import PurePath

from cellring import units
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError, unknown
from cellring.options import Option, declare, declared
from cellring.topologies.model.cable_settings import MAX_DELAY, MIN_BANDWIDTH, CableSettings

FRAMEWORKS = ("os-ken", "ryu")
DATAPATHS = ("auto", "user", "kernel")
MIN_BFD, MAX_BFD = 0.01, 60.0
USUAL_MTU, MAX_MTU = 1_500, 16_000


@dataclass(frozen=True)
class LabOptions(Policy):
    """The keywords of `Lab` and `drill`. Times and rates may also be text, like `"100ms"`.

    >>> LabOptions(bfd="100ms", bandwidth="1Gbit").bandwidth
    1000.0
    """

    bfd: float | None = declare(
        None,
        Option("Detect silent failures with BFD; 100ms is safe.", "INTERVAL", parse=units.seconds),
    )
    """Seconds between BFD packets on every cable."""
    datapath: str = declare(
        "auto", Option("user, kernel or auto (default): the kernel if usable.", "D", DATAPATHS)
    )
    """Once a lab is up, its options name the one that `auto` chose."""
    offload: bool = declare(True, Option(help_for_no="Send TCP frame by frame, which is slower."))
    """Whether hosts may send TCP in segments of up to 64 kB, while nothing needs single frames.
    Once a lab is up, its options have False if its cables or its controller always do."""
    bandwidth: float | None = declare(
        None, Option("For cables with none, such as 100Mbit.", "RATE", parse=units.megabits)
    )
    """Mbit/s each way, on each cable that has no bandwidth of its own."""
    delay: float | None = declare(
        None, Option("For cables with none, such as 1ms.", "TIME", parse=units.seconds)
    )
    """Seconds each way, on each cable that has no delay of its own."""
    loss: float | None = declare(
        None, Option("For cables with none, such as 0.1%.", "SHARE", parse=units.percent)
    )
    """The percentage of frames lost each way, on each cable that has no loss of its own."""
    queue: int | None = declare(
        None, Option("How many may wait for a cable's bandwidth.", "PACKETS", parse=units.count)
    )
    """For each cable that has no queue of its own."""
    mtu: int = declare(
        USUAL_MTU, Option("For jumbo frames, such as 9000.", "BYTES", parse=units.count)
    )
    controller: bool | str = declare(
        True,
        Option(
            "Use a controller that is already listening there.",
            "HOST:PORT",
            help_for_no="Start with no rules.",
        ),
    )
    """True for one that the lab starts, False for none, or the address of an outside one."""
    rules: str | None = declare(
        None, Option("Your own <bridge>.flows and .groups files.", "DIR", is_path=True)
    )
    """A folder of `ovs-ofctl` files to load, in place of any controller."""
    app: tuple[str, ...] = declare(
        (), Option("Run your own Ryu or os-ken app. May repeat.", "APP", is_path=True, repeats=True)
    )
    """Each by module name or path."""
    framework: str | None = declare(
        None, Option("os-ken or ryu. By default what the app imports, or os-ken.", "F", FRAMEWORKS)
    )
    app_config: str | None = declare(
        None, Option("A configuration file for the app.", "FILE", is_path=True)
    )
    user_flags: str | None = declare(
        None, Option("Python that declares the app's options, as for Ryu.", "FILE", is_path=True)
    )
    observe_links: bool = declare(False, Option("Discover links by LLDP, for the topology API."))
    publish: tuple[str, ...] = declare(
        (), Option("Offer the app's port on 127.0.0.1. May repeat.", "PORT", repeats=True)
    )
    """Each is `8080`, or `18080:8080` to offer the app's port 8080 as 18080."""

    def __post_init__(self) -> None:
        for name, option in declared(LabOptions).items():
            object.__setattr__(self, name, _tidied(getattr(self, name), option))
        super().__post_init__()
        if self.framework and self.framework not in FRAMEWORKS:
            raise unknown("framework", self.framework, FRAMEWORKS)
        if self.datapath not in DATAPATHS:
            raise unknown("datapath", self.datapath, DATAPATHS)
        if self.bfd is not None and not MIN_BFD <= self.bfd <= MAX_BFD:
            raise InputError("the BFD interval must be from 10ms to 60s: try 100ms")
        if self.bandwidth is not None and self.bandwidth < MIN_BANDWIDTH:
            raise InputError("the bandwidth must be at least 100kbit")
        if self.delay is not None and not 0 <= self.delay <= MAX_DELAY:
            raise InputError("the delay on a cable must be at most 500ms")
        CableSettings.checked({"loss": self.loss, "queue": self.queue})
        if not USUAL_MTU <= self.mtu <= MAX_MTU:
            raise InputError(f"the MTU must be from {USUAL_MTU} to {MAX_MTU}: try 9000")
        self._check_controller()

    def _check_controller(self) -> None:
        if self.app and not self.has_controller:
            raise InputError("an app is a controller: leave out --rules and --no-controller")
        if self.outside_controller and (self.app or self.rules):
            raise InputError("--controller takes the place of --app and --rules: give only one")
        for name in ("publish", "app_config", "user_flags", "observe_links"):
            if getattr(self, name) and not self.app:
                raise InputError(f"--{name.replace('_', '-')} is for use with --app")
        if len(self.published_ports) < len(self.publish):
            raise InputError("a port can be published only once")
        if self.policy != Policy() and not self.is_ours:
            raise InputError("routing, broadcast and protection are for cellring's own controller")

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in declared(Policy)})

    @property
    def cable_settings(self) -> CableSettings:
        """For the cables that have none of their own."""
        queue = None if self.queue is None else int(self.queue)
        return CableSettings(self.bandwidth, self.delay, loss=self.loss, queue=queue)

    @property
    def has_controller(self) -> bool:
        return bool(self.controller) and not self.rules

    @property
    def is_ours(self) -> bool:
        """Whether cellring's controller decides the rules."""
        return self.has_controller and not self.app and not self.outside_controller

    @property
    def has_other_controller(self) -> bool:
        """Whether a user's app or an outside controller does."""
        return self.has_controller and not self.is_ours

    @property
    def outside_controller(self) -> tuple[str, int] | None:
        return units.address(self.controller) if isinstance(self.controller, str) else None

    @property
    def published_ports(self) -> dict[int, int]:
        """For each port on the machine's loopback, the app's port that it leads to."""
        ports = {}
        for text in self.publish:
            outer, _, inner = text.rpartition(":")
            ports[units.port(outer or inner)] = units.port(inner)
        return ports

    @property
    def controlled_by(self) -> str:
        """Who decides the rules, in a few words."""
        if self.app:
            return " + ".join(PurePath(app).name for app in self.app)
        if self.rules:
            return f"the rules in {PurePath(self.rules).name or self.rules}"
        if self.outside_controller:
            return f"the controller at {self.controller}"
        return "cellring" if self.controller else "no controller"


def _tidied(value: object, option: Option) -> object:
    """In the one form that the rest of cellring expects, and that a drill can store as JSON."""
    if option.repeats:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(str(item) for item in items if item is not None)
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, str) and option.parse:
        return option.parse(value)
    return value
